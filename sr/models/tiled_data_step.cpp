#include "sr/models/tiled_data_step.h"

#include <algorithm>

#include "sr/tiles/ops.h"
#include "tensor/fft.h"
#include "tensor/map.h"
#include "tensor/ops.h"

namespace srgrad::sr {
namespace {

// For each high-resolution pixel of a tile: its phases, their spectra and the kernel's.
constexpr double floats_of_a_transform = 16;
constexpr double work_of_a_transform = 1500;

Index reach_of(const Tensor& kernel, Index scale) {
  return ceil_divide(std::max(kernel.size(-2), kernel.size(-1)) / 2, scale);
}

// Whether a halo is a cheap way from a slow length of transform to a fast one.
bool is_worth_a_halo(Index length, Index reach) { return is_slow_fft_size(length) && length >= 8 * reach; }

// A part of the periodic image x, which may lie across its edges.
Tensor read_periodic(const FeatureMap& x, const Rect& rect) {
  Tensor result;
  for (Rect part{rect.top}; part.top < rect.bottom(); part.top += part.height) {
    const Index top = wrap(part.top, x.size(2));
    part.height = std::min(rect.bottom() - part.top, x.size(2) - top);
    for (part.left = rect.left; part.left < rect.right(); part.left += part.width) {
      const Index left = wrap(part.left, x.size(3));
      part.width = std::min(rect.right() - part.left, x.size(3) - left);
      Tensor piece = x.read({top, left, part.height, part.width}).value();
      if (part == rect) return piece;
      if (!result.defined()) result = piece.empty_like({x.size(0), x.size(1), rect.height, rect.width});
      part.within(rect).of(result).copy_from(piece);
    }
  }
  return result;
}

}  // namespace

TiledDataStep::TiledDataStep(FeatureMap low, Tensor kernel, Index scale, std::optional<UnknownBorder> border)
    : low_(std::move(low)),
      kernel_(std::move(kernel)),
      scale_(scale),
      reach_(reach_of(kernel_, scale)),
      border_(std::move(border)) {
  const std::shared_ptr<Tiler> tiler = low_.tiler();
  if (tiler == nullptr || !tiler->is_rehearsal())
    gram_ = gram_spectrum(kernel_, scale_, low_.size(2), low_.size(3));
  if (tiler == nullptr) return;
  const Index plane = low_.size(0) * (low_.size(2) + 2) * (low_.size(3) + 2) * Index{sizeof(float)};
  const Index strips = border_ ? low_.size(0) * border_->strip_pixels() * Index{sizeof(float)} : 0;
  tiler->need_resident(plane / 2 + 5 * strips);                 // The spectra of A A', and the margins.
  tiler->need_transient(plane + std::max(plane, 10 * strips));  // r, and its spectrum or the border's solver.
}

// DataStep transforms all s * s phases at the image's own size, and this only one plane.
bool TiledDataStep::avoids_slow_transforms(const Shape& low, const Tensor& kernel, Index scale) {
  const Index reach = reach_of(kernel, scale);
  return scale > 1 && (is_worth_a_halo(low[2], reach) || is_worth_a_halo(low[3], reach));
}

FeatureMap TiledDataStep::operator()(const FeatureMap& x, const Variable& alpha) {
  const auto subtract = [](const Variables& in) { return in[0] - in[1]; };
  const FeatureMap residual = keep(pointwise({low_, degrade(x)}, x.size(1), subtract));
  FeatureMaps u;
  for (Index channel = 0; channel < x.size(1); ++channel)
    u.push_back(solve(residual, channel, alpha.value()));
  FeatureMap z = keep(x + adjoint(u));
  if (z.tiler() != nullptr) degradation_.reset();  // The prior's tiles need the room.
  return z;
}

// A tile that spans an axis needs no halo on it. Other tiles share one size of window if they can.
Rect TiledDataStep::window_for(const Rect& tile) {
  const auto wraps = [&](Index length, int axis) {
    return length == low_.size(axis) && !is_worth_a_halo(length, reach_);
  };
  const auto side = [&](Index length, int axis, Index last) {
    if (wraps(length, axis)) return length;
    const Index least = length + 2 * reach_;
    return degradation_ && last >= least ? last : fast_fft_size(least, 4);
  };
  const Rect size{0, 0, side(tile.height, 2, window_.height), side(tile.width, 3, window_.width)};
  if (!degradation_ || size != window_) degradation_.emplace(kernel_, scale_, size.height, size.width);
  window_ = size;
  return {wraps(tile.height, 2) ? 0 : tile.top - reach_, wraps(tile.width, 3) ? 0 : tile.left - reach_,
          size.height, size.width};
}

FeatureMap TiledDataStep::degrade(const FeatureMap& x) {
  const auto phases = static_cast<double>(scale_ * scale_);
  const Footprint footprint{phases * (floats_of_a_transform + x.footprint().floats), reach_ + 2,
                            phases * work_of_a_transform};
  return FeatureMap::source(x.tiler(), low_.shape(), footprint, [this, x](const Rect& tile) {
    const Rect window = window_for(tile);
    return Variable(tile.within(window).of(degradation_->apply(read_periodic(x, window.zoomed(scale_)))));
  });
}

// u = (A A' + alpha)^-1 r
FeatureMap TiledDataStep::solve(const FeatureMap& residual, Index channel, const Tensor& alpha) {
  const Index height = low_.size(2);
  const Index width = low_.size(3);
  const std::shared_ptr<Tiler> tiler = residual.tiler();
  const FeatureMap colour = pointwise(
      {residual}, 1, [channel](const Variables& in) { return slice(in[0], 1, channel, channel + 1); });
  Tensor plane = colour.whole().value();
  if (plane.defined()) {  // It is not, in a rehearsal.
    if (border_) border_->complete(plane, channel, alpha);
    Tensor spectrum = rfft2(plane);
    plane = {};
    const auto area = static_cast<double>(height * width);
    map_into<functor::Divide>(spectrum, spectrum, map<functor::MultiplyAdd>(gram_, area, alpha * area));
    plane = irfft2_unscaled(std::move(spectrum), width);
  }
  const Footprint footprint{.floats = 1, .work = work_of_a_transform};
  return keep(FeatureMap::source(tiler, colour.shape(), footprint,
                                 [&plane](const Rect& tile) { return Variable(tile.of(plane)); }));
}

FeatureMap TiledDataStep::adjoint(const FeatureMaps& channels) {
  const Shape shape{low_.size(0), low_.size(1), scale_ * low_.size(2), scale_ * low_.size(3)};
  const Footprint footprint{floats_of_a_transform + 3, scale_ * (reach_ + 3), work_of_a_transform};
  return FeatureMap::source(low_.tiler(), shape, footprint, [this, channels](const Rect& tile) {
    const Rect window = window_for(tile.coarser(scale_));
    Tensors u;
    for (const FeatureMap& channel : channels) u.push_back(read_periodic(channel, window));
    return Variable(tile.within(window.zoomed(scale_)).of(degradation_->adjoint(concatenate(u, 1))));
  });
}

}  // namespace srgrad::sr
