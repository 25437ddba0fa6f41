#include "nn/losses.h"

#include "autograd/ops.h"

namespace srgrad::nn {
namespace {

// Broadcasting here would hide a mistake.
Variable error(std::string_view op, const Variable& output, const Variable& target) {
  SRGRAD_REQUIRE(output.shape() == target.shape(), "{}: expected a target of shape {}, got {}", op,
                 to_string(output.shape()), to_string(target.shape()));
  return output - target;
}

}  // namespace

Variable l1_loss(const Variable& output, const Variable& target) {
  return mean(abs(error("l1_loss", output, target)));
}

Variable l2_loss(const Variable& output, const Variable& target) {
  return mean(square(error("l2_loss", output, target)));
}

Variable charbonnier_loss(const Variable& output, const Variable& target, double epsilon) {
  return mean(sqrt(square(error("charbonnier_loss", output, target)) + epsilon * epsilon));
}

Variable geometric_loss(const Variable& output, const Variable& target, double floor) {
  return exp(mean(log(mean(abs(error("geometric_loss", output, target)), {1, 2, 3}) + floor)));
}

Variable psnr_loss(const Variable& output, const Variable& target, double floor) {
  return exp(0.5 * mean(log(mean(square(error("psnr_loss", output, target)), {1, 2, 3}) + floor * floor)));
}

Variable high_pass(const Variable& images) {
  return images - average_pool(pad(images, {2, 2, 2, 2}, PadMode::replicate), 5, 1);
}

Variable high_frequency_loss(const Variable& output, const Variable& target, double extra) {
  constexpr double full_detail = 16.0 / 255;
  const Variable errors = abs(error("high_frequency_loss", output, target));
  const Variable detail = mean(abs(high_pass(target.detach())), {1});
  const Variable weights = 1 + extra * clamp(detail / full_detail, 0, 1);
  return mean(errors * (weights / mean(weights, {2, 3})));
}

// softplus(-x) is -log sigmoid(x), the cross-entropy of the claim that x is positive.
Variable relativistic_loss(const Variable& higher, const Variable& lower) {
  return mean(softplus(mean(lower) - higher) + softplus(lower - mean(higher))) / 2;
}

}  // namespace srgrad::nn
