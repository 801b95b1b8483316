// Seeing a cotangent as it passes through a gradient.
#pragma once
#include <constgrad/compile/eager.hpp>
#include <constgrad/debug/json.hpp>
#include <constgrad/debug/snapshot.hpp>
#include <functional>
#include <iosfwd>

namespace constgrad {
namespace detail {

struct WatcherAccess;

}  // namespace detail

/// A cotangent that reached a `watch_gradient`.
class WatchedGradient {
 public:
  std::string_view name() const { return name_; }
  std::string_view dtype() const { return detail::dtype_name(value_.dtype); }
  const std::vector<Index>& shape() const { return value_.extents; }

  /// As a plain type that owns its entries, of the same rank. The precision may differ.
  template <detail::PlainValue T>
    requires std::same_as<typename detail::Storage<T>::Plain, T> && Trainable<typename detail::Storage<T>::Element>
  T as() const {
    using S = detail::Storage<T>;
    std::array<Index, S::ShapeType::rank> extents{};
    bool fits = shape().size() == extents.size();
    for (std::size_t axis = 0; fits && axis != extents.size(); ++axis) {
      extents[axis] = shape()[axis];
      fits = S::ShapeType::extents[axis] < 0 || S::ShapeType::extents[axis] == extents[axis];
    }
    if (!fits) detail::raise<ShapeError>("watch_gradient", describe() + ", which is not the shape that was asked for");
    if (detail::is_complex(value_.dtype) && !detail::is_complex_v<typename S::Element>)
      detail::raise<Error>("watch_gradient", describe() + ", and a real type was asked for");
    T copy{};
    if constexpr (!S::ShapeType::fixed) S::resize(copy, extents);
    value_.write_to(S::view(copy));
    return copy;
  }

  /// One JSON object with `name`, `dtype`, `shape` and `value`, which is nested by axis. A complex entry is
  /// `[real, imaginary]`. JSON has no NaN or infinity, so those are the strings "NaN", "Infinity" and "-Infinity".
  std::string json() const {
    std::string text = "{\"name\": " + detail::json_string(name_) + ", \"dtype\": " + detail::json_string(dtype()) +
                       ", \"shape\": " + detail::Snapshot::bracketed(shape()) + ", \"value\": ";
    std::size_t next = 0;
    append(text, 0, next);
    return text + "}";
  }

 private:
  friend detail::WatcherAccess;
  WatchedGradient(std::string_view given, detail::Snapshot value) : name_(given), value_(std::move(value)) {}

  std::string describe() const { return "the cotangent of " + detail::json_string(name_) + " is " + value_.type(); }

  std::string number(long double x) const {
    if (std::isfinite(x)) return detail::shortest_text(x, value_.dtype);
    return std::isnan(x) ? "\"NaN\"" : x > 0 ? "\"Infinity\"" : "\"-Infinity\"";
  }

  void append(std::string& text, std::size_t axis, std::size_t& next) const {
    if (axis == shape().size()) {
      const auto z = value_.entries[next++];
      text +=
          detail::is_complex(value_.dtype) ? "[" + number(z.real()) + ", " + number(z.imag()) + "]" : number(z.real());
      return;
    }
    text += '[';
    for (Index i = 0; i < shape()[axis]; ++i) {
      text += i == 0 ? "" : ", ";
      append(text, axis + 1, next);
    }
    text += ']';
  }

  std::string_view name_;  ///< of a template argument, which lasts for ever
  detail::Snapshot value_;
};

/// Receives this thread's watched cotangents while it is the innermost one, and keeps the latest of each name.
class GradientWatcher {
 public:
  GradientWatcher() : outer_(std::exchange(innermost_, this)) {}

  /// Also calls `callback(cotangent)` on each one.
  template <std::invocable<const WatchedGradient&> F> explicit GradientWatcher(F callback) : GradientWatcher() {
    callback_ = std::move(callback);
  }

  /// Also writes each one to the stream, as a line of JSON.
  template <class Traits>
  explicit GradientWatcher(std::basic_ostream<char, Traits>& out)
      : GradientWatcher([&out](const WatchedGradient& seen) {
          const std::string line = seen.json() + '\n';
          out.write(line.data(), static_cast<std::streamsize>(line.size())).flush();
        }) {}

