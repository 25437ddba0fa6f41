// A weight or its gradient as a scheme sees it: a packed inputs x outputs matrix for each point.
#pragma once

#include "tensor/cpu/gemm.h"
#include "tensor/cpu/scheme.h"

namespace srgrad::cpu {

class PointMatrices {
 public:
  PointMatrices(const Scheme& scheme, Index inputs, Index outputs);  // Uninitialised.
  PointMatrices(const Scheme& scheme, const Tensor& weight);         // From O x I x taps x taps.

  Tensor restored() const;  // For a gradient: the adjoint of the line above.

  const Scheme& scheme() const { return *scheme_; }
  Index inputs() const { return inputs_; }
  Index outputs() const { return outputs_; }
  const Tensor& values() const { return values_; }
  Panels operator[](Index point) const { return {data_ + point * point_stride_, width_, inputs_ * width_}; }

 private:
  const Scheme* scheme_;
  Index inputs_;
  Index outputs_;
  Index width_;  // Of a panel. A lone one is no wider than it must be.
  Index point_stride_;
  Tensor values_;
  float* data_;
};

}  // namespace srgrad::cpu
