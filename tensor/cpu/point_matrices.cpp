#include "tensor/cpu/point_matrices.h"

#include <algorithm>

#include "tensor/cpu/parallel.h"

namespace srgrad::cpu {

PointMatrices::PointMatrices(const Scheme& scheme, Index inputs, Index outputs)
    : scheme_(&scheme),
      inputs_(inputs),
      outputs_(outputs),
      width_(std::min(panel_width, round_up(outputs, lanes))),
      point_stride_(spread_stride(inputs * round_up(outputs, width_))),
      values_(Tensor::empty({scheme.points, point_stride_})),
      data_(values_.data<float>()) {}

PointMatrices::PointMatrices(const Scheme& scheme, const Tensor& weight)
    : PointMatrices(scheme, weight.size(1), weight.size(0)) {
  const float* data = weight.data<float>();
  const Shape& strides = weight.strides();
  const Index taps = scheme.taps;
  parallel_for(ceil_divide(outputs_, width_) * inputs_, scheme.points * width_, [&](Index row) {
    const Index first = row / inputs_ * width_;
    const Index kept = std::min(width_, outputs_ - first);
    const float* from = data + first * strides[0] + row % inputs_ * strides[1];
    float staged[Scheme::max_taps * Scheme::max_taps][panel_width];
    for (Index i = 0; i < taps; ++i) {
      for (Index j = 0; j < taps; ++j) {
        for (Index o = 0; o < width_; ++o) {
          staged[i * taps + j][o] = o < kept ? from[o * strides[0] + i * strides[2] + j * strides[3]] : 0;
        }
      }
    }
    for (Index o = 0; o < width_; o += lanes) {
      scheme.transform_weight(data_ + row * width_ + o, point_stride_, &staged[0][o], panel_width);
    }
  });
}

Tensor PointMatrices::restored() const {
  const Index panels = ceil_divide(outputs_, width_);
  const Index pitch = panels * width_;
  const Index taps = scheme_->taps;
  const Tensor weight = Tensor::empty({inputs_, taps, taps, pitch});
  auto* data = weight.data<float>();
  parallel_for(panels * inputs_, scheme_->points * width_, [&](Index row) {
    float* to = data + row % inputs_ * taps * taps * pitch + row / inputs_ * width_;
    for (Index o = 0; o < width_; o += lanes) {
      scheme_->restore_gradient(to + o, pitch, data_ + row * width_ + o, point_stride_);
    }
  });
  return weight.slice(3, 0, outputs_).permute({3, 0, 1, 2});
}

}  // namespace srgrad::cpu
