// A picture of chequered triangles, saved as a BMP file.
#pragma once
#include <Eigen/Core>
#include <Eigen/LU>
#include <cmath>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <limits>

class Picture {
 public:
  /// In pixels. Each is the mean of 2 x 2 samples, and the origin is at the bottom left.
  Picture(int width, int height)
      : width_(width),
        height_(height),
        depths_(Eigen::ArrayXXd::Constant(2 * width, 2 * height, -std::numeric_limits<double>::infinity())),
        colours_(Eigen::Array3Xd::Ones(3, depths_.size())) {}

  /// A column of `corners` is a position in pixels and a nearness. `squares` has their places on the chequerboard.
  void draw(const Eigen::Matrix3d& corners, const Eigen::Matrix<double, 2, 3>& squares, double light) {
    Eigen::Matrix3d samples = 2 * corners;
    samples.row(2).setOnes();
    const Eigen::Matrix3d to_weights = samples.inverse();
    const Eigen::Array3i low = samples.rowwise().minCoeff().array().ceil().cast<int>().max(0);
    const Eigen::Array3i high = samples.rowwise().maxCoeff().array().floor().cast<int>();
    for (int y = low.y(); y <= std::min(high.y(), 2 * height_ - 1); ++y) {
      for (int x = low.x(); x <= std::min(high.x(), 2 * width_ - 1); ++x) {
        const Eigen::Vector3d weights = to_weights * Eigen::Vector3d(x, y, 1);
        if (!(weights.minCoeff() > -1e-9) || corners.row(2).dot(weights) <= depths_(x, y)) continue;
        depths_(x, y) = corners.row(2).dot(weights);
        const bool dark = (squares * weights).array().floor().cast<int>().sum() % 2 != 0;
        colours_.col(2 * width_ * y + x) =
            light * (dark ? Eigen::Array3d(0.2, 0.45, 0.75) : Eigen::Array3d(1, 0.95, 0.85));
      }
    }
  }

  /// Returns whether the file was written.
  bool save(const std::filesystem::path& path) const {
    std::ofstream file(path, std::ios::binary);
    const auto put = [&](long word) {
      for (int shift = 0; shift < 32; shift += 8) file.put(static_cast<char>(word >> shift));
    };
    file << "BM";
    const int bytes = 4 * width_ * height_, planes_and_bits = 1 | 32 << 16;
    for (const int word : {54 + bytes, 0, 54, 40, width_, height_, planes_and_bits, 0, bytes, 0, 0, 0, 0}) put(word);
    for (int y = 0; y < height_; ++y) {
      for (int x = 0; x < width_; ++x) {
        const int at = 4 * width_ * y + 2 * x;
        const Eigen::Array3d mean =
            (colours_.middleCols<2>(at) + colours_.middleCols<2>(at + 2 * width_)).rowwise().sum() / 4;
        put(255L << 24 | std::lround(255 * mean[0]) << 16 | std::lround(255 * mean[1]) << 8 |
            std::lround(255 * mean[2]));
      }
    }
    file.close();
    return file.good();
  }

 private:
  int width_, height_;
  Eigen::ArrayXXd depths_;
  Eigen::Array3Xd colours_;
};
