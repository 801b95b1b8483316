// Stopping at a NaN or an infinity in a result, and saying where it came from.
#pragma once
#include <algorithm>
#include <constgrad/compile/bound.hpp>
#include <constgrad/debug/blame.hpp>
#include <constgrad/debug/probe.hpp>

namespace constgrad {
namespace detail {

template <class T> bool is_finite_entry([[maybe_unused]] T x) {
  if constexpr (is_complex_v<T>) {
    return std::isfinite(x.real()) && std::isfinite(x.imag());
  } else if constexpr (is_floating_v<T>) {
    return std::isfinite(static_cast<Computed<T>>(x));
  } else {
    return true;
  }
}

template <class Source> bool all_finite(const Source& x) {
  if constexpr (Source::rank == 0) {
    return is_finite_entry(x.value);
  } else {
    bool finite = true;
    for_each_offset<Source::rank>([&](Index at) { finite &= is_finite_entry(x.data[at]); }, x.extents, x.strides);
    return finite;
  }
}

/// Runs the Listing again, to trace the first of the results' entries that is not finite.
template <class Delayed = void>
[[noreturn]] CONSTGRAD_COLD void raise_not_finite(const Listing& listing, const std::vector<Snapshot>& arguments,
                                                  const std::vector<Snapshot>& results) {
  const auto named = [](const char* what, std::size_t k, const Snapshot& x, std::size_t entry) {
    return what + std::to_string(k) + (x.extents.empty() ? "" : Snapshot::bracketed(x.index_of(entry))) + " is " +
           x.number(entry);
  };
  const auto first_bad = [](const Snapshot& x) {
    return static_cast<std::size_t>(std::find_if_not(x.entries.begin(), x.entries.end(), Snapshot::is_finite) -
                                    x.entries.begin());
  };
  std::size_t k = 0;
  while (first_bad(results[k]) == results[k].entries.size()) ++k;
  const std::size_t entry = first_bad(results[k]);

  std::string cause = "the optimised program overflowed where the program as written does not";
  const Blame<Delayed> blame(listing, arguments);
  if (!Snapshot::is_finite(blame.output(static_cast<int>(k)).entries[entry])) {
    const Lead lead = blame.from_output(static_cast<int>(k), entry);
    const auto position = static_cast<std::size_t>(lead.node);
    cause = lead.cause.empty() ? named("the argument x", position, arguments[position], lead.entry) : lead.cause;
  }
  raise<NumericError>("check_numerics", cause + ". So " + named("result", k, results[k], entry));
}

/// The call runs as it always does. Only if a result is bad does it run again, slowly.
template <class Call> struct Checked {
  template <bool Fresh, class Out, class... A> static void run(Workspace& workspace, Out& out, const A&... arguments) {
    using boost::hana::at_c;
    if constexpr (Fresh) {
      Call::template run<true>(workspace, out, arguments...);
      const Scratch scratch(workspace);
      const auto results = map_leaves(MakeSource{scratch}, out);
      if (!boost::hana::unpack(results, [](const auto&... x) { return (all_finite(x) && ...); }))
        raise_not_finite(Probing::list<typename Call::template Source<Out>>(),
                         snapshots(map_leaves(MakeSource{scratch}, arguments...)), snapshots(results));
    } else {
      // An error must leave the caller's storage as it was.
      [&]<class... H, int... K>(Types<H...>, Ints<K...>) {
        std::tuple<PlainOf<H>...> copy;
        run<true>(workspace, copy, arguments...);
        const Scratch scratch(workspace);
        const auto results = map_leaves(MakeSource{scratch}, copy);
        const auto sinks = map_leaves(MakeSink<false>{}, out);
        (check(at_c<K>(sinks), at_c<K>(results)), ...);
        (write(at_c<K>(sinks), at_c<K>(results)), ...);
      }(Leaves<typename Call::template Source<Out>::Result>{}, Count<leaf_count<Out>>{});
    }
  }

 private:
  static std::vector<Snapshot> snapshots(const auto& sources) {
    return boost::hana::unpack(sources, [](const auto&... x) { return std::vector<Snapshot>{Snapshot::of(x)...}; });
  }

  template <class Source> static void check([[maybe_unused]] const auto& sink, [[maybe_unused]] const Source& x) {
    if constexpr (Source::rank > 0) sink.check(x.extents);
  }

  template <class Source> static void write(const auto& sink, const Source& x) {
    if constexpr (Source::rank > 0) {
      sink.write(x);
    } else {
      sink.write(x.value);
    }
  }
};

}  // namespace detail

/// g, but a NaN or an infinity in a result is a NumericError that names the op that made it.
/// Like an option of `with`, it passes to transforms of the result, and acts only in the outermost call.
template <Transformable G> constexpr auto check_numerics(const G& g) {
  return detail::with_options<detail::CheckNumerics{}>(g);
}

}  // namespace constgrad
