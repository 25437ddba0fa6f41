// A convolution as matrix products. The output is cut into tiles, and for each of a scheme's points
//
//   sums[point][tile, o] = sum over c of gathered[point][tile, c] * weights[point][c, o].
//
// A scheme says how pixels become such rows, and how rows of sums become pixels.
#pragma once

#include "tensor/cpu/images.h"

namespace srgrad::cpu {

// `count` tiles side by side in image n. The first one's top left pixel is (y, x).
struct Run {
  Index n;
  Index y;
  Index x;
  Index count;
};

// Element c of a tile's row for a point lies at data[point * point_stride + tile * pitch + c].
// Rows are read and written in whole vectors, so a ragged window spills into what follows it.
struct Rows {
  float* data;
  Index pitch;
  Index point_stride;

  float* at(Index point) const { return data + point * point_stride; }
  Rows from(Index tile, Index channel) const { return {data + tile * pitch + channel, pitch, point_stride}; }
};

struct Scheme {
  static constexpr Index max_taps = 5;

  Index taps;  // The side of the kernel.
  Index tile_height;
  Index tile_width;
  Index points;  // The products for a tile.

  void (*gather)(const Pixels& source, Run run, Rows rows);
  void (*scatter)(const Target& target, Run run, Rows sums);
  void (*gather_gradient)(const Pixels& grad, Run run, Rows rows);  // The adjoint of scatter.

  // From a vector for each tap to one for each point, and the adjoint. The strides part those vectors.
  void (*transform_weight)(float* points, Index point_stride, const float* taps, Index tap_stride);
  void (*restore_gradient)(float* taps, Index tap_stride, const float* points, Index point_stride);
};

// One point, and tiles of one pixel: an ordinary matrix product.
const Scheme& pointwise_scheme();

// For 2, 3 or 5 taps a side: 36 products for a tile of 5, 4 or 2 pixels a side, in place of 100, 144 or 100.
const Scheme& winograd_scheme(Index taps);

// For 3 taps: 48 products for a tile of 6 x 4 pixels. That is a ninth fewer, with twice the rounding error.
const Scheme& tall_winograd_scheme();

}  // namespace srgrad::cpu
