// The CPU's Filter. It lowers each pass to stride 1, and chooses the scheme. A kernel that is larger than its
// scheme's is cut into pieces.
#include <algorithm>
#include <optional>

#include "tensor/cpu/backend.h"
#include "tensor/cpu/epilogue_gradient.h"
#include "tensor/cpu/passes.h"
#include "tensor/cpu/pieces.h"
#include "tensor/map.h"
#include "tensor/ops.h"

namespace srgrad::cpu {
namespace {

// These return the image itself where they can.
Tensor dense(const Tensor& image) {
  if (!image.defined() || (image.dtype() == DType::float32 && image.is_channels_last())) return image;
  Tensor copy = Tensor::channels_last(image.shape(), DType::float32, image.device());
  copy.copy_from(image);
  return copy;
}

Tensors with_adjacent_channels(Tensors images) {
  for (Tensor& image : images) {
    if (image.dtype() != DType::float32 || (image.stride(1) != 1 && image.size(1) > 1)) image = dense(image);
  }
  return images;
}

// The phases of one row of a dense image interleave, so the first of them fetches that row for all.
bool fetches_ahead(const Windows& windows, size_t index, Index stride) {
  const Index images = std::ssize(windows) / (stride * stride);
  const Tensor& image = windows[index].image;
  return static_cast<Index>(index) / images % stride == 0 && image.stride(3) == stride * image.size(1);
}

// Tall tiles have a third more points, which only a narrow layer has room for in the cache.
// A 5 x 5 kernel takes as many products whole as in four pieces. Whole, its transform is a quarter of the
// size, but it has four times the tiles to scatter, which only a wide layer repays. Between single channels
// there are no products to save.
const Scheme& scheme_for(const Shape& weight, const Tensor& unit) {
  const Index taps = unit.size(2);
  if (taps == 1 || taps != unit.size(3) || weight[0] * weight[1] == 1) return pointwise_scheme();
  if (taps == 3 && unit.size(0) * unit.size(1) <= Index{32} * 32) return tall_winograd_scheme();
  return winograd_scheme(taps == 2 || (taps == 5 && std::min(weight[0], weight[1]) >= 16) ? taps : 3);
}

class CpuFilter : public Filter {
 public:
  CpuFilter(const Tensor& weight, ConvGeometry geometry)
      : shape_(weight.shape()),
        dtype_(weight.dtype()),
        geometry_(geometry),
        unit_(unit_weight(weight.to(DType::float32), geometry.stride)),
        scheme_(scheme_for(shape_, unit_)) {}

  void forward(const Tensors& inputs, const Tensor& output, const Epilogue& epilogue) override {
    run(forwards, lower_forward(with_adjacent_channels(inputs), output, geometry_), {output}, epilogue);
  }

  void transposed(const Tensor& source, const Tensors& targets, const Epilogue& epilogue) override {
    run(backwards, lower_transposed(with_adjacent_channels({source})[0], targets, shape_, geometry_), targets,
        epilogue);
  }

  // A use waits where that saves work. Adding to a wide layer's gradient moves more memory than a small image
  // holds, so such uses are saved up. A narrow layer's use can share the transposed pass that follows it.
  void add_weight_gradient(const Tensors& inputs, const Tensor& grad_output) override {
    const bool is_small = inputs.size() == 1 && 4 * grad_output.count() < unit_.count();
    if (!is_small || (!waiting_.empty() && inputs[0].shape() != waiting_[0].input.shape())) flush();
    if (!is_small && (inputs.size() > 1 || !can_share())) return add_now(inputs, grad_output);
    waiting_.push_back({inputs[0], grad_output});
    if (is_small && std::ssize(waiting_) * grad_output.count() > 2 * unit_.count()) flush();
  }

  Tensor through_epilogue(Tensor grad, const Tensor& activated, const Tensor& slope, bool has_bias) override {
    if (!activated.defined() && !has_bias) return grad;
    grad = dense(grad);
    const EpilogueGradients share = epilogue_gradients(grad, dense(activated), slope);
    if (has_bias) accumulate(sums.bias, share.bias);
    if (slope.defined()) accumulate(sums.slope, share.slope);
    return share.image;
  }

  Gradients take_gradients() override {
    flush();
    for (const Direction direction : {forwards, backwards}) {
      const std::vector<PointMatrices> partials = std::exchange(partials_[direction], {});
      if (partials.empty()) continue;
      const Tensor& total = partials[0].values();
      for (size_t i = 1; i < partials.size(); ++i) map_into<functor::Add>(total, total, partials[i].values());
      const Tensor restored = partials[0].restored();
      const Tensor unit =
          direction == forwards ? from_pieces(restored, unit_.shape()) : transposed_unit_weight(restored);
      accumulate(sums.weight, weight_from_unit(unit, shape_, geometry_.stride).to(dtype_));
    }
    return Filter::take_gradients();
  }

 private:
  enum Direction : std::uint8_t { forwards, backwards };

  struct Use {
    Tensor input;
    Tensor grad_output;
  };

  struct Sources {
    std::vector<Pixels> pixels;
    Tensor copy;  // What they point into, if not the pass's own images.
  };

  static Grid grid_of(const UnitConv& conv) {
    return {conv.sources[0].image.size(0), conv.height, conv.width};
  }

  void add_now(const Tensors& inputs, const Tensor& grad_output) {
    const UnitConv conv =
        lower_forward(with_adjacent_channels(inputs), with_adjacent_channels({grad_output})[0], geometry_);
    Pixels grad(conv.targets[0]);
    grad.fetches_ahead = fetches_ahead(conv.targets, 0, 1);
    add_gradient(partials_[forwards], scheme_, grid_of(conv), sources_of(conv).pixels, grad);
  }

