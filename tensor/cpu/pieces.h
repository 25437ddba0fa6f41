// Rearrangements that bring large kernels and very narrow images to the cases that the schemes are fast at.
#pragma once

#include "tensor/cpu/passes.h"

namespace srgrad::cpu {

// Cuts an O x C x H x W kernel into square pieces, row by row: O x (pieces C) x taps x taps. Zeros fill up
// the last pieces. Each piece sees the input shifted, and so counts as more channels.
Tensor in_pieces(const Tensor& weight, Index taps);
Tensor from_pieces(const Tensor& pieces, const Shape& shape);

// A convolution with one output. Each piece of its kernel is an output of `pieces`, so all come from the same
// gathered tiles. A second pass shifts and sums them.
void convolve_and_sum_pieces(const PointMatrices& pieces, Grid grid, const Windows& sources,
                             const std::vector<Target>& targets);

// Windows of one channel each, as the channels of a dense image that covers `grid`.
Tensor joined(const std::vector<Pixels>& windows, Grid grid);

}  // namespace srgrad::cpu
