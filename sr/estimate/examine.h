// What is wrong with an image, and what to do about it.
#pragma once

#include <string>

#include "sr/estimate/blur.h"
#include "sr/estimate/compression.h"

namespace srgrad::sr {

// Levels are in [0, 1] units of the white level.
struct Findings {
  Index scale = 1;
  double noise = 0;
  std::optional<Compression> compression;
  std::optional<Blur> blur;

  // The noise level for USRNet: the noise itself, and enough more to remove JPEG's blocks and ripples.
  double noise_to_remove() const;
  std::string describe_noise(double level_used) const;  // In 8-bit steps.

  // The best guess at the blur. Nothing stands for a bicubic resize.
  std::optional<Gaussian> likely_blur() const;

  // The same, where nobody said that there is a blur. Undoing one that is not there does far more harm than
  // leaving one that is, so this takes strong evidence and errs on the narrow side.
  std::optional<Gaussian> evident_blur() const;

  // The noise level to go with that. A soft photo has mostly been resized or denoised, which leaves faults
  // that are not white and so go unmeasured. Sharpening would bring them out.
  double cautious_noise() const;

  // Whether it is close enough to a bicubic resize for MSRAFFN or, at scale 1, best left as it is.
  bool is_clean_and_sharp() const;

  // Whether it could be sharper than a bicubic resize leaves it, though that is not evident.
  bool may_be_aliased() const;

  // How far to go from bicubic's output to the model's. Where either might be the better, a mixture beats
  // both.
  double strength() const;
};

// For an image that is to be enlarged `scale` times. `white` is its white_level().
Findings examine(const ImageView& image, double white, Index scale);

}  // namespace srgrad::sr
