#include "tensor/filter.h"

#include "tensor/map.h"
#include "tensor/ops.h"

namespace srgrad {
namespace {

Tensor channel_sums(const Tensor& image) { return sum(image, {0, 2, 3}).reshape({-1}); }

}  // namespace

void Filter::accumulate(Tensor& total, const Tensor& share) {
  total = total.defined() ? total + share : share;
}

Tensor Filter::through_epilogue(Tensor grad, const Tensor& activated, const Tensor& slope, bool has_bias) {
  if (slope.defined()) {
    accumulate(sums.slope, channel_sums(map<functor::LeakySlopeGradient>(grad, activated)));
    grad = map_as<functor::LeakyGradient>(grad.dtype(), grad, activated, slope.reshape({-1, 1, 1}));
  } else if (activated.defined()) {
    grad = map<functor::Gradient<functor::Relu>>(grad, activated);
  }
  if (has_bias) accumulate(sums.bias, channel_sums(grad));
  return grad;
}

}  // namespace srgrad
