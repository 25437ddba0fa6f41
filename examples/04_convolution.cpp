// Lesson 4: convolution, from plain loops to Winograd.
//
// Both networks spend nearly all of their time on this sum over input channels c and taps i, j:
//
//   y[o, row, column] = sum of w[o, c, i, j] * x[c, row + i, column + j]
//
// A tap is one position in the small window of weights, here 3 x 3. We compute the sum four ways.
// docs/convolution.md derives Winograd's, and the two gradients.
#include <chrono>

#include "autograd/convolution.h"
#include "examples/lesson.h"

using namespace srgrad;
using namespace srgrad::lesson;

// x is channels x (side + 2) x (side + 2), w is channels x channels x 3 x 3, and y is channels x side x side.
constexpr Index channels = 64;
constexpr Index side = 48;

Tensor plain_loops(const Tensor& x, const Tensor& w) {
  const float* in = x.data<float>();
  const float* weight = w.data<float>();
  std::vector<float> y(channels * side * side);
  for (Index o = 0; o < channels; ++o)
    for (Index row = 0; row < side; ++row)
      for (Index column = 0; column < side; ++column)
        for (Index c = 0; c < channels; ++c)
          for (Index i = 0; i < 3; ++i)
            for (Index j = 0; j < 3; ++j)
              y[(o * side + row) * side + column] += weight[((o * channels + c) * 3 + i) * 3 + j] *
                                                     in[(c * (side + 2) + row + i) * (side + 2) + column + j];
  return Tensor::from(y, {channels, side, side});
}

// The size x size windows of x that start at every `step`-th pixel: size^2 x (channels * windows).
Tensor windows(const Tensor& x, Index size, Index step) {
  Tensors shifted;
  for (Index i = 0; i < size; ++i)
    for (Index j = 0; j < size; ++j)
      shifted.push_back(x.slice(1, i, i + side - step + 1, step).slice(2, j, j + side - step + 1, step));
  return concatenate(shifted, 0).reshape({size * size, -1});
}

// With each window as a column, the sum is one matrix product. The multiplications are the same, but a good
// matmul keeps the vector units busy and its operands in the cache.
Tensor as_matrix_product(const Tensor& x, const Tensor& w) {
  const Tensor rows = w.permute({0, 2, 3, 1}).reshape({channels, 9 * channels});
  return matmul(rows, windows(x, 3, 1).reshape({9 * channels, -1})).reshape({channels, side, side});
}

// A matrix applied along both axes of a square, as one matrix on the flattened square.
Tensor on_both_axes(const std::vector<float>& values, Index rows, Index columns) {
  const Tensor m = Tensor::from(values, {rows, columns});
  return (m.reshape({rows, 1, columns, 1}) * m.reshape({1, rows, 1, columns})).reshape({rows * rows, -1});
}

// Only fewer multiplications can beat that. In one dimension, two outputs of three taps g on inputs d take
// six products. Winograd needs four:
//
//   m0 = (d0 - d2) g0      m1 = (d1 + d2) (g0 + g1 + g2) / 2      y0 = m0 + m1 + m2
//   m3 = (d1 - d3) g2      m2 = (d2 - d1) (g0 - g1 + g2) / 2      y1 = m1 - m2 - m3
//
// In two dimensions that is 16 for 36. The additions come cheap, since they are made once for each channel
// and the products once for each pair of channels.
Tensor winograd(const Tensor& x, const Tensor& w) {
  const Tensor from_inputs = on_both_axes({1, 0, -1, 0, 0, 1, 1, 0, 0, -1, 1, 0, 0, 1, 0, -1}, 4, 4);
  const Tensor from_taps = on_both_axes({1, 0, 0, 0.5, 0.5, 0.5, 0.5, -0.5, 0.5, 0, 0, 1}, 4, 3);
  const Tensor to_outputs = on_both_axes({1, 1, 1, 0, 0, 1, -1, -1}, 2, 4);

  const Tensor d = matmul(from_inputs, windows(x, 4, 2)).reshape({16, channels, -1});
  const Tensor g = matmul(from_taps, w.reshape({-1, 9}).transpose()).reshape({16, channels, channels});
  const Tensor m = matmul(g, d);  // 16 products, each summed over the input channels.
  const Tensor tiles = matmul(to_outputs, m.reshape({16, -1})).reshape({2, 2, channels, side / 2, side / 2});
  return tiles.permute({2, 3, 0, 4, 1}).reshape({channels, side, side});
}

// Above, each transform is a trip through memory, which eats much of the gain. tensor/cpu/winograd.cpp
// transforms in registers, a cache's worth of tiles at a time, and its 4 x 4 tiles take 36 products for 144.
Tensor library(const Tensor& x, const Tensor& w) {
  return convolve({Variable(x.unsqueeze(0))}, {.weight = Variable(w)}).value().select(0, 0);
}

int main() {
  Random random(0);
  const Tensor x = random.normal({channels, side + 2, side + 2});
  const Tensor w = random.normal({channels, channels, 3, 3}) / 24;
  const Tensor expected = plain_loops(x, w);

  fmt::print("{:24} {:>16} {:>13} {:>9}\n", "", "products a pixel", "milliseconds", "error");
  const auto race = [&](std::string_view name, double products, auto method, const Tensor& input) {
    const double error = max_difference(method(input, w), expected);  // This also warms the caches.
    const auto start = std::chrono::steady_clock::now();
    method(input, w);
    const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
    fmt::print("{:24} {:16} {:13.2f} {:9.0e}\n", name, products, time.count(), error);
    return error;
  };
  // The library likes a pixel's channels side by side, as its own results have them.
  const Tensor channels_last = x.permute({1, 2, 0}).contiguous().permute({2, 0, 1});
  double error = race("plain loops", 9, plain_loops, x);
  error += race("one matrix product", 9, as_matrix_product, x);
  error += race("Winograd, 2 x 2 tiles", 4, winograd, x);
  error += race("srgrad, 4 x 4 tiles", 2.25, library, channels_last);
  claim(error < 2e-4, "all four agree, but for rounding");

  // y is linear in x and linear in w. So for any g, the number <g, y> can be written in three ways, and the
  // two backward passes are the same list of products, summed for another of the three tensors.
  // <a, b> is the sum of a * b over all elements, and dx is short for dloss/dx. Here g plays dy.
  const Variable input = Variable::leaf(x.unsqueeze(0));
  const Variable weight = Variable::leaf(w);
  const Variable y = convolve({input}, {.weight = weight});
  const Tensor g = random.uniform(y.shape(), 0, 1) * y.value();
  y.backward(g);
  const Tensor total = dot(g, y.value());
  claim(max_difference(dot(input.grad(), input.value()), total) < 1e-4 * total.item(), "<dx, x> = <dy, y>");
  claim(max_difference(dot(weight.grad(), w), total) < 1e-4 * total.item(), "<dw, w> = <dy, y>");
}

// Try: move the loop over columns innermost in plain_loops, and time it again. Then set `channels` to 4.
