#include "nn/matrix_batches.h"

#include <algorithm>

#include "tensor/map.h"
#include "tensor/ops.h"

namespace srgrad::nn {
namespace {

// Outputs x inputs x taps. Empty for a parameter that is no matrix.
Shape matrix_shape(const Parameter& parameter) {
  if (!is_matrix(parameter)) return {};
  const Tensor weight = parameter.variable->value().transpose(0, parameter.output_axis.value_or(0));
  return {weight.size(0), weight.size(1), weight.count() / weight.size(0) / weight.size(1)};
}

}  // namespace

bool is_matrix(const Parameter& parameter) {
  const Variable& weight = *parameter.variable;
  return parameter.output_axis && weight.rank() >= 2 && std::min(weight.size(0), weight.size(1)) >= 16;
}

// Checkpoints hold the optimiser's state in this order.
Parameters sorted_by_shape(Parameters parameters) {
  const auto key = [](const Parameter& parameter) {
    const Shape shape = matrix_shape(parameter);
    return shape.empty() ? shape : Shape{shape[0], shape[1] * shape[2]};
  };
  std::stable_sort(parameters.begin(), parameters.end(),
                   [&](const Parameter& a, const Parameter& b) { return key(a) < key(b); });
  return parameters;
}

Tensors matrix_batches(const FlatParameters& flat, const Tensor& buffer) {
  const Parameters& parameters = flat.parameters();
  Tensors batches;
  for (size_t first = 0, end = 0; first < parameters.size(); first = end) {
    const Shape shape = matrix_shape(parameters[first]);
    while (end < parameters.size() && matrix_shape(parameters[end]) == shape) ++end;
    if (shape.empty()) continue;
    const auto count = static_cast<Index>(end - first);
    const Tensor padded = buffer.slice(0, flat.offset(first), flat.offset(end)).reshape({count, -1});
    batches.push_back(
        padded.slice(1, 0, element_count(shape)).reshape({count, shape[0], shape[1], shape[2]}));
  }
  return batches;
}

Tensor matrix_norms(const Tensor& matrices) { return map<functor::Sqrt>(dot(matrices, matrices, {1, 2})); }

Tensor scaled_identity(Index size, double value, const Tensor& like) {
  const Tensor entries = Tensor::zeros({size * size}, like.dtype(), like.device());
  entries.slice(0, 0, size * size, size + 1).fill(value);
  return entries.reshape({size, size});
}

}  // namespace srgrad::nn
