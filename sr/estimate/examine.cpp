#include "sr/estimate/examine.h"

#include <algorithm>
#include <cmath>

#include "sr/estimate/noise.h"
#include "tensor/profile.h"

namespace srgrad::sr {
namespace {

constexpr double step = 1.0 / 255;
constexpr double like_bicubic = 0.35;  // The Gaussian that is most like a bicubic resize, in input pixels.

}  // namespace

// JPEG's errors are not white, and a denoiser has to be told more than their level to remove them. At scale 1
// the detail that goes with them costs more than that gains.
double Findings::noise_to_remove() const {
  return std::hypot(noise, compression ? (scale == 1 ? 0.8 : 1.6) * compression->error : 0);
}

double Findings::cautious_noise() const {
  const std::optional<Gaussian> gaussian = evident_blur();
  const bool sharpens = gaussian && gaussian->along > like_bicubic * static_cast<double>(scale);
  return std::max(noise_to_remove(), sharpens ? 2.5 * step : 0);
}

std::string Findings::describe_noise(double level_used) const {
  std::string text = fmt::format("noise {:.1f}", noise / step);
  if (compression) text += fmt::format(", JPEG of quality {}", compression->quality());
  return level_used > noise + 0.1 * step ? fmt::format("{}; treated as noise {:.1f}", text, level_used / step)
                                         : text;
}

std::optional<Gaussian> Findings::likely_blur() const {
  if (!blur || blur->sharp_chance > 0.8) return std::nullopt;
  return blur->gaussian;
}

std::optional<Gaussian> Findings::evident_blur() const {
  if (!blur) return std::nullopt;
  // An image that is sharper than a bicubic resize leaves it is aliased,
  // and must not be sharpened as one.
  const auto stretch = static_cast<double>(scale);
  Gaussian gaussian = blur->gaussian;
  if (gaussian.along < 0.9 * like_bicubic * stretch && scale > 1 && blur->sharp_chance < 0.2) return gaussian;
  // The smaller the scale, the more a photo's own softness passes for blur.
  if (gaussian.along < std::max(1.3 * like_bicubic * stretch, 0.8) || blur->sharp_chance > 0.025 * stretch)
    return std::nullopt;
  for (double* deviation : {&gaussian.along, &gaussian.across})
    *deviation = std::round(90 * *deviation) / 100;
  return gaussian;
}

bool Findings::is_clean_and_sharp() const {
  if (evident_blur() || noise > (scale == 1 ? 3 : 1.5) * step) return false;
  if (!compression) return true;
  if (scale == 1) return compression->quality() >= 85;
  return compression->quality() >= 92 && compression->detail > 0.65;
}

bool Findings::may_be_aliased() const {
  const std::optional<Gaussian> gaussian = likely_blur();
  return scale > 1 && gaussian && gaussian->along < 1.1 * like_bicubic * static_cast<double>(scale);
}

double Findings::strength() const {
  // MSRAFFN would sharpen an aliased image too much, and can then do worse than bicubic.
  if (is_clean_and_sharp()) return may_be_aliased() ? 0.7 : 1;
  // JPEG keeps least of a smooth picture, and there a model has least to gain.
  if (compression && compression->error > noise) return scale == 1 ? 0.6 : 0.5 + 0.5 * compression->detail;
  if (scale > 1 || evident_blur()) return 1;
  // At scale 1 the model's own errors, of a step or two, weigh against slight noise.
  return noise * noise / (noise * noise + 4 * step * step);
}

Findings examine(const ImageView& image, double white, Index scale) {
  const Timed timed = Timed::op(Device::cpu(), "examine image");
  const Survey survey(image, white);
  const Noise noise = estimate_noise(survey);
  const std::optional<Compression> compression = detect_compression(survey);
  return {scale, noise.level, compression,
          estimate_blur(survey, scale, noise.in_luma, compression ? compression->coarseness : 0)};
}

}  // namespace srgrad::sr