  void flush() {
    const std::vector<Use> uses = std::exchange(waiting_, {});
    const auto all = [&](Tensor Use::* member) {
      Tensors parts;
      for (const Use& use : uses) parts.push_back(use.*member);
      return parts.size() == 1 ? parts[0] : concatenate(parts, 0);
    };
    if (!uses.empty()) add_now({all(&Use::input)}, all(&Use::grad_output));
  }

  bool can_share() const { return &scheme_ == &tall_winograd_scheme() && geometry_.stride == 1; }

  // The transposed pass is a convolution too. With the layer's input in the place of its output's gradient,
  // its weight's gradient is the layer's, transposed.
  void run_with_waiting_use(const UnitConv& conv, const Target& target) {
    const Tensor input = dense(std::exchange(waiting_, {})[0].input);
    Pixels pixels(Window{input});
    pixels.fetches_ahead = true;
    convolve_and_add_gradient(weight_for(backwards), partials_[backwards], grid_of(conv),
                              sources_of(conv).pixels[0], target, pixels);
  }

  // Every window once for each piece of the kernel, shifted.
  Sources sources_of(const UnitConv& conv) const {
    const Index stride = conv.sources.size() > 1 ? geometry_.stride : 1;
    std::vector<Pixels> sources;
    for (Index i = 0; i < unit_.size(2); i += scheme_.taps) {
      for (Index j = 0; j < unit_.size(3); j += scheme_.taps) {
        for (size_t k = 0; k < conv.sources.size(); ++k) {
          const Window& window = conv.sources[k];
          sources.emplace_back(Window{window.image, window.top + i, window.left + j}).fetches_ahead =
              i + scheme_.taps >= unit_.size(2) && j == 0 && fetches_ahead(conv.sources, k, stride);
        }
      }
    }
    // A window is gathered in whole vectors, so single channels are first put side by side.
    const auto is_single = [](const Pixels& source) { return source.channels == 1; };
    if (sources.size() == 1 || !std::ranges::all_of(sources, is_single)) return {sources};
    const Index halo = scheme_.taps - 1;
    const Tensor image = joined(sources, {grid_of(conv).batch, conv.height + halo, conv.width + halo});
    return {{Pixels(Window{image})}, image};
  }

  // Each direction's weight is transformed on first use. A second direction means that the backward pass
  // has begun, so the first gives up its memory; if checkpointing asks for it again, both stay.
  const PointMatrices& weight_for(Direction direction) {
    if (const std::optional<PointMatrices>& known = weights_[direction]) return *known;
    if (++transforms_ == 2) weights_[1 - direction].reset();
    const Tensor w = direction == forwards ? unit_ : transposed_unit_weight(unit_);
    if (!sums_pieces(direction)) return weights_[direction].emplace(scheme_, in_pieces(w, scheme_.taps));
    return weights_[direction].emplace(
        scheme_, in_pieces(w, scheme_.taps).reshape({-1, w.size(1), scheme_.taps, scheme_.taps}));
  }

  // A single output would leave all lanes but one idle: see convolve_and_sum_pieces.
  bool sums_pieces(Direction direction) const {
    return unit_.size(direction == forwards ? 0 : 1) == 1 && scheme_.taps > 1 && unit_.size(2) > scheme_.taps;
  }

  void run(Direction direction, const UnitConv& conv, const Tensors& images, const Epilogue& epilogue) {
    const Tensor gate = dense(epilogue.gate);
    Tensors residuals(images.size());
    std::ranges::transform(epilogue.residuals, residuals.begin(), dense);
    std::vector<Target> targets;
    for (size_t k = 0; k < conv.targets.size(); ++k) {
      const size_t i = k % images.size();
      SRGRAD_REQUIRE(images[i].is_channels_last(),
                     "convolution: expected a channels-last target, got strides {}",
                     to_string(images[i].strides()));
      Target& target = targets.emplace_back(conv.targets[k]);
      target.fetches_ahead = fetches_ahead(conv.targets, k, direction == forwards ? 1 : geometry_.stride);
      const Index offset = target.data - images[i].data<float>();
      target.bias = data_or_null(epilogue.bias);
      target.preactivation = data_or_null(epilogue.preactivation, offset);
      target.rectify = epilogue.rectify;
      target.slope = epilogue.rectify ? data_or_null(epilogue.slope) : nullptr;
      target.gate = data_or_null(gate, offset);
      target.residual = data_or_null(residuals[i], offset);
    }
    if (sums_pieces(direction)) {
      return convolve_and_sum_pieces(weight_for(direction), grid_of(conv), conv.sources, targets);
    }
    const bool shares = direction == backwards && can_share() && waiting_.size() == 1 &&
                        waiting_[0].input.shape() == images[0].shape() &&
                        waiting_[0].grad_output.is_same_view(conv.sources[0].image);
    if (shares) return run_with_waiting_use(conv, targets[0]);
    convolve(weight_for(direction), grid_of(conv), sources_of(conv).pixels, targets);
  }

  Shape shape_;
  DType dtype_;
  ConvGeometry geometry_;
  Tensor unit_;
  const Scheme& scheme_;
  std::optional<PointMatrices> weights_[2];  // For each direction.
  int transforms_ = 0;
  std::vector<PointMatrices> partials_[2];  // Of the gradient of each direction's weight.
  std::vector<Use> waiting_;                // Of one shape.
};

}  // namespace

std::unique_ptr<Filter> CpuBackend::make_filter(const Tensor& weight, ConvGeometry geometry) {
  if (weight.dtype() == DType::float64) return ReferenceBackend::make_filter(weight, geometry);
  return std::make_unique<CpuFilter>(weight, geometry);
}

}  // namespace srgrad::cpu