  GradientWatcher(const GradientWatcher&) = delete;
  GradientWatcher& operator=(const GradientWatcher&) = delete;
  ~GradientWatcher() {
    for (GradientWatcher** at = &innermost_; *at != nullptr; at = &(*at)->outer_) {
      if (*at != this) continue;
      *at = outer_;
      break;
    }
  }

  bool contains(std::string_view name) const { return position(name) < latest_.size(); }

  const WatchedGradient& at(std::string_view name) const {
    if (contains(name)) return latest_[position(name)];
    std::string seen;
    for (const WatchedGradient& each : latest_) seen += (seen.empty() ? "" : ", ") + detail::json_string(each.name());
    detail::raise<Error>("watch_gradient", "no cotangent named " + detail::json_string(name) +
                                               " has reached this watcher. It has " + (seen.empty() ? "none" : seen));
  }

  template <detail::PlainValue T> T get(std::string_view name) const { return at(name).as<T>(); }

  void clear() { latest_.clear(); }

 private:
  friend detail::WatcherAccess;

  std::size_t position(std::string_view name) const {
    std::size_t k = 0;
    while (k < latest_.size() && latest_[k].name() != name) ++k;
    return k;
  }

  static inline constinit thread_local GradientWatcher* innermost_ = nullptr;
  GradientWatcher* outer_;
  std::function<void(const WatchedGradient&)> callback_;
  std::vector<WatchedGradient> latest_;
};

namespace detail {

struct WatcherAccess {
  template <class X> static void report(std::string_view name, const X& cotangent) {
    GradientWatcher* const watcher = GradientWatcher::innermost_;
    if (watcher == nullptr) return;
    const WatchedGradient seen(name, Snapshot::of(cotangent));
    if (watcher->contains(name)) {
      watcher->latest_[watcher->position(name)] = WatchedGradient(seen);  // a failed copy changes nothing
    } else {
      watcher->latest_.push_back(seen);
    }
    if (watcher->callback_) watcher->callback_(seen);
  }
};

struct PassThrough : OpaqueOp {
  static constexpr Needs needs = Needs::anything;
  static constexpr bool logical = true;
  static constexpr Shape shape(const Shape& x) { return x; }
  template <class Z, class X> static constexpr void eval(Z& z, const X& x) {
    if constexpr (Scalar<X>) {
      z = x;
    } else {
      copy_view(z, x);
    }
  }
};

/// Marks the value. It is removed once the derivatives are taken.
template <Name Text> struct WatchGradient : PassThrough {
  static constexpr std::string_view name = "WatchGradient";
  static constexpr Role role = Role::identity;
};

/// What the mark becomes in reverse mode. It is kept whether or not its result is used.
template <Name Text> struct ReportGradient : PassThrough {
  static constexpr std::string_view name = "ReportGradient", label = Text.view();
  static constexpr Role role = Role::report;
  static constexpr bool can_fail = true;  // a callback may throw
  template <class Z, class X> static constexpr void eval(Z& z, const X& x) {
    if (!std::is_constant_evaluated()) WatcherAccess::report(label, x);
    PassThrough::eval(z, x);
  }
};

}  // namespace detail

template <detail::Name Text> struct Gradient<detail::WatchGradient<Text>> {
  static constexpr auto vjp(auto g, auto /*z*/, auto /*x*/) { return Op<detail::ReportGradient<Text>>{}(g); }
  static constexpr auto jvp(auto t, auto /*z*/, auto /*x*/) { return t; }
};
template <detail::Name Text> struct Gradient<detail::ReportGradient<Text>> {
  static constexpr auto vjp(auto g, auto /*z*/, auto /*x*/) { return g; }
  static constexpr auto jvp(auto t, auto /*z*/, auto /*x*/) { return t; }
};

/// x itself. In reverse mode, its cotangent goes to the GradientWatcher in scope, under this name.
template <detail::Name Text, Value X> constexpr auto watch_gradient(const X& x) {
  return Op<detail::WatchGradient<Text>>{}(x);
}

}  // namespace constgrad
