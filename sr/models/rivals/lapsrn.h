// LapSRN (Lai, Huang, Ahuja and Yang, 2017): a pyramid whose levels each double the features and the image,
// and add a residual to the image. The names, the lack of biases and the 4 x 4 kernel that doubles the
// features (3 x 3 in the authors' code) are those of Jiu Xu's released weights.
#pragma once

#include "sr/models/rivals/network.h"

namespace srgrad::sr::rivals {

struct Lapsrn : LumaNetwork {
  using LumaNetwork::LumaNetwork;

  static constexpr LayerOptions leaky{.leak = 0.2, .bias = false};

  struct Level {
    Layers features;
    Layer double_features;
    Layer double_image;
    Layer residual;
  };

  Layer input = conv("conv_input", 1, width, 3, leaky);
  std::vector<Level> levels = repeat(scale == 2 ? 1 : 2, [&](Index level) {
    const auto name = [&](Index i) { return fmt::format("convt_F{}.0.cov_block.{}", level + 1, 2 * i); };
    return Level{repeat(depth, [&](Index i) { return conv(name(i), width, width, 3, leaky); }),
                 conv(name(depth), width, width, 4, {.leak = leaky.leak, .bias = false, .transposed = 2}),
                 conv(fmt::format("convt_I{}", level + 1), 1, 1, 4, {.bias = false, .transposed = 2}),
                 conv(fmt::format("convt_R{}", level + 1), width, 1, 3, {.bias = false})};
  });

  FeatureMap run_luma(const FeatureMap& luma, Index factor) const override {
    FeatureMap y = luma;
    FeatureMap x = input(luma);
    for (const Level& level : levels) {
      x = level.double_features(through(level.features, x));
      y = level.residual(x, /*residual=*/level.double_image(y));
    }
    return resize_bicubically(y, factor * luma.size(2), factor * luma.size(3));  // x3 is x4, shrunk.
  }

  void start_as_identity() override {
    for (const Level& level : levels) {
      level.double_image.pass_through(1);
      level.residual.quieten();
    }
  }
};

}  // namespace srgrad::sr::rivals
