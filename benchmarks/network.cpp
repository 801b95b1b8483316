// The mean squared error of a 784-128-10 tanh network on a batch of 128, and its gradients in all the parameters.
#include "compare.hpp"

constexpr auto f = [](auto W1, auto b1, auto W2, auto b2, auto X, auto Y) {
  const auto hidden = cg::tanh((W1 * X).colwise() + b1);
  const auto output = (W2 * hidden).colwise() + b2;
  return cg::mean(cg::square(output - Y));
};

template <class T> void compare(const std::string& dtype) {
  using Matrix = Eigen::MatrixX<T>;
  using Vector = Eigen::VectorX<T>;
  constexpr Eigen::Index batch = 128, inputs = 784, width = 128, outputs = 10;

  const Matrix X = Matrix::Random(inputs, batch), Y = Matrix::Random(outputs, batch);
  const baseline::Layers<T> p{Matrix::Random(width, inputs) / T(10), Vector::Random(width),
                              Matrix::Random(outputs, width) / T(10), Vector::Random(outputs)};
  baseline::Layers<T> d = p, base_d = p;
  Matrix H(width, batch), dH(width, batch), R(outputs, batch);
  T value = 0, base_value = 0;
  cg::Workspace workspace;

  const auto ours = [&] {
    cg::value_and_grad<0, 1, 2, 3>(f).into(workspace, std::tie(value, d.W1, d.b1, d.W2, d.b2),  //
                                           p.W1, p.b1, p.W2, p.b2, X, Y);
  };
  const auto by_hand = [&] { base_value = baseline::network(p, X, Y, base_d, H, dH, R); };
  const auto same = [&] {
    return bench::agree(value, base_value) && bench::agree(d.W1, base_d.W1) && bench::agree(d.b1, base_d.b1) &&
           bench::agree(d.W2, base_d.W2) && bench::agree(d.b2, base_d.b2);
  };
  bench::compare("tanh network, 784-128-10, batch 128, " + dtype, 1.1, ours, by_hand, same);
}

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  compare<double>("double");
  compare<float>("float");
}
