// Layers and ops for feature maps. Each states its reach, and leaves the arithmetic to its namesake.
#pragma once

#include "autograd/ops.h"
#include "nn/layers.h"
#include "sr/tiles/feature_map.h"

namespace srgrad::sr {

// A convolution's output shape, reach and work.
LocalOp local_op_of(const Convolution& layer, const Shape& input);

// FeatureMap::local, for a layer that takes a residual, which may be undefined.
using LayerFunction = std::function<Variable(const Variables& inputs, const Variable& residual)>;
FeatureMap apply_layer(FeatureMaps inputs, const FeatureMap& residual, const LocalOp& op,
                       LayerFunction layer);

// In tiles, its padding must keep the size, apart from the stride.
struct Conv2d : nn::Conv2d {
  using nn::Conv2d::Conv2d;
  FeatureMap operator()(FeatureMaps inputs, const FeatureMap& residual = {}) const;
  FeatureMap operator()(const FeatureMap& x, const FeatureMap& residual = {}) const;
};

struct ResBlock : nn::ResBlock {
  using nn::ResBlock::ResBlock;
  FeatureMap operator()(const FeatureMap& x) const;
};

// In tiles, it takes one pass over x to pool the whole image, and the gate then serves every tile.
struct ChannelAttention : nn::ChannelAttention {
  using nn::ChannelAttention::ChannelAttention;
  FeatureMap operator()(const FeatureMap& x) const;
};

// function(inputs), for one that takes each pixel on its own and gives `channels` channels.
FeatureMap pointwise(const FeatureMaps& inputs, Index channels, Function function);

FeatureMap operator+(const FeatureMap& a, const FeatureMap& b);
FeatureMap times(const FeatureMap& x, double factor);
FeatureMap enlarge(const FeatureMap& x, Index scale, Interpolation interpolation);

// x with its pixels rearranged: `read` gives any part of the result from one part of x, of the same area.
FeatureMap view(const FeatureMap& x, const Shape& shape, FeatureMap::Reader read);
FeatureMap crop(const FeatureMap& x, const Rect& rect);

// One axis of a resampling: output i of `size` is the sum over taps_of(i).
struct AxisMap {
  Index size;
  std::function<std::vector<Resampling::Tap>(Index)> taps_of;
  double step = 1;   // The distance in the input from one output to the next.
  Index spread = 0;  // How far taps lie to either side, in input pixels.
};
FeatureMap resample(const FeatureMap& x, const AxisMap& rows, const AxisMap& columns);

FeatureMap pad_with_edges(const FeatureMap& x, const Margins& margins);

// MATLAB's bicubic resize, to any size: antialiased when it shrinks, and with a mirrored border.
FeatureMap resize_bicubically(const FeatureMap& x, Index height, Index width);

}  // namespace srgrad::sr
