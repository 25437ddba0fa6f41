#include "sr/models/border.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "sr/degrade/degradation.h"
#include "tensor/fft.h"
#include "tensor/map.h"
#include "tensor/ops.h"

namespace srgrad::sr {
namespace {

using Axis = UnknownBorder::Axis;

// How far the taps that matter lie from the middle of an s x s block, in high-resolution pixels.
double kernel_radius(const Tensor& kernel, int axis, Index scale) {
  const Tensor taps = map<functor::Abs>(kernel).transpose(axis, -1).reshape({-1, kernel.size(axis)});
  const std::vector<float> profile = sum(taps, {0}).to_vector<float>();
  const double negligible = 1e-3 * std::ranges::max(profile);
  const Index origin = std::ssize(profile) / 2;
  double radius = 0;
  for (Index tap = 0; tap < std::ssize(profile); ++tap) {
    const double distance = static_cast<double>(2 * (origin - tap) - (scale - 1)) / 2;
    if (profile[tap] > negligible) radius = std::max(radius, std::abs(distance));
  }
  return radius;
}

// No pixel of x is seen from both edges, and the prior can halve the padded x three times.
Axis make_axis(Index size, double radius, Index scale) {
  const auto reach = static_cast<Index>(std::ceil(radius / static_cast<double>(scale)));
  const Index padded = fast_fft_size(size + 2 * reach, 8 / std::gcd(scale, 8));
  const Index strip = fast_fft_size(padded - size + 32 + 12 * reach, 4);  // Pixels further in add little.
  return {size, (padded - size) / 2, padded, std::min(padded, strip)};
}

// d, for the r of one strip. `spectrum` is that of B. The iterations end once a step takes less than `enough`
// off z's squared error. They fade out, as a sudden stop would let a rounding error decide on a whole step.
Tensor solve_margin(const Tensor& residual, const Tensor& unknown, const Tensor& spectrum, double enough) {
  constexpr int most_iterations = 20;
  constexpr double tiny = 1e-30;  // A plane that is solved already would divide 0 by 0.
  const auto area = static_cast<double>(unknown.count());
  const Tensor forwards = spectrum / area;
  const Tensor inverse = 1 / area / spectrum;
  const auto filter = [&](const Tensor& x, const Tensor& response) {
    return irfft2_unscaled(rfft2(x) * response, x.size(3)) * unknown;
  };
  Tensor change = Tensor::zeros(residual.shape(), residual.dtype(), residual.device());
  Tensor gradient = filter(residual, inverse);
  Tensor direction = filter(gradient, forwards);
  Tensor slope = dot(gradient, direction, {2, 3});
  double weight = 1;
  for (int i = 0; i < most_iterations; ++i) {
    const Tensor image = filter(direction, inverse);
    const Tensor step = slope / (dot(direction, image, {2, 3}) + tiny);
    map_into<functor::MultiplyAdd>(change, direction, step * -weight, change);
    weight = std::min(weight, max(step * slope).item() / enough - 1);
    if (weight <= 0) break;
    map_into<functor::MultiplyAdd>(gradient, image, -step, gradient);
    const Tensor descent = filter(gradient, forwards);
    const Tensor previous = std::exchange(slope, dot(gradient, descent, {2, 3}));
    map_into<functor::MultiplyAdd>(direction, direction, slope / (previous + tiny), descent);
  }
  return change;
}

bool has_factor_above(Index limit, Index size) {
  for (Index factor = 2; factor <= limit; ++factor) {
    while (size > 1 && size % factor == 0) size /= factor;
  }
  return size > 1;
}

}  // namespace

Index fast_fft_size(Index least, Index multiple) {
  Index size = round_up(least, multiple);
  while (has_factor_above(7, size)) size += multiple;
  return size;
}

bool is_slow_fft_size(Index size) { return size >= 64 && has_factor_above(31, size); }

// The sum of each phase's squared spectrum. Where a phase's origin lies makes no difference to that.
Tensor gram_spectrum(const Tensor& kernel, Index scale, Index height, Index width) {
  const Index images = kernel.rank() == 4 ? kernel.size(0) : 1;
  Tensor gram = Tensor::zeros({images, 1, height, width / 2 + 1}, kernel.dtype(), kernel.device());
  for (Index row = 0; row < std::min(scale, kernel.size(-2)); ++row) {
    for (Index column = 0; column < std::min(scale, kernel.size(-1)); ++column) {
      const Tensor phase =
          kernel.slice(-2, row, kernel.size(-2), scale).slice(-1, column, kernel.size(-1), scale);
      const Tensor spectrum = rfft2(kernel_as_offsets(phase.contiguous(), height, width));
      for (const Tensor& part : {spectrum.real(), spectrum.imag()})
        map_into<functor::MultiplyAdd>(gram, part, part, gram);
    }
  }
  return gram;
}

UnknownBorder::UnknownBorder(Index height, Index width, const Tensor& kernel, Index scale)
    : rows_(make_axis(height, kernel_radius(kernel, -2, scale), scale)),
      columns_(make_axis(width, kernel_radius(kernel, -1, scale), scale)),
      kernel_(kernel),
      scale_(scale) {
  // Strips that would hold more than the whole image give way to it.
  if (strip_pixels() >= rows_.padded * columns_.padded) {
    rows_.strip = rows_.padded;
    columns_.strip = 0;
  }
}

Margins UnknownBorder::margins() const {
  const auto after = [](const Axis& axis) { return axis.padded - axis.size - axis.before; };
  return {columns_.before, after(columns_), rows_.before, after(rows_)};
}

Tensor UnknownBorder::Strip::cut_from(const Tensor& residual) const {
  const Index end = residual.size(axis);
  return concatenate({residual.slice(axis, 0, head), residual.slice(axis, end - tail, end)}, axis);
}

void UnknownBorder::Strip::add_to(const Tensor& residual, const Tensor& values) const {
  const auto add = [&](Index to, Index from, Index count) {
    const Tensor part = residual.slice(axis, to, to + count);
    map_into<functor::Add>(part, part, values.slice(axis, from, from + count));
  };
  add(0, 0, head);
  add(residual.size(axis) - tail, head, tail);
}

// The strip of rows solves for all of the margin that it holds. That of columns then takes those rows as
// known.
UnknownBorder::Strip UnknownBorder::make_strip(int axis, const Tensor& residual) const {
  const Axis& across = axis == 2 ? rows_ : columns_;
  const Axis& along = axis == 2 ? columns_ : rows_;
  const Index inside = across.strip - (across.padded - across.size);
  const Index head = across.before + inside / 2;

  // Where its two ends are joined, a strip fades to zero.
  std::vector<double> window(across.strip, 1);
  std::vector<double> known(across.strip, 0);
  for (Index i = across.before; i < across.before + inside; ++i) {
    const double from_join = std::abs(static_cast<double>(i - head) + 0.5) / static_cast<double>(inside);
    if (inside < across.size) window[i] = (1 - std::cos(std::numbers::pi * std::min(1.0, 3 * from_join))) / 2;
    known[i] = 1;
  }
  std::vector<double> known_along(along.padded, axis == 2 ? 0 : 1);
  std::fill_n(known_along.begin() + along.before, along.size, 1);

  const auto line = [&](const std::vector<double>& values, int direction) {
    const Tensor column = Tensor::from(values, {1, 1, std::ssize(values), 1}).to(residual.dtype());
    return column.to(residual.device()).transpose(2, direction);
  };
  const Tensor unknown = (1 - line(known, axis) * line(known_along, 5 - axis)).contiguous();
  const Tensor gram = gram_spectrum(kernel_, scale_, unknown.size(2), unknown.size(3));
  return {axis, head, across.strip - head, line(window, axis), unknown, gram, {}};
}

void UnknownBorder::complete(const Tensor& residual, Index channel, const Tensor& alpha) {
  if (strips_.empty()) {
    strips_.push_back(make_strip(2, residual));
    if (columns_.strip > 0) strips_.push_back(make_strip(3, residual));
  }
  for (Strip& strip : strips_) {
    Tensor& change = strip.changes[channel];
    if (!change.defined())
      change = -(strip.cut_from(residual) * strip.unknown);  // At first, x is taken at its word.
    strip.add_to(residual, change);
  }
  for (Strip& strip : strips_) {
    const double enough = 1e-3 * static_cast<double>(scale_ * strip.unknown.size(5 - strip.axis));
    const Tensor faded = strip.cut_from(residual) * strip.window;
    const Tensor change = solve_margin(faded, strip.unknown, strip.gram + alpha, enough) * strip.window;
    strip.add_to(residual, change);
    strip.changes[channel] = strip.changes[channel] + change;
  }
}

}  // namespace srgrad::sr
