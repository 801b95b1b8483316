// A tree of handles as one column, with the entries of each leaf in row-major order.
#pragma once
#include <constgrad/control/edges.hpp>

namespace constgrad::detail::ode {

template <class Tree> constexpr auto as_column(const Tree& tree) {
  const auto flat = map_leaves([](const auto& leaf) { return as_tensor(Reshaping<-1>{}(as_tensor(leaf))); }, tree);
  if constexpr (leaf_count<Tree> == 1) {
    return boost::hana::at_c<0>(flat);
  } else {
    return boost::hana::unpack(flat, Joined<0, 1>{});
  }
}

/// The inverse, on the last axis of x. Each leaf of the tree Result has the other axes, and then those of its `like`.
template <class Result> constexpr Result from_column(const auto& x, const auto& like) {
  InsertionPoint point(x, like);
  Trace& trace = point.trace();
  const int whole = leaf_nodes(point, x)[0], last = trace.rank(whole) - 1;
  List<int> parts = leaf_nodes(point, like), starts(last + 1, trace.index(0));
  for (int& part : parts) {
    List<int> window = trace.extents(whole), shape = window.slice(0, last);
    shape.append(trace.extents(part));
    window[last] = entry_count(trace, part);
    List<int> operands{whole, trace.shape_node(window)};
    operands.append(starts);
    const int entries =
        parts.size == 1 ? whole : trace.add(op_info<op::Slice, 0>, trace.dtype(whole), operands, window);
    part = trace.with_shape<op::Reshape>(entries, shape);
    starts[last] = trace.extent_arithmetic(ExtentArithmetic::add, starts[last], window[last]);
  }
  return converted_tree<Result>(point, parts);
}

}  // namespace constgrad::detail::ode
