// The C++ side of the corpus runner: reads a function's arguments from stdin, and prints its results.
//
// A tensor is its rank, its extents, and then a real and an imaginary part for each entry, in row-major order.
#pragma once
#include <Eigen/Dense>
#include <array>
#include <complex>
#include <constgrad/constgrad.hpp>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <stdexcept>
#include <tuple>
#include <type_traits>
#include <vector>

namespace cg = constgrad;

namespace corpus {

template <class T> inline constexpr bool is_complex = false;
template <class T> inline constexpr bool is_complex<std::complex<T>> = true;

// The rank of a cg::Tensor, and 0 for a scalar.
template <class T> inline constexpr int rank_of = 0;
template <class T, auto... Extents> inline constexpr int rank_of<cg::Tensor<T, Extents...>> = sizeof...(Extents);

inline double read_number() {
  double number = 0;
  if (std::scanf("%lf", &number) != 1) throw std::runtime_error("the input ends early");
  return number;
}

template <int Rank> std::array<Eigen::Index, Rank> read_shape() {
  if (read_number() != Rank) throw std::runtime_error("an input has the wrong rank");
  std::array<Eigen::Index, Rank> shape{};
  for (auto& extent : shape) extent = static_cast<Eigen::Index>(read_number());
  return shape;
}

template <class T> T read_entry() {
  const double real = read_number(), imag = read_number();
  if constexpr (is_complex<T>) {
    return T(std::complex<double>(real, imag));
  } else if constexpr (std::is_arithmetic_v<T>) {
    return static_cast<T>(real);
  } else {
    return T(static_cast<float>(real));
  }
}

template <class T> T read() {
  if constexpr (requires(T sparse) { sparse.makeCompressed(); }) {
    const auto [rows, cols] = read_shape<2>();
    Eigen::MatrixX<typename T::Scalar> dense(rows, cols);  // dependent, so that only its users need SparseCore
    for (Eigen::Index i = 0; i < dense.size(); ++i) dense(i / cols, i % cols) = read_entry<double>();
    return T(dense.sparseView());
  } else if constexpr (rank_of<T> > 0) {
    auto tensor = std::make_from_tuple<T>(read_shape<rank_of<T>>());
    using Entry = std::remove_cvref_t<decltype(*tensor.data())>;
    for (Eigen::Index i = 0; i < static_cast<Eigen::Index>(tensor.size()); ++i) tensor.data()[i] = read_entry<Entry>();
    return tensor;
  } else {
    read_shape<0>();
    return read_entry<T>();
  }
}

template <class T> void write_entry(const T& entry) {
  if constexpr (is_complex<T>) {
    std::printf(" %.17g %.17g", static_cast<double>(entry.real()), static_cast<double>(entry.imag()));
  } else {
    std::printf(" %.17g 0", static_cast<double>(entry));
  }
}

template <class T> void write(const T& value) {
  if constexpr (requires { value.extent(0); }) {
    std::printf("%d", rank_of<T>);
    for (int axis = 0; axis < rank_of<T>; ++axis) std::printf(" %ld", static_cast<long>(value.extent(axis)));
    for (long i = 0; i < static_cast<long>(value.size()); ++i) write_entry(value.data()[i]);
  } else if constexpr (requires { T::ColsAtCompileTime; }) {
    std::printf("%d %ld", T::ColsAtCompileTime == 1 ? 1 : 2, static_cast<long>(value.rows()));
    if (T::ColsAtCompileTime != 1) std::printf(" %ld", static_cast<long>(value.cols()));
    for (Eigen::Index i = 0; i < value.size(); ++i) write_entry(value(i / value.cols(), i % value.cols()));
  } else {
    std::printf("0");
    write_entry(value);
  }
  std::printf("\n");
}

// Calls a function that returns a flat tuple, and prints one result a line.
template <class... Arguments> void run(auto function) {
  const std::tuple<Arguments...> arguments{read<Arguments>()...};  // braces read from left to right
  std::apply([](const auto&... results) { (write(results), ...); }, std::apply(function, arguments));
}

// The first number on stdin picks the signature.
inline int serve(const std::vector<void (*)()>& signatures) {
  try {
    signatures.at(static_cast<std::size_t>(read_number()))();
    return EXIT_SUCCESS;
  } catch (const std::exception& error) {
    std::printf("threw: %s\n", error.what());
    return EXIT_FAILURE;
  }
}

}  // namespace corpus
