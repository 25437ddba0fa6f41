#include "cuda/conv/filter.h"

#include <algorithm>
#include <map>

#include "cuda/conv/passes.h"
#include "tensor/ops.h"

namespace srgrad::cuda {
namespace {

bool have_equal_groups(const Tensors& images) {
  return std::ranges::all_of(images, [&](const Tensor& x) {
    return has_channel_groups(x) && x.size(1) == images[0].size(1) && x.dtype() == images[0].dtype();
  });
}

Tensor joined_as_float(const Tensors& images) {
  return (images.size() == 1 ? images[0] : concatenate(images, 1)).to(DType::float32);
}

// Gives the gate and the residuals their target's type and layout, so that one offset serves for all.
Epilogue conformed(Epilogue epilogue, const Tensors& targets) {
  const auto conform = [](Tensor& x, const Tensor& target) {
    const bool aligned = !has_channel_groups(target) || (x.defined() && has_channel_groups(x));
    if (!x.defined() || (x.dtype() == target.dtype() && x.is_channels_last() && aligned)) return;
    const Tensor copy = Tensor::channels_last(target.shape(), target.dtype(), target.device());
    copy.copy_from(x);
    x = copy;
  };
  conform(epilogue.gate, targets[0]);
  epilogue.residuals.resize(targets.size());
  for (size_t t = 0; t < targets.size(); ++t) conform(epilogue.residuals[t], targets[t]);
  return epilogue;
}

class CudaFilter final : public Filter {
 public:
  CudaFilter(const Gpu& gpu, const Tensor& weight, ConvGeometry geometry, Precision precision)
      : gpu_(gpu),
        weight_(weight.to(DType::float32)),
        geometry_(geometry),
        precision_(precision),
        phases_(geometry.stride * geometry.stride),
        tap_rows_(ceil_divide(weight.size(2), geometry.stride)),
        tap_columns_(ceil_divide(weight.size(3), geometry.stride)) {}

  void forward(const Tensors& inputs, const Tensor& output, const Epilogue& epilogue) override {
    const Epilogue finish = conformed(epilogue, {output});
    if (!suits_tensor_cores(inputs[0])) {
      return plain_convolution(gpu_, false, joined_as_float(inputs), weight_, geometry_, {output}, finish);
    }
    const UnitConv conv = lower_forward(readable(inputs), output, geometry_);
    tensor_core_convolution(gpu_, conv, packed(false, conv), {output}, finish);
  }

  void transposed(const Tensor& source, const Tensors& targets, const Epilogue& epilogue) override {
    const Epilogue finish = conformed(epilogue, targets);
    if (!suits_tensor_cores(targets[0]) || (targets.size() > 1 && !fit_windows(targets))) {
      return plain_convolution(gpu_, true, joined_as_float({source}), weight_, geometry_, targets, finish);
    }
    const UnitConv conv = lower_transposed(readable({source})[0], targets, weight_.shape(), geometry_);
    tensor_core_convolution(gpu_, conv, packed(true, conv), targets, finish);
  }

  // A launch ends by writing and summing a copy of the gradient from every block, which for a small layer
  // costs more than the products. So uses wait, within a bound on memory, and go in one launch.
  void add_weight_gradient(const Tensors& inputs, const Tensor& grad_output) override {
    if (!suits_tensor_cores(inputs[0])) {
      return accumulate(sums.weight,
                        plain_weight_gradient(gpu_, joined_as_float(inputs), joined_as_float({grad_output}),
                                              weight_.shape(), geometry_));
    }
    const Tensors sources = readable(inputs);
    if (sources[0].shape() != waiting_shape_) sum_waiting_uses();
    waiting_shape_ = sources[0].shape();
    waiting_.push_back(lower_forward(sources, readable({grad_output})[0], geometry_));
    const Index use_bytes =
        (sources[0].count() * std::ssize(sources) + grad_output.count()) * size_of(stored_type());
    if (std::ssize(waiting_) == max_uses || std::ssize(waiting_) * use_bytes > gpu_.memory_bytes() / 256)
      sum_waiting_uses();
  }

