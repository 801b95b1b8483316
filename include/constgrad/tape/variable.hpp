// Mutable state that an open tape watches by itself.
#pragma once
#include <constgrad/tape/operators.hpp>

namespace constgrad {
namespace detail {

template <class T> inline constexpr char type_key = 0;

template <class T> const VariableUse* use_of(const Recording& recording, const Variable<T>& variable) {
  const auto found = recording.variable_positions.find(VarAccess::state(variable).get());
  return found == recording.variable_positions.end() ? nullptr : &recording.variables[found->second];
}

/// The Variable's present value, as a source of this recording. All its readings share one slot.
template <class T> Var<T> read_on(Recording& recording, const Variable<T>& variable) {
  const auto& state = VarAccess::state(variable);
  const auto extents = extents_of(variable);
  const VariableUse* use = use_of(recording, variable);
  if (use == nullptr) {
    // All that can fail comes before the last step, so the list and its index stay in step.
    auto& uses = recording.variables;
    if (uses.size() == uses.capacity()) uses.reserve(2 * uses.size() + 4);
    VariableUse first{state, &type_key<T>, recording.add_source().slot, {extents.begin(), extents.end()}};
    recording.variable_positions.emplace(state.get(), uses.size());
    use = &uses.emplace_back(std::move(first));
    recording.depth = 1;
  } else if (!std::equal(extents.begin(), extents.end(), use->extents.begin())) {
    raise_misuse("a Variable has changed its shape since this tape first read it. Reset the tape, or use a new one");
  }
  return VarAccess::relinked(*state, {recording.id(), use->slot});
}

namespace taped {

/// Copies are the same variable, so a structure or a closure can hold it by value.
template <Owning T> class Variable : public ShapedMembers<Variable<T>> {
 public:
  using value_type = T;

  Variable() : Variable(Var<T>().value()) {}
  explicit Variable(T initial) : state_(std::make_shared<Var<T>>(Var<T>(std::move(initial)))) {}
  Variable(const Variable&) = default;
  Variable& operator=(const Variable&) = default;
  ~Variable() = default;

  /// The reference lasts until the next assignment.
  const T& value() const { return state_->value(); }

  /// Its present value, on the innermost tape that is recording first derivatives, or else as a constant.
  Var<T> read() const {
    Recording* const recording = Recording::find(
        [](const Recording& open) { return open.watches_variables && open.depth <= 1 && open.is_recording(); });
    if (recording == nullptr) return VarAccess::relinked(*state_, Recording::unrecorded_reading());
    return read_on(*recording, *this);
  }

  // An assignment is not recorded, and what was recorded keeps the old value.
  template <Fits<T> X> Variable& assign(const X& x) {
    *state_ = converted<T>(x);
    return *this;
  }
  template <PlainValue X> Variable& operator+=(const X& x) { return update<Plus>(x); }
  template <PlainValue X> Variable& operator-=(const X& x) { return update<Minus>(x); }

 private:
  friend VarAccess;
  explicit Variable(std::shared_ptr<Var<T>> state) : state_(std::move(state)) {}

  template <class Fn, class X> Variable& update(const X& x) {
    *state_ = record_as<WithWeakNumbers<Fn, false, FloatingLiteral<X>>, T>(value(), x);
    return *this;
  }

  std::shared_ptr<Var<T>> state_;
};

template <PlainValue X> Variable(X) -> Variable<typename Storage<X>::Plain>;

}  // namespace taped
}  // namespace detail

using detail::taped::Variable;

/// A Variable of any type, as `watched_variables()` lists it.
class AnyVariable {
 public:
  template <class T>
  AnyVariable(const Variable<T>& variable) : state_(detail::VarAccess::state(variable)), type_(&detail::type_key<T>) {}

  template <class T> bool holds() const { return type_ == &detail::type_key<T>; }

  template <class T> Variable<T> as() const {
    if (!holds<T>()) detail::raise<Error>("AnyVariable", "the Variable has another type. Ask holds<T>() first");
    return detail::VarAccess::variable<T>(state_);
  }

  /// Whether they are the same variable.
  friend bool operator==(const AnyVariable& a, const AnyVariable& b) { return a.state_ == b.state_; }

 private:
  friend class GradientTape;
  explicit AnyVariable(const detail::VariableUse& use) : state_(use.state), type_(use.type) {}

  std::shared_ptr<void> state_;
  const void* type_;
};

}  // namespace constgrad
