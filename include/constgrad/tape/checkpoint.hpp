// Checkpointing (Griewank and Walther, "Evaluating Derivatives", chapter 12): a call that the tape keeps as its
// arguments, and records again on the way back.
#pragma once
#include <constgrad/tape/sources.hpp>

namespace constgrad {
namespace detail {

/// One run of f on a recording of its own, in borrowed memory.
template <class F, class Arguments> class CheckpointRun {
 public:
  CheckpointRun(const F& f, const Arguments& arguments, TapeMemory& memory)
      : recording(false, &memory), sources(watch(arguments)), result(call(f, sources)) {
    for_each_var(result, [&](const auto& var) {
      const Link& link = VarAccess::link(var);
      if (!link.is_constant() && link.recording != recording->id())
        raise_misuse(
            "the result comes from a Var of another tape. The function of a checkpoint must get each Var as an "
            "argument");
    });
  }

  /// Both runs take this one copy of the code, and so round alike.
  [[gnu::noinline]] static auto call(const F& f, const Arguments& arguments) {
    return map_vars(std::apply(f, arguments), Itself{});
  }
  using Result = decltype(call(std::declval<const F&>(), std::declval<const Arguments&>()));

  /// The bits of the result's Vars, their extents and their count.
  std::vector<std::uint64_t> fingerprint() const {
    std::vector<std::uint64_t> words;
    const auto add = [&](auto number) { words.push_back(std::bit_cast<std::uint64_t>(entry_cast<double>(number))); };
    std::uint64_t count = 0;
    for_each_var(result, [&]<class T>(const Var<T>& var) {
      ++count;
      for (const Index extent : extents_of(var)) add(extent);
      for_each_by_rows(var.value(), [&]<class Entry>(const Entry& entry) {
        if constexpr (is_complex_v<Entry>) {
          add(entry.real());
          add(entry.imag());
        } else {
          add(entry);
        }
      });
    });
    words.push_back(count);
    return words;
  }

  OpenRecording recording;
  Arguments sources;
  Result result;

 private:
  Arguments watch(const Arguments& arguments) {
    recording->depth = 1;
    return map_vars(arguments, [&](const auto& var) {
      return VarAccess::relinked(var, VarAccess::link(var).is_constant() ? Link{} : recording->add_source());
    });
  }
};

template <class F, class Arguments> class CheckpointNode final : public TapeNode {
 public:
  CheckpointNode(const F& f, Arguments arguments, std::vector<std::uint64_t> fingerprint)
      : f_(f), arguments_(std::move(arguments)), fingerprint_(std::move(fingerprint)) {}

  /// Cotangents pass between the two tapes with their marks.
  void pull(Adjoints& adjoints) const override {
    const CheckpointRun<F, Arguments> run(f_, arguments_, adjoints.inner_memory());
    if (run.fingerprint() != fingerprint_)
      raise_misuse(
          "the function of a checkpoint gave another value on the way back. Pass what changes as an argument, or "
          "capture it by value");

    Adjoints inner(*run.recording);
    Slot output = first;
    for_each_var(run.result, [&]<class T>(const Var<T>& var) {
      const Slot from = output++, to = VarAccess::link(var).slot;
      if (to == 0 || !adjoints.reaches(from)) return;
      inner.root(to);
      inner.add(to, taken(adjoints, from, var));
    });
    inner.sweep();
    auto input = inputs.begin();
    for_each_var(run.sources, [&](const auto& var) {
      const Slot from = VarAccess::link(var).slot, to = *input++;
      if (to != 0) adjoints.add(to, taken(inner, from, var));
    });
  }

 private:
  template <class T> static T taken(Adjoints& adjoints, Slot slot, const Var<T>& like) {
    return adjoints.take<T>(slot, [&] { return filled<T>(extents_of(like), masked_zero); });
  }

  F f_;
  Arguments arguments_;
  std::vector<std::uint64_t> fingerprint_;
};

template <class F> struct CheckpointFunction {
  /// Under a second tape it would save nothing, since that records the way back too.
  template <class... A> constexpr auto operator()(const A&... arguments) const {
    if constexpr (deepest(Parts<A...>{}) == 1) {
      return record(map_vars(std::tie(arguments...), Itself{}));
    } else {
      return f(arguments...);
    }
  }

  [[no_unique_address]] F f;

 private:
  template <class Arguments> auto record(Arguments arguments) const {
    using Run = CheckpointRun<F, Arguments>;
    const std::vector<Link> inputs = links_of(arguments);
    Recording* const recording = Recording::of(inputs.data(), inputs.size());
    if (recording == nullptr) return Run::call(f, arguments);

    const Run run(f, arguments, recording->memory.inner());
    const std::size_t outputs = links_of(run.result).size();
    if (outputs == 0) return run.result;
    auto node = std::make_unique<CheckpointNode<F, Arguments>>(f, std::move(arguments), run.fingerprint());
    Link next = recording->record(std::move(node), inputs.data(), inputs.size(), outputs);
    return map_vars(run.result,
                    [&](const auto& var) { return VarAccess::relinked(var, {next.recording, next.slot++}); });
  }
};

}  // namespace detail

/// f, as a function of which a tape keeps only the arguments. On anything but Vars it is just f.
template <Transformable F> constexpr auto checkpoint(F f) { return detail::CheckpointFunction<F>{std::move(f)}; }

}  // namespace constgrad