  Tensor through_epilogue(Tensor grad, const Tensor& activated, const Tensor& slope, bool has_bias) override {
    if ((!has_bias && !slope.defined()) || !can_fuse_activation_gradient(grad, activated)) {
      return Filter::through_epilogue(std::move(grad), activated, slope, has_bias);
    }
    has_bias_ = has_bias;
    has_slope_ = slope.defined();
    return fused_activation_gradient(gpu_, grad, activated, slope, channel_partials_);
  }

  Gradients take_gradients() override {
    sum_waiting_uses();
    if (const Tensor padded = std::exchange(unit_gradient_, {}); padded.defined()) {
      const Tensor unit = padded.slice(0, 0, weight_.size(0))
                              .reshape({weight_.size(0), phases_, -1, tap_rows_, tap_columns_})
                              .slice(2, 0, weight_.size(1))
                              .reshape({weight_.size(0), -1, tap_rows_, tap_columns_});
      accumulate(sums.weight, weight_from_unit(unit, weight_.shape(), geometry_.stride));
    }
    if (const Tensor partials = std::exchange(channel_partials_, {}); partials.defined()) {
      const Tensor both = sum(partials, {0}).select(0, 0);
      if (has_bias_) accumulate(sums.bias, both.select(0, 0));
      if (has_slope_) accumulate(sums.slope, both.select(0, 1));
    }
    return Filter::take_gradients();
  }

 private:
  DType stored_type() const { return precision_ == Precision::bf16 ? DType::bfloat16 : DType::float32; }

  // Images of one pixel are channel attention's and the hyper-parameter net's: tiny, and kept in float32.
  bool suits_tensor_cores(const Tensor& input) const {
    return precision_ != Precision::fp32 && phases_ <= max_windows && tap_rows_ * tap_columns_ <= max_taps &&
           input.size(2) * input.size(3) > 1;
  }

  bool fit_windows(const Tensors& images) const {
    return have_equal_groups(images) && std::ssize(images) * phases_ <= max_windows;
  }

  Tensors readable(const Tensors& images) const {
    if (fit_windows(images) && images[0].dtype() == stored_type()) return images;
    return {gather_channels(gpu_, images, stored_type())};
  }

  const PackedWeight& packed(bool transposed, const UnitConv& conv) {
    const Index tile_width = tile_width_for(conv, tap_rows_ * tap_columns_);
    PackedWeight& pack = packs_[{transposed, tile_width}];
    if (pack.data.defined()) return pack;
    if (!unit_.defined()) unit_ = unit_weight(weight_, geometry_.stride);
    return pack = transposed ? pack_weight(gpu_, transposed_unit_weight(unit_), phases_, 1, tile_width,
                                           stored_type())
                             : pack_weight(gpu_, unit_, 1, phases_, tile_width, stored_type());
  }

  void sum_waiting_uses() {
    if (waiting_.empty()) return;
    accumulate(unit_gradient_,
               tensor_core_weight_gradient(gpu_, std::exchange(waiting_, {}), tap_rows_, tap_columns_));
  }

  const Gpu& gpu_;
  Tensor weight_;
  ConvGeometry geometry_;
  Precision precision_;
  Index phases_, tap_rows_, tap_columns_;

  Tensor unit_;
  std::map<std::pair<bool, Index>, PackedWeight> packs_;  // By pass and tile width.

  std::vector<UnitConv> waiting_;
  Shape waiting_shape_;
  Tensor unit_gradient_;

  Tensor channel_partials_;
  bool has_bias_ = false;
  bool has_slope_ = false;
};

}  // namespace

std::unique_ptr<Filter> make_filter(const Gpu& gpu, const Tensor& weight, ConvGeometry geometry,
                                    Precision precision) {
  return std::make_unique<CudaFilter>(gpu, weight, geometry, precision);
}

}  // namespace srgrad::cuda
