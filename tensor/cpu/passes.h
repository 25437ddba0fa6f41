// The passes of a stride-1 convolution under any scheme: gather a block of tiles, multiply, scatter.
// A block is small enough that its rows never leave the cache between the three.
#pragma once

#include <vector>

#include "tensor/cpu/point_matrices.h"
#include "tensor/cpu/tiles.h"

namespace srgrad::cpu {

void convolve(const PointMatrices& weight, Grid grid, const std::vector<Pixels>& sources,
              const std::vector<Target>& targets);

// Adds a weight's gradient to `partials`, which grows to hold a sum for each thread that needs its own.
void add_gradient(std::vector<PointMatrices>& partials, const Scheme& scheme, Grid grid,
                  const std::vector<Pixels>& sources, const Pixels& grad);

// Both of those from one gathering of the source, for a weight that fits the cache beside its gradient.
void convolve_and_add_gradient(const PointMatrices& weight, std::vector<PointMatrices>& partials, Grid grid,
                               const Pixels& source, const Target& target, const Pixels& grad);

}  // namespace srgrad::cpu
