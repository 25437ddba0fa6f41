// The convolution's part of the back-end seam.
#pragma once

#include <utility>

#include "tensor/tensor.h"

namespace srgrad {

struct ConvGeometry {
  Index stride = 1;
  Index padding = 0;  // Zeros on all four sides.

  Index output_size(Index input, Index taps) const { return (input + 2 * padding - taps) / stride + 1; }
  Index transposed_size(Index input, Index taps) const { return (input - 1) * stride - 2 * padding + taps; }
};

// What happens to a convolution's sums while they are still in registers, in this order.
// Only `residuals` may be used with several targets. Images here have their target's shape.
struct Epilogue {
  Tensor bias;           // C, contiguous: added.
  Tensor preactivation;  // Receives the value so far. It has the target's type and strides.
  bool rectify = false;  // ReLU or, with a slope, PReLU.
  Tensor slope;          // C, contiguous.
  Tensor gate;           // The value becomes 0 where this is not positive: ReLU's gradient.
  Tensors residuals;     // None, or one for each target: added where defined.
};

// One weight, prepared for a device's kernels. A network uses a weight many times in a step, so a filter
// transforms it once and sums its gradients in whatever form suits the device.
//
// Images are N x C x H x W. Sources have any strides. Targets are channels-last and share no storage with
// anything that the pass reads, but one may be its own residual. A list of images stands for their
// concatenation along C. A transposed convolution is the same three passes, with `forward` and `transposed`
// exchanged.
class Filter {
 public:
  static constexpr size_t max_concatenated = 16;

  struct Gradients {  // Each is undefined if nothing was added to it.
    Tensor weight;    // The weight's shape and type, with any strides.
    Tensor bias;      // C
    Tensor slope;     // C
  };

  virtual ~Filter() = default;

  // output[n, o, y, x] = sum of weight[o, c, i, j] * input[n, c, y * stride + i - padding, x * stride + j -
  // padding]
  virtual void forward(const Tensors& inputs, const Tensor& output, const Epilogue& epilogue) = 0;

  // The adjoint of `forward`: it takes an output's gradient to the inputs' gradients.
  virtual void transposed(const Tensor& source, const Tensors& targets, const Epilogue& epilogue) = 0;

  // Adds one use's share. The filter may hold on to the tensors until take_gradients.
  virtual void add_weight_gradient(const Tensors& inputs, const Tensor& grad_output) = 0;

  // Takes `grad` back through the activation, and adds to the slope's gradient and, if asked, the bias's.
  // `activated` is undefined for no activation, ReLU's output, or, with a slope, PReLU's input.
  // It may overwrite a `grad` that nobody else holds. This default is composed of map and reduce; fast back
  // ends make one pass.
  virtual Tensor through_epilogue(Tensor grad, const Tensor& activated, const Tensor& slope, bool has_bias);

  // The sums so far. They then start again from nothing.
  virtual Gradients take_gradients() { return std::exchange(sums, {}); }

 protected:
  static void accumulate(Tensor& total, const Tensor& share);  // An undefined total is zero.

  Gradients sums;
};

}  // namespace srgrad
