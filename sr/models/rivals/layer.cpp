#include "sr/models/rivals/layer.h"

#include <algorithm>
#include <cmath>

#include "nn/init.h"

namespace srgrad::sr::rivals {
namespace {

// pixel_shuffle, stored channels-last as the next convolution wants it.
Variable shuffle(const Variable& x, Index scale) {
  const Index height = x.size(2);
  const Index width = x.size(3);
  const Variable phases = reshape(x, {x.size(0), -1, scale, scale, height, width});
  return permute(reshape(permute(phases, {0, 4, 2, 5, 3, 1}), {x.size(0), height * scale, width * scale, -1}),
                 {0, 3, 1, 2});
}

// Bilinear interpolation's weights, for `taps` inputs at distances of first, first + step, and so on.
std::vector<double> tent(Index taps, double first, double step) {
  std::vector<double> weights(taps);
  for (Index i = 0; i < taps; ++i) {
    weights[i] = std::max(0.0, 1 - std::abs(first + step * static_cast<double>(i)));
  }
  return weights;
}

void write_product(const Tensor& kernel, const std::vector<double>& down, const std::vector<double>& across) {
  std::vector<double> taps;
  for (const double row : down) {
    for (const double column : across) taps.push_back(row * column);
  }
  kernel.copy_from(Tensor::from(taps, kernel.shape()).to(kernel.dtype()));
}

}  // namespace

Tensor Constant::like(const Tensor& other) const {
  if (!converted_.defined() || converted_.dtype() != other.dtype() || converted_.device() != other.device()) {
    converted_ = original_.to(other.dtype()).to(other.device());
  }
  return converted_;
}

Layer::Layer(const Conv2d& conv, const LayerOptions& options) : conv_(&conv), options_(options) {
  const Index outputs = conv.weight().size(options.transposed > 0 ? 1 : 0);
  if (options.leak != 0) leaks_ = Constant(Tensor::full({outputs}, options.leak, DType::float64));
  if (options.groups == 1) return;
  const Tensor mask = Tensor::zeros({options.groups, outputs / options.groups, options.groups, 1, 1, 1});
  for (Index group = 0; group < options.groups; ++group) mask.select(2, group).select(0, group).fill(1);
  mask_ = Constant(mask.reshape({outputs, options.groups, 1, 1, 1}));
}

Variable Layer::apply(const Variables& inputs, const Variable& residual) const {
  Convolution layer = conv_->convolution();
  const Tensor& weight = conv_->weight();
  if (options_.leak != 0) layer.slope = Variable(leaks_.like(weight));
  if (options_.groups > 1) {
    // One convolution with zeros between the groups is faster than several narrow ones. Its weight is new
    // each time, so no outer scope should hold on to it.
    const Index outputs = weight.size(0);
    const Index size = weight.size(2);
    const Variable spread =
        reshape(layer.weight, {outputs, 1, -1, size, size}) * Variable(mask_.like(weight));
    layer.weight = reshape(spread, {outputs, -1, size, size});
    const FilterScope for_this_use(FilterScope::Nesting::isolate);
    return conv_->observed(inputs, convolve(inputs, layer, residual));
  }
  const Index scale = options_.transposed + options_.shuffled;
  if (scale == 0) return conv_->observed(inputs, convolve(inputs, layer, residual));

  // A transposed kernel that cannot be centred gives a row and a column too many.
  Variable y = conv_->observed(inputs, convolve(inputs, layer));
  if (options_.shuffled > 0) y = shuffle(y, scale);
  for (const int axis : {2, 3}) y = slice(y, axis, 0, scale * inputs[0].size(axis));
  return residual.defined() ? y + residual : y;
}

FeatureMap Layer::operator()(const FeatureMaps& inputs, const FeatureMap& residual) const {
  LocalOp op = local_op_of(conv_->convolution(), inputs.at(0).shape());
  if (const Index scale = options_.shuffled; scale > 0) {
    op = {{op.shape[0], op.shape[1] / (scale * scale), op.shape[2] * scale, op.shape[3] * scale},
          op.reach * scale,
          op.work / static_cast<double>(scale * scale)};
  }
  return apply_layer(inputs, residual, op,
                     [this](const Variables& in, const Variable& added) { return apply(in, added); });
}

FeatureMap Layer::operator()(const FeatureMap& x, const FeatureMap& residual) const {
  return (*this)(FeatureMaps{x}, residual);
}

void Layer::pass_through(Index channels) const {
  const Tensor& weight = conv_->weight();
  const Index scale = std::max<Index>(options_.transposed + options_.shuffled, 1);
  const Index phases = options_.shuffled > 0 ? scale * scale : 1;
  if (options_.bias) conv_->bias().slice(0, 0, channels * phases).fill(0);
  if (scale == 1) return nn::init::pass_through(weight, channels);

  const Index taps = weight.size(2);
  const double step = 1 / static_cast<double>(scale);
  const auto offset = [&](Index phase) { return (static_cast<double>(phase) + 0.5) * step - 0.5; };
  weight.slice(options_.transposed > 0 ? 1 : 0, 0, channels * phases).fill(0);
  for (Index output = 0; output < channels * phases; ++output) {
    const Tensor kernel = weight.select(0, output).select(0, output / phases);
    if (options_.transposed > 0) {
      const std::vector<double> weights = tent(taps, offset(-conv_->convolution().geometry.padding), step);
      write_product(kernel, weights, weights);
    } else {
      const double reach = static_cast<double>(taps - 1) / 2;
      write_product(kernel, tent(taps, -reach - offset(output % phases / scale), 1),
                    tent(taps, -reach - offset(output % scale), 1));
    }
  }
}

void Layer::quieten(double factor) const {
  nn::init::scale(conv_->weight(), factor);
  if (options_.bias) nn::init::scale(conv_->bias(), factor);
}

FeatureMap relu(const FeatureMap& x) {
  return pointwise({x}, x.size(1), [](const Variables& in) { return srgrad::relu(in[0]); });
}

FeatureMap channels(const FeatureMap& x, Index begin, Index end) {
  return pointwise({x}, end - begin, [=](const Variables& in) { return slice(in[0], 1, begin, end); });
}

FeatureMap bicubic(const FeatureMap& x, Index scale) {
  return resize_bicubically(x, scale * x.size(2), scale * x.size(3));
}

}  // namespace srgrad::sr::rivals
