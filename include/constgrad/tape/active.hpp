// A scalar Var as an active scalar, which is what the replacements for Eigen's algorithms work on.
#pragma once
#include <constgrad/eigen/active.hpp>
#include <constgrad/ops/activation.hpp>
#include <constgrad/tape/matrix_node.hpp>
#include <constgrad/tape/operators.hpp>

namespace constgrad::detail {

template <class X>
concept RealVar = is_var<X> && std::floating_point<BaseOf<X>>;

/// A node whose pullback is a function from the cotangents of its outputs to those of its inputs, which are Ts.
/// Unlike a partial, it is run for a cotangent of zero too, unless a mask made that zero.
template <class T> class FunctionNode final : public TapeNode {
 public:
  using Cotangents = active::DynamicVector<T>;

  explicit FunctionNode(std::function<Cotangents(const Cotangents&)> pullback) : pullback_(std::move(pullback)) {}

  void pull(Adjoints& adjoints) const override {
    Cotangents seeds(Index{outputs});
    for (Slot k = 0; k < outputs; ++k) seeds(Index{k}) = adjoints.take<T>(first + k, [] { return T(masked_zero); });
    const Cotangents pulled = pullback_(seeds);
    for (Index k = 0; const Slot input : inputs) adjoints.add<T>(input, with_zeros(pulled(k++), 0));
  }

  bool sees_masked() const override { return false; }

 private:
  std::function<Cotangents(const Cotangents&)> pullback_;
};

template <class T>
  requires RealVar<Var<T>>
struct active::Traits<Var<T>> {
  using Plain = BaseOf<T>;
  static constexpr int depth = depth_of<Var<T>>;

  static Plain value(const Var<T>& x) { return detail::read_base(x); }
  static Plain peek(const Var<T>& x) { return detail::base(x); }

  CONSTGRAD_HOST_INLINE static Var<T> passed_on(const Var<T>& parameter) { return VarAccess::passed_on(parameter); }

  static constexpr bool is_speculating() { return false; }
  static Var<T> relu(const Var<T>& x) { return constgrad::relu(x); }

  static bool is_constant(const Var<T>& x) {
    if (VarAccess::link(x).recording != 0) return false;
    if constexpr (nested) return Traits<T>::is_constant(VarAccess::value(x));
    return true;
  }

  static Var<T> undefined(std::span<const Var<T>> sources) {
    T zero(0);
    if constexpr (nested) {
      const Vector<T> inner = values(sources);
      zero = Traits<T>::undefined({inner.data(), sources.size()});
    }
    // On a nested tape the NaN is a Var, whose own derivatives must be NaN too.
    const auto pullback = [zero, count = std::ssize(sources)](const Vector<T>& seed) -> Vector<T> {
      return Vector<T>::Constant(count, T((seed(0) + zero) * T(std::numeric_limits<Plain>::quiet_NaN())));
    };
    return VarAccess::make(zero, record(sources, 1, pullback));
  }

  static bool is_same(const Var<T>& x, const Var<T>& y) {
    const Link &first = VarAccess::link(x), &second = VarAccess::link(y);
    if constexpr (nested)
      if (!Traits<T>::is_same(VarAccess::value(x), VarAccess::value(y))) return false;
    return first.recording == second.recording && first.slot == second.slot;
  }

  static Var<T> apex(std::span<const Var<T>> sources) {
    T zero(0), slope(0);
    if constexpr (nested) {
      const Vector<T> inner = values(sources);
      zero = Traits<T>::apex({inner.data(), sources.size()});
      slope = Traits<T>::undefined({inner.data(), sources.size()});
    }
    const auto pullback = [slope, count = std::ssize(sources)](const Vector<T>& seed) -> Vector<T> {
      return Vector<T>::Constant(count, T(seed(0) * slope));
    };
    return VarAccess::make(zero, record(sources, 1, pullback));
  }

  static DynamicVector<Var<T>> varied(const std::shared_ptr<const LinearMap<Plain>>& map,
                                      const DynamicVector<Var<T>>& x) {
    const std::span sources(x.data(), static_cast<std::size_t>(x.size()));
    Vector<T> zeros = Vector<T>::Zero(x.size());
    if constexpr (nested) zeros = Traits<T>::varied(map, values(sources));

    const auto pullback = [map](const Vector<T>& seeds) -> Vector<T> {
      if constexpr (nested) {
        const auto transpose = std::make_shared<const LinearMap<Plain>>(
            [map](const Vector<Plain>& v, bool transposed) { return (*map)(v, !transposed); });
        const Vector<T> image = active::constants<T>((*map)(active::values_of(seeds), true));
        return image + Traits<T>::varied(transpose, seeds);
      } else {
        return (*map)(seeds, true);
      }
    };
    Link link = record(sources, sources.size(), pullback);
    DynamicVector<Var<T>> result(x.size());
    for (Index k = 0; k < x.size(); ++k) {
      result(k) = VarAccess::make(zeros(k), link);
      if (link.recording != 0) ++link.slot;
    }
    return result;
  }

 private:
  static constexpr bool nested = is_var<T>;
  template <class E> using Vector = DynamicVector<E>;

  static Vector<T> values(std::span<const Var<T>> sources) {
    Vector<T> inner(std::ssize(sources));
    for (Index k = 0; const Var<T>& source : sources) inner(k++) = VarAccess::value(source);
    return inner;
  }

  /// The first output's link, which is a constant's if nothing is recorded.
  static Link record(std::span<const Var<T>> sources, std::size_t outputs, const auto& pullback) {
    std::vector<Link> links;
    for (const Var<T>& source : sources) links.push_back(VarAccess::link(source));
    Recording* const recording = Recording::of(links.data(), links.size());
    if (recording == nullptr) return {};
    return recording->record(std::make_unique<FunctionNode<T>>(pullback), links.data(), links.size(), outputs);
  }
};

}  // namespace constgrad::detail
