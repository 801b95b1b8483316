// Unscaled discrete Fourier transforms of contiguous lines, on Eigen's FFT module.
//
// Its default back end takes time n p for a prime factor p of the length n. So a length with a large one is a
// convolution with a chirp, through transforms of a power of two: Bluestein's algorithm.
#pragma once
#include <algorithm>
#include <bit>
#include <constgrad/core/cost_model.hpp>
#include <list>
#include <numbers>
#include <unsupported/Eigen/FFT>

namespace constgrad::detail::fourier {

/// All that the transforms of one length need, in the real dtype R.
template <class R> class Plan {
  using C = std::complex<R>;
  using Line = Eigen::ArrayX<C>;

 public:
  explicit Plan(Index length) : length_(length) {
    module_.SetFlag(Eigen::FFT<R>::HalfSpectrum);
    module_.SetFlag(Eigen::FFT<R>::Unscaled);
    if (largest_prime_factor(length) > cost::largest_direct_fft_factor) prepare_chirp();
  }

  /// The plan of this thread. It keeps those of its last few lengths.
  static Plan& of(Index length) {
    thread_local std::list<Plan> recent;
    const auto found =
        std::find_if(recent.begin(), recent.end(), [&](const Plan& plan) { return plan.length_ == length; });
    if (found != recent.end()) {
      recent.splice(recent.begin(), recent, found);
    } else {
      recent.emplace_front(length);
      if (recent.size() > cost::kept_fft_plans) recent.pop_back();
    }
    return recent.front();
  }

  /// z[k] is the sum of x[j] exp(-2 pi i j k / n), or if it goes Back the same with +2.
  template <bool Back> void transform(C* z, const C* x) {
    if (length_ == 1) {
      *z = *x;
    } else if (chirp_.size() > 0) {
      convolve<Back>(z, Eigen::Map<const Line>(x, length_), length_);
    } else if (Back) {
      module_.inv(z, x, length_);
    } else {
      module_.fwd(z, x, length_);
    }
  }

  /// The first n / 2 + 1 entries of the transform of a real line.
  void transform_real(C* z, const R* x) {
    if (length_ == 1) {
      *z = *x;
    } else if (chirp_.size() > 0) {
      convolve<false>(z, Eigen::Map<const Eigen::ArrayX<R>>(x, length_), length_ / 2 + 1);
    } else {
      module_.fwd(z, x, length_);
    }
  }

  /// The real line whose transform begins with x, times n. An entry that must be real counts by its real part.
  void transform_back_to_real(R* z, const C* x) {
    if (length_ == 1) {
      *z = x->real();
    } else if (chirp_.size() > 0) {
      // An entry with a mirror image counts twice.
      whole_.setZero();
      whole_.head(length_ / 2 + 1) = Eigen::Map<const Line>(x, length_ / 2 + 1);
      whole_.segment(1, (length_ - 1) / 2) *= R(2);
      convolve<true>(whole_.data(), whole_, length_);
      Eigen::Map<Eigen::ArrayX<R>>(z, length_) = whole_.real();
    } else {
      module_.inv(z, x, length_);
    }
  }

 private:
  static Index largest_prime_factor(Index n) {
    for (Index factor = 2; factor * factor <= n; ++factor)
      while (n % factor == 0 && n > factor) n /= factor;
    return n;
  }

  /// As j k = (j^2 + k^2 - (k - j)^2) / 2, the transform is c (conj(c) * (c x)) for the chirp c[j] = exp(-pi i j^2 /
  /// n).
  void prepare_chirp() {
    const auto padded = static_cast<Index>(std::bit_ceil(static_cast<std::size_t>(2 * length_ - 1)));
    chirp_.resize(length_);
    line_ = Line::Zero(padded);
    for (Index j = 0; j < length_; ++j) {
      const auto turns = static_cast<long double>(j * j % (2 * length_)) / static_cast<long double>(length_);
      chirp_[j] = C(std::polar(1.0L, -std::numbers::pi_v<long double> * turns));
      line_[j] = std::conj(chirp_[j]);
      line_[(padded - j) % padded] = line_[j];
    }
    filter_.resize(padded);
    module_.fwd(filter_.data(), line_.data(), padded);
    filter_ /= static_cast<R>(padded);
    spectrum_.resize(padded);
    whole_.resize(length_);
  }

  /// Writes the first `count` entries. The way back is the conjugate of the way there, of the conjugate.
  template <bool Back> void convolve(C* z, const auto& x, Index count) {
    line_.setZero();
    line_.head(length_) = chirp_ * x.template conjugateIf<Back>();
    module_.fwd(spectrum_.data(), line_.data(), line_.size());
    spectrum_ *= filter_;
    module_.inv(line_.data(), spectrum_.data(), line_.size());
    Eigen::Map<Line>(z, count) = (chirp_.head(count) * line_.head(count)).template conjugateIf<Back>();
  }

  Index length_;
  Eigen::FFT<R> module_;
  Line chirp_, filter_, line_, spectrum_, whole_;
};

}  // namespace constgrad::detail::fourier
