#include <algorithm>
#include <cmath>

#include "nn/matrix_batches.h"
#include "nn/optimizer.h"
#include "tensor/map.h"
#include "tensor/ops.h"

namespace srgrad::nn {
namespace {

constexpr double variance_share = 0.02;  // The newest gradient's, in the running means.
constexpr double turning_share = 0.1;
constexpr double tiny = 1e-30;

}  // namespace

Soap::Soap(Parameters parameters, const SoapOptions& options)
    : Adam(sorted_by_shape(std::move(parameters)), options.adam),
      weight_decay_(checked_decay("a weight decay", options.weight_decay)) {
  for (size_t i = 0; i < flat().parameters().size(); ++i) {
    if (is_matrix(flat().parameters()[i])) set_rate(i, options.rate);
  }
  for (const Tensor& batch : matrix_batches(flat(), flat().values())) {
    std::vector<Frame>& frames = frames_.emplace_back();
    for (int axis = 1; axis <= 3; ++axis) {
      const Index size = batch.size(axis);
      if (size == 1) continue;
      const std::string name = fmt::format("{}.{}", frames_.size() - 1, axis);
      frames.push_back({.basis = add_state("basis." + name, {batch.size(0), size, size}),
                        .variances = add_state("variances." + name, {batch.size(0), size, 1})});
      frames.back().basis.copy_from(scaled_identity(size, 1, batch));
    }
  }
}

// With C the gradient's covariance in the basis and v its diagonal, turning rows a and b by the angle
// C_ab / (v_a - v_b) would make C_ab zero. All pairs turn at once by a share of that, and less where the
// variances are close, as mixing those does no harm. So nothing but products is needed, on any device.
void Soap::Frame::follow(const Tensor& rotated, const Tensor& proceed) const {
  map_into<functor::Lerp>(variances, variances, dot(rotated, rotated, {2}), proceed * variance_share);
  const Tensor both = variances + variances.transpose() + tiny;
  const Tensor angles = matmul(rotated, rotated.transpose()) / both *
                        ((variances - variances.transpose()) / both) * turning_share;
  const Tensor turned = basis + matmul(angles / map<functor::Maximum>(matrix_norms(angles), 1.0), basis);
  // A Newton-Schulz step makes the rows orthonormal again.
  const Tensor mended = 1.5 * turned - 0.5 * matmul(matmul(turned, turned.transpose()), turned);
  map_into<functor::Lerp>(basis, basis, mended, proceed);
}

void Soap::make_direction(const Tensor& gradient, const Tensor& proceed) {
  const Tensors batches = matrix_batches(flat(), gradient);
  const Tensors weights = matrix_batches(flat(), flat().values());

  // Each product works on the first axis, which then moves to the end.
  std::vector<Tensors> rotated(batches.size());
  for (size_t i = 0; i < batches.size(); ++i) {
    Tensor x = batches[i];
    for (const Frame& frame : frames_[i]) {
      rotated[i].push_back(matmul(frame.basis, x.reshape({x.size(0), frame.basis.size(1), -1})));
      x = rotated[i].back().transpose();
    }
    batches[i].copy_from(x.reshape(batches[i].shape()));
  }

  Adam::make_direction(gradient, proceed);

  for (size_t i = 0; i < batches.size(); ++i) {
    Tensor x = batches[i];
    for (size_t axis = 0; axis < frames_[i].size(); ++axis) {
      const Frame& frame = frames_[i][axis];
      x = matmul(x.reshape({x.size(0), frame.basis.size(1), -1}).transpose(), frame.basis);
      frame.follow(rotated[i][axis], proceed);
    }
    const Shape& shape = batches[i].shape();
    const double length = 0.9 * std::sqrt(std::min(shape[1], shape[2] * shape[3]));  // As of Muon's steps.
    x = x * (length / (matrix_norms(x) + tiny));
    map_into<functor::MultiplyAdd>(batches[i], weights[i], weight_decay_, x.reshape(shape));
  }
}

}  // namespace srgrad::nn
