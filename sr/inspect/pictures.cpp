#include "sr/inspect/pictures.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "autograd/ops.h"
#include "sr/degrade/degradation.h"
#include "tensor/map.h"
#include "tensor/ops.h"

namespace srgrad::sr {
namespace {

constexpr double tiny = 1e-30;  // Keeps a blank picture from dividing 0 by 0.

Tensor positive_part(const Tensor& x) { return map<functor::Clamp>(x, 0.0, 1.0); }

}  // namespace

Tensor draw_kernel(const Tensor& kernel) {
  const Tensor taps = (kernel / max(kernel)).reshape({1, 1, kernel.size(0), kernel.size(1)});
  const auto shade = [](const Tensor& x) {
    return map<functor::Sqrt>(positive_part(x));
  };  // So the tails show.
  const Tensor white = shade(taps);
  return concatenate(Tensors{white + shade(-taps), white, white}, 1);
}

Tensor draw_spectrum(const Tensor& kernel) {
  constexpr Index side = 192;
  const Variable gains = sqrt(squared_magnitude(fft2(Variable(kernel_as_offsets(kernel, side, side)))));
  return draw_logarithm(roll(roll(gains, 2, side / 2), 3, side / 2).value());
}

Tensor draw_logarithm(const Tensor& magnitudes) {
  constexpr double faintest = 1e-4;
  const Tensor shares = map<functor::Clamp>(magnitudes / (max(magnitudes) + tiny), faintest, 1.0);
  return 1 - map<functor::Log>(shares) / std::log(faintest);
}

Tensor draw_signed(const Tensor& values) {
  const Tensor red = positive_part(values);
  const Tensor blue = positive_part(-values);
  return 1 - concatenate(Tensors{0.3 * red + 0.9 * blue, 0.9 * red + 0.6 * blue, red + 0.2 * blue}, 1);
}

Tensor draw_features(const Tensor& features) {
  const Tensor centred = features.to(DType::float32) - mean(features, {2, 3});
  const std::vector<double> variances = mean(centred * centred, {2, 3}).to_vector<double>();
  std::vector<Index> order(variances.size());
  std::ranges::iota(order, 0);
  std::ranges::stable_sort(order, std::greater(), [&](Index channel) { return variances[channel]; });
  const auto picture = [&](size_t rank) {
    const Index channel = order[rank % order.size()];
    constexpr double rounding = 1e-4;  // A flat channel stays grey.
    return positive_part(
        centred.slice(1, channel, channel + 1) / (5 * std::sqrt(variances[channel]) + rounding) + 0.5);
  };
  const auto row = [&](size_t first) { return concatenate(Tensors{picture(first), picture(first + 1)}, 3); };
  return concatenate(Tensors{row(0), row(2)}, 2);
}

}  // namespace srgrad::sr
