// The element types, and how two of them combine.
#pragma once
#include <Eigen/Core>
#include <array>
#include <boost/hana/basic_tuple.hpp>
#include <boost/hana/unpack.hpp>
#include <complex>
#include <concepts>
#include <constgrad/core/list.hpp>
#include <cstdint>
#include <limits>
#include <string_view>
#include <type_traits>

namespace constgrad {
namespace detail {

// What appears in users' types lives apart, so that argument-dependent lookup offers them no internal function.
namespace apart {
/// A number that has not met a floating value yet, such as `0.5 * n`. Until it does, it is computed in double.
struct Weak {};
struct WeakComplex {};
/// The dtype of a node that carries no numbers: a shape, or a check.
struct NoValue {};
/// The dtype of what a refused operation returns.
struct Poison {};
}  // namespace apart
using apart::NoValue, apart::Poison, apart::Weak, apart::WeakComplex;

/// Ordered so that the later of two families can hold both.
enum class Family : std::uint8_t { none, boolean, integer, real, complex };

struct DTypeFacts {
  std::string_view name;
  Family family;
  int bytes;
};

template <class T> struct DTypeRow {
  using type = T;
  static constexpr int size = sizeof(T);
  std::string_view name;
  Family family;
};

constexpr std::string_view long_name(std::string_view wide, std::string_view narrow) {
  return sizeof(long) == 8 ? wide : narrow;
}

inline constexpr auto dtype_table = boost::hana::make_basic_tuple(
    DTypeRow<NoValue>{"none", Family::none}, DTypeRow<Poison>{"refused", Family::none},
    DTypeRow<double>{"float64", Family::real}, DTypeRow<float>{"float32", Family::real},
    DTypeRow<long double>{"long double", Family::real}, DTypeRow<Eigen::half>{"float16", Family::real},
    DTypeRow<Eigen::bfloat16>{"bfloat16", Family::real}, DTypeRow<Weak>{"number", Family::real},
    DTypeRow<std::complex<double>>{"complex128", Family::complex},
    DTypeRow<std::complex<float>>{"complex64", Family::complex},
    DTypeRow<WeakComplex>{"complex number", Family::complex}, DTypeRow<bool>{"bool", Family::boolean},
    DTypeRow<char>{"char", Family::integer}, DTypeRow<signed char>{"int8", Family::integer},
    DTypeRow<unsigned char>{"uint8", Family::integer}, DTypeRow<short>{"int16", Family::integer},
    DTypeRow<unsigned short>{"uint16", Family::integer}, DTypeRow<int>{"int32", Family::integer},
    DTypeRow<unsigned>{"uint32", Family::integer}, DTypeRow<long>{long_name("int64", "int32"), Family::integer},
    DTypeRow<unsigned long>{long_name("uint64", "uint32"), Family::integer},
    DTypeRow<long long>{"int64", Family::integer}, DTypeRow<unsigned long long>{"uint64", Family::integer});

/// A row of the table.
using DType = int;
inline constexpr DType no_dtype = -1;

inline constexpr auto dtype_facts = boost::hana::unpack(
    dtype_table, [](const auto&... row) { return std::array{DTypeFacts{row.name, row.family, row.size}...}; });
inline constexpr int dtype_count = static_cast<int>(dtype_facts.size());

template <class T, class... Row> constexpr DType find_dtype(const boost::hana::basic_tuple<Row...>& /*table*/) {
  return first_true({std::is_same_v<T, typename Row::type>...});
}

/// `no_dtype` if T is none.
template <class T> inline constexpr DType dtype_of = find_dtype<T>(dtype_table);

template <DType D> struct DTypeAt {
  using type = typename std::remove_cvref_t<decltype(boost::hana::at_c<D>(dtype_table))>::type;
};
template <DType D> using TypeOf = typename DTypeAt<D>::type;

constexpr Family family(DType d) { return dtype_facts[static_cast<std::size_t>(d)].family; }
constexpr std::string_view dtype_name(DType d) { return dtype_facts[static_cast<std::size_t>(d)].name; }
constexpr int dtype_bytes(DType d) { return dtype_facts[static_cast<std::size_t>(d)].bytes; }
constexpr bool is_floating(DType d) {
  const Family sort = family(d);
  return sort == Family::real || sort == Family::complex;
}
constexpr bool is_complex(DType d) { return family(d) == Family::complex; }
constexpr bool is_weak(DType d) { return d == dtype_of<Weak> || d == dtype_of<WeakComplex>; }
constexpr bool is_half(DType d) { return d == dtype_of<Eigen::half> || d == dtype_of<Eigen::bfloat16>; }

/// An integer that C++ promotes to int.
constexpr bool is_narrow(DType d) {
  return d != no_dtype && family(d) == Family::integer && dtype_bytes(d) < dtype_bytes(dtype_of<int>);
}

/// The dtype that holds a `d` in memory.
constexpr DType stored(DType d) {
  return d == dtype_of<Weak> ? dtype_of<double> : d == dtype_of<WeakComplex> ? dtype_of<std::complex<double>> : d;
}

/// The dtype in which kernels compute a `d`.
constexpr DType computed(DType d) { return is_half(d) ? dtype_of<float> : stored(d); }

constexpr DType real_of(DType d) {
  if (d == dtype_of<std::complex<double>>) return dtype_of<double>;
  if (d == dtype_of<std::complex<float>>) return dtype_of<float>;
  return d == dtype_of<WeakComplex> ? dtype_of<Weak> : d;
}

/// `no_dtype` where there is no such complex dtype.
constexpr DType complex_of(DType d) {
  if (is_complex(d)) return d;
  if (d == dtype_of<double>) return dtype_of<std::complex<double>>;
  if (d == dtype_of<float>) return dtype_of<std::complex<float>>;
  return d == dtype_of<Weak> || !is_floating(d) ? dtype_of<WeakComplex> : no_dtype;
}

/// The dtype in which a floating `a` or `b` meets the other, or `no_dtype` if they have different precisions.
constexpr DType common_floating(DType a, DType b) {
  if (a == no_dtype || b == no_dtype) return no_dtype;
  if (!is_floating(a) || !is_floating(b)) return is_floating(a) ? a : b;
  if (!is_weak(a) && !is_weak(b) && real_of(a) != real_of(b)) return no_dtype;
  const DType precise = is_weak(a) ? b : a;
  return is_complex(a) || is_complex(b) ? complex_of(precise) : precise;
}

/// Integers combine as the two sides of `?:` do in C++, so two of one type keep it.
template <class... T> constexpr DType common_dtype() {
  if constexpr ((std::is_integral_v<T> && ...)) {
    return dtype_of<std::common_type_t<T...>>;
  } else {
    DType common = dtype_of<bool>;
    ((common = common_floating(common, dtype_of<T>)), ...);
    return common;
  }
}

template <class T> using Stored = TypeOf<stored(dtype_of<T>)>;
template <class T> using Computed = TypeOf<computed(dtype_of<T>)>;
template <class T> using RealOf = TypeOf<real_of(dtype_of<T>)>;
template <class T> inline constexpr bool is_complex_v = is_complex(dtype_of<T> == no_dtype ? 0 : dtype_of<T>);
template <class T> inline constexpr bool is_floating_v = is_floating(dtype_of<T> == no_dtype ? 0 : dtype_of<T>);

/// A constant of a program in the dtype T. A value out of T's range is infinite, as it would be at run time.
template <class T> constexpr T from_literal(long double value) {
  if constexpr (std::is_floating_point_v<T>) {
    if (value != value) return std::numeric_limits<T>::quiet_NaN();
    if (value > std::numeric_limits<T>::max()) return std::numeric_limits<T>::infinity();
    if (value < std::numeric_limits<T>::lowest()) return -std::numeric_limits<T>::infinity();
    return static_cast<T>(value);
  } else if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(value);
  } else if constexpr (is_complex_v<T>) {
    return T(from_literal<typename T::value_type>(value));
  } else {
    return T(from_literal<float>(value));
  }
}

}  // namespace detail

/// A type that values can be made of.
template <class T>
concept Scalar = (detail::dtype_of<T> > detail::dtype_of<detail::Poison>) && !detail::is_weak(detail::dtype_of<T>);

template <Scalar T> struct dtype_traits {
  static constexpr std::string_view name = detail::dtype_name(detail::dtype_of<T>);
  static constexpr bool trainable = detail::is_floating(detail::dtype_of<T>);
};

/// A dtype that can be differentiated.
template <class T>
concept Trainable = Scalar<T> && dtype_traits<T>::trainable;

}  // namespace constgrad
