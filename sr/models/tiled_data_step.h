// The data step for photos: of any size, with an unknown border or a periodic one, and without gradients.
#pragma once

#include <optional>

#include "sr/degrade/degradation.h"
#include "sr/models/border.h"
#include "sr/tiles/feature_map.h"

namespace srgrad::sr {

// A and A' reach only as far as the kernel does, so they work on tiles. (A A' + alpha)^-1 reaches across the
// whole image, but on the low-resolution grid, and it takes one colour at a time.
class TiledDataStep {
 public:
  // With a border, `low` includes its margins. The kernel has the image's type and device.
  TiledDataStep(FeatureMap low, Tensor kernel, Index scale, std::optional<UnknownBorder> border);
  FeatureMap operator()(const FeatureMap& x, const Variable& alpha);

  // Whether it is faster than DataStep even on an image that is in one piece.
  static bool avoids_slow_transforms(const Shape& low, const Tensor& kernel, Index scale);

 private:
  FeatureMap degrade(const FeatureMap& x);
  FeatureMap solve(const FeatureMap& residual, Index channel, const Tensor& alpha);
  FeatureMap adjoint(const FeatureMaps& channels);

  // Where the periodic A is right for all of `tile`. It readies degradation_ for that size.
  Rect window_for(const Rect& tile);

  FeatureMap low_;
  Tensor kernel_;
  Index scale_;
  Index reach_;  // The kernel's, in low-resolution pixels.
  std::optional<UnknownBorder> border_;
  Tensor gram_;
  std::optional<Degradation> degradation_;
  Rect window_;
};

}  // namespace srgrad::sr
