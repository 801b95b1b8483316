// Running a Program as it was written, and keeping the value of every node.
#pragma once
#include <constgrad/debug/listing.hpp>

namespace constgrad::detail {

constexpr bool has_numbers(const Node& node) { return node.dtype != dtype_of<NoValue>; }

/// Makes an output of each tensor, and then one of all the scalars of each dtype, which compiles faster than one each.
/// Watches are left out: they have been reported.
struct Exposure {
  static constexpr void run(const Program& from, Builder& to) {
    List<int> map(from.size);
    for (int id = 0; id < from.size; ++id) {
      map[id] = from.role(id) == Role::report ? map[from.input(id, 0)] : to.copy(from, id, map.data);
      if (has_numbers(from.nodes[id]) && from.nodes[id].rank > 0) to.outputs.push(map[id]);
    }
    List<List<int>> scalars(dtype_count);
    for (int id = 0; id < from.size; ++id)
      if (has_numbers(from.nodes[id]) && from.nodes[id].rank == 0) scalars[from.nodes[id].dtype].push(map[id]);
    for (DType dtype = 0; dtype < dtype_count; ++dtype) {
      if (scalars[dtype].size == 0) continue;
      to.outputs.push(from_elements(to, scalars[dtype], {to.index(scalars[dtype].size)}));
    }
  }
};

/// The inverse of Exposure: the outputs, by node. A template, so that only the programs that use it compile it.
template <class = void> std::vector<Snapshot> by_node(const Program& program, std::vector<Snapshot> outputs) {
  std::vector<Snapshot> values(static_cast<std::size_t>(program.size));
  auto next = outputs.begin();
  for (std::size_t id = 0; id < values.size(); ++id)
    if (has_numbers(program.nodes[id]) && program.nodes[id].rank > 0) values[id] = std::move(*next++);
  for (; next != outputs.end(); ++next)
    for (std::size_t id = 0, at = 0; id < values.size(); ++id)
      if (program.nodes[id].dtype == next->dtype && program.nodes[id].rank == 0)
        values[id] = {next->dtype, {}, {next->entries[at++]}};
  return values;
}

/// A plain value with the dtype and the rank of a node.
template <StaticProgram H, int Id>
using PlainNode = std::conditional_t<H::program.nodes[Id].rank == 0, TypeOf<H::program.nodes[Id].dtype>,
                                     TensorX<TypeOf<H::program.nodes[Id].dtype>, H::program.nodes[Id].rank>>;

template <class T> T restored(const Snapshot& snapshot) {
  T x{};
  if constexpr (!Scalar<T>) {
    typename T::Extents extents{};
    std::copy_n(snapshot.extents.begin(), extents.size(), extents.begin());
    x.resize(extents);
  }
  snapshot.write_to(Storage<T>::view(x));
  return x;
}

/// Lists Programs with no rewrite that would rename an op or hide a value, and gives them `evaluate`.
struct Probing {
  template <StaticProgram H>
  using AsWritten = Optimised<
      H,
      Passes{.identity_removal = false, .arithmetic = false, .fusion = false, .splitting = false, .batching = false}>;

  template <StaticProgram H, bool /*IsStep*/ = false> static Listing list() {
    Listing listing = listing_of<Probing, AsWritten<H>>();
    listing.evaluate = [](const std::vector<Snapshot>& arguments) {
      using Exposed = Rewritten<Exposure, AsWritten<H>>;
      return by_node(AsWritten<H>::program, outputs<H, Exposed>(arguments, Count<H::program.argument_count()>{},
                                                                Count<Exposed::program.output_count>{}));
    };
    return listing;
  }

 private:
  template <StaticProgram H, StaticProgram Exposed, int... A, int... K>
  static std::vector<Snapshot> outputs([[maybe_unused]] const std::vector<Snapshot>& given, Ints<A...> /*arguments*/,
                                       Ints<K...> /*outputs*/) {
    using boost::hana::at_c;
    [[maybe_unused]] const boost::hana::basic_tuple<PlainNode<H, H::program.argument(A)>...> arguments{
        restored<PlainNode<H, H::program.argument(A)>>(given[A])...};
    boost::hana::basic_tuple<PlainNode<Exposed, Exposed::program.outputs[K]>...> results;
    Workspace workspace;
    [[maybe_unused]] const Scratch scratch(workspace);
    run<Exposed, true>(workspace, map_leaves(MakeSink<true>{}, at_c<K>(results)...),
                       map_leaves(MakeSource{scratch}, at_c<A>(arguments)...));
    return {Snapshot::of(source_of(scratch, at_c<K>(results)))...};
  }
};

}  // namespace constgrad::detail
