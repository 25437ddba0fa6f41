// srgrad's side of ops.py. It answers each line on standard input, such as "add backward 4,16,9,9 4,16,9,9",
// with the least seconds that the op took on operands of those shapes. Images are channels-last.
#include "autograd/ops.h"

#include <chrono>
#include <iostream>
#include <map>
#include <sstream>

#include "autograd/checkpoint.h"
#include "autograd/convolution.h"
#include "nn/losses.h"
#include "tensor/random.h"

namespace srgrad {
namespace {

using Clock = std::chrono::steady_clock;

// The last operand is the weight, and the others are concatenated.
Function convolution(Index stride, bool transposed) {
  return [=](const Variables& x) {
    const Index padding = (x.back().size(2) - stride) / 2;
    return convolve({x.begin(), x.end() - 1},
                    {.weight = x.back(), .geometry = {stride, padding}, .transposed = transposed});
  };
}

Function op_named(const std::string& name) {
  using In = const Variables&;
  const auto times_four = [](Interpolation how) {
    return [how](In x) { return resize(x[0], 4 * x[0].size(2), 4 * x[0].size(3), how); };
  };
  const std::map<std::string, Function> ops{
      {"conv", convolution(1, false)},
      {"halve", convolution(2, false)},
      {"double", convolution(2, true)},
      {"quadruple", convolution(4, true)},
      {"add", [](In x) { return x[0] + x[1]; }},
      {"multiply", [](In x) { return x[0] * x[1]; }},
      {"sigmoid", [](In x) { return sigmoid(x[0]); }},
      {"softplus", [](In x) { return softplus(x[0]); }},
      {"mean", [](In x) { return mean(x[0], {2, 3}); }},
      {"max", [](In x) { return max(x[0], {2, 3}); }},
      {"concatenate", [](In x) { return concatenate(x, 1); }},
      {"bicubic", times_four(Interpolation::bicubic)},
      {"nearest", times_four(Interpolation::nearest)},
      {"rfft2", [](In x) { return rfft2(x[0]); }},
      {"l1", [](In x) { return nn::l1_loss(x[0], x[1].detach()); }},
  };
  return ops.at(name);
}

Variable operand(const std::string& sides, bool planar) {
  Shape shape;
  std::istringstream list(sides);
  for (std::string side; std::getline(list, side, ',');) shape.push_back(std::stol(side));
  const Tensor x =
      planar ? Tensor::empty(shape) : Tensor::channels_last(shape, DType::float32, Device::cpu());
  x.copy_from(Random(0).uniform(shape, -1, 1));
  return Variable::leaf(x);
}

double least_seconds(const std::string& request) {
  std::istringstream words(request);
  std::string name;
  std::string pass;
  words >> name >> pass;
  Variables operands;
  for (std::string sides; words >> sides;) operands.push_back(operand(sides, name == "rfft2"));
  const Function op = op_named(name);
  const Tensor seed = op(operands).value();

  const bool backward = pass == "backward";
  const GradMode mode(backward);
  Clock::duration least = Clock::duration::max();
  const Clock::time_point end = Clock::now() + std::chrono::milliseconds(30);
  for (int round = 0; round < 3 || Clock::now() < end; ++round) {
    Clock::time_point start = Clock::now();
    const Variable result = op(operands);
    if (backward) {
      start = Clock::now();
      result.backward(seed);
      for (const Variable& x : operands) x.take_grad();
    }
    least = std::min(least, Clock::now() - start);
  }
  return std::chrono::duration<double>(least).count();
}

}  // namespace
}  // namespace srgrad

int main() try {
  for (std::string request; std::getline(std::cin, request);)
    std::cout << srgrad::least_seconds(request) << '\n' << std::flush;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
