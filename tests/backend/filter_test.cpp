// The three passes of a convolution and its epilogues, against the reference in float64.
#include <doctest/doctest.h>

#include <cmath>
#include <numeric>

#include "tensor/backend.h"
#include "tests/backend/samples.h"
#include "tests/support/compare.h"

namespace srgrad::test {
namespace {

struct Layer {
  Shape inputs;  // The channels of each concatenated image.
  Index outputs;
  Shape taps;
  ConvGeometry geometry;
  Index batch;
  Shape size;  // The input's height and width.
};

constexpr Index epilogue_count = 64;

// One value on both devices.
struct Twin {
  Tensor tested;
  Tensor exact;
};

// Runs each pass of one layer on the device under test and on the reference.
class Comparison {
 public:
  Comparison(Layer layer, Precision precision, Random& random)
      : layer_(std::move(layer)), precision_(precision), random_(random), original_(device_.precision()) {
    device_.set_precision(precision);
    const Index channels = std::accumulate(layer_.inputs.begin(), layer_.inputs.end(), Index{0});
    const Shape shape{layer_.outputs, channels, layer_.taps[0], layer_.taps[1]};
    const Tensor weight = random_.normal(shape);
    tested_ = device_.backend().make_filter(scrambled(weight, device_, random_), layer_.geometry);
    exact_ = Device::reference().backend().make_filter(widened(weight), layer_.geometry);
  }
  ~Comparison() { device_.set_precision(original_); }

  // Bit i of `parts` asks for part i of the epilogue.
  void check_pass(bool transposed, Index parts, const Twin& given_source = {}) {
    INFO(std::string(transposed ? "transposed" : "forward"), " with epilogue ", parts);
    Tensors tested[2];  // Sources, then targets.
    Tensors exact[2];
    for (const bool is_target : {false, true}) {
      for (const Shape& shape :
           is_target == transposed ? input_shapes() : std::vector<Shape>{output_shape()}) {
        const Twin x = is_target                      ? target(shape)
                       : given_source.exact.defined() ? given_source
                                                      : source(shape);
        tested[is_target].push_back(x.tested);
        exact[is_target].push_back(x.exact);
      }
    }
    const auto [epilogue, exact_epilogue] = epilogues(tested[1], parts);
    INFO(describe(tested[0]));
    if (transposed) {
      tested_->transposed(tested[0][0], tested[1], epilogue);
      exact_->transposed(exact[0][0], exact[1], exact_epilogue);
    } else {
      tested_->forward(tested[0], tested[1][0], epilogue);
      exact_->forward(exact[0], exact[1][0], exact_epilogue);
    }
    for (size_t i = 0; i < exact[1].size(); ++i) CHECK(error(tested[1][i], exact[1][i]) <= tolerance());
    CHECK(error(epilogue.preactivation, exact_epilogue.preactivation) <= tolerance());
  }

  // `activation` is 0 for none, 1 for ReLU and 2 for PReLU.
  void check_gradients(int uses, Index activation, bool has_bias, int uses_with_transposed = 0) {
    INFO(uses, " uses, activation ", activation, ", bias ", has_bias);
    const Twin slope = activation == 2 ? per_channel(layer_.outputs) : Twin{};
    for (int use = 0; use < uses; ++use) {
      Tensors tested;
      Tensors exact;
      for (const Shape& shape : input_shapes()) {
        const Twin x = source(shape);
        tested.push_back(x.tested);
        exact.push_back(x.exact);
      }
      const Twin grad = source(output_shape(), 0.5);  // Off centre, so that its sums do not cancel.
      const Twin activated = activation > 0 ? source(output_shape()) : Twin{};
      CHECK(error(tested_->through_epilogue(grad.tested, activated.tested, slope.tested, has_bias),
                  exact_->through_epilogue(grad.exact, activated.exact, slope.exact, has_bias)) <=
            tolerance());
      tested_->add_weight_gradient(tested, grad.tested);
      exact_->add_weight_gradient(exact, grad.exact);
      if (use < uses_with_transposed) check_pass(true, random_.below(epilogue_count), grad);
    }
    const Filter::Gradients actual = tested_->take_gradients();
    const Filter::Gradients expected = exact_->take_gradients();
    CHECK(actual.weight.dtype() == DType::float32);
    CHECK(error(actual.weight, expected.weight) <= tolerance());
    CHECK(error(actual.bias, expected.bias) <= tolerance());
    CHECK(error(actual.slope, expected.slope) <= tolerance());
    CHECK_FALSE(tested_->take_gradients().weight.defined());
  }

 private:
  static Tensor widened(const Tensor& x) { return x.to(Device::reference()).to(DType::float64); }

  static double error(const Tensor& actual, const Tensor& expected) {
    if (actual.defined() && expected.defined()) return relative_error(actual, expected);
    return actual.defined() == expected.defined() ? 0 : 1;
  }

  double tolerance() const {
    if (precision_ == Precision::fp32) return 1e-5;
    return precision_ == Precision::tf32 ? 2e-3 : 2e-2;
  }

  std::vector<Shape> input_shapes() const {
    std::vector<Shape> shapes;
    for (const Index channels : layer_.inputs) {
      shapes.push_back({layer_.batch, channels, layer_.size[0], layer_.size[1]});
    }
    return shapes;
  }

  Shape output_shape() const {
    return {layer_.batch, layer_.outputs, layer_.geometry.output_size(layer_.size[0], layer_.taps[0]),
            layer_.geometry.output_size(layer_.size[1], layer_.taps[1])};
  }

  DType storage_of(const Shape& shape) const {
    return precision_ == Precision::bf16 && shape[1] % 8 == 0 ? DType::bfloat16 : DType::float32;
  }

  // Filled with NaN, so that an element left unwritten shows.
  Twin target(const Shape& shape) const {
    Twin x{Tensor::channels_last(shape, storage_of(shape), device_),
           Tensor::channels_last(shape, DType::float64, Device::reference())};
    x.tested.fill(std::nan(""));
    return x;
  }

  // Mostly channels-last, as in a network.
  Twin source(const Shape& shape, double mean = 0) {
    const Tensor values = random_.uniform(shape, mean - 1, mean + 1, storage_of(shape));
    if (random_.below(3) == 0) return {scrambled(values, device_, random_), widened(values)};
    const Tensor image = Tensor::channels_last(shape, values.dtype(), device_);
    image.copy_from(values);
    return {image, widened(values)};
  }

  Twin per_channel(Index channels) {
    const Tensor values = random_.uniform({channels}, -0.25, 1);
    return {values.to(device_), widened(values)};
  }

  std::pair<Epilogue, Epilogue> epilogues(const Tensors& targets, Index parts) {
    Epilogue tested;
    Epilogue exact;
    const auto set = [&](Tensor Epilogue::* part, const Twin& x) {
      tested.*part = x.tested;
      exact.*part = x.exact;
    };
    if (const Shape& shape = targets[0].shape(); targets.size() == 1) {
      if ((parts & 1) != 0) set(&Epilogue::bias, per_channel(shape[1]));
      if ((parts & 2) != 0) set(&Epilogue::preactivation, target(shape));
      tested.rectify = exact.rectify = (parts & 4) != 0;
      if ((parts & 12) == 12) set(&Epilogue::slope, per_channel(shape[1]));
      if ((parts & 16) != 0) set(&Epilogue::gate, source(shape));
    }
    for (size_t i = 0; (parts & 32) != 0 && i < targets.size(); ++i) {
      const Twin residual = i % 3 == 1 ? Twin{} : source(targets[i].shape());
      tested.residuals.push_back(residual.tested);
      exact.residuals.push_back(residual.exact);
    }
    return {tested, exact};
  }

  Layer layer_;
  Precision precision_;
  Random& random_;
  Device device_ = device_under_test();
  Precision original_;
  std::unique_ptr<Filter> tested_;
  std::unique_ptr<Filter> exact_;
};

std::vector<Precision> precisions() {
  if (device_under_test().is_host()) return {Precision::fp32};
  return {Precision::fp32, Precision::tf32, Precision::bf16};
}

void check_layer(const Layer& layer, Random& random) {
  for (const Precision precision : precisions()) {
    INFO(to_string(layer.inputs), " to ", layer.outputs, " channels, taps ", to_string(layer.taps),
         ", stride ", layer.geometry.stride, ", padding ", layer.geometry.padding, ", batch ", layer.batch,
         ", size ", to_string(layer.size), ", precision ", static_cast<int>(precision));
    Comparison comparison(layer, precision, random);
    for (const bool transposed : {false, true})
      comparison.check_pass(transposed, random.below(epilogue_count));
    const auto uses = static_cast<int>(1 + random.below(2));
    const Index activation = random.below(3);
    comparison.check_gradients(uses, activation, random.below(2) == 0);
  }
}

TEST_CASE("filters of the shapes that the networks use equal the reference") {
  const std::vector<Layer> layers{
      {{3}, 64, {3, 3}, {1, 1}, 2, {13, 18}},         // MSRAFFN's head,
      {{64}, 64, {3, 3}, {1, 1}, 2, {9, 14}},         // branches,
      {{32}, 32, {3, 3}, {1, 1}, 2, {24, 24}},        //
      {{64, 64}, 64, {1, 1}, {1, 0}, 2, {9, 14}},     // mixes,
      {Shape(8, 64), 64, {1, 1}, {1, 0}, 1, {9, 9}},  // fusion,
      {{64}, 4, {1, 1}, {1, 0}, 16, {1, 1}},          // attention,
      {{4}, 64, {1, 1}, {1, 0}, 16, {1, 1}},          //
      {{32}, 32, {6, 6}, {2, 2}, 1, {18, 20}},        // upsampling at each scale,
      {{32}, 32, {7, 7}, {3, 2}, 1, {21, 27}},        //
      {{64}, 64, {8, 8}, {4, 2}, 1, {20, 24}},        //
      {{64}, 3, {3, 3}, {1, 1}, 2, {20, 23}},         // and tail.
      {{3, 1}, 16, {3, 3}, {1, 1}, 2, {24, 32}},      // USRNet's head,
      {{4}, 64, {3, 3}, {1, 1}, 1, {16, 24}},         //
      {{16}, 16, {3, 3}, {1, 1}, 3, {40, 32}},        // residual blocks,
      {{128}, 128, {3, 3}, {1, 1}, 2, {6, 6}},        //
      {{288}, 272, {3, 3}, {1, 1}, 1, {3, 4}},        //
      {{16}, 32, {2, 2}, {2, 0}, 2, {24, 16}},        // changes of scale,
      {{64}, 128, {2, 2}, {2, 0}, 2, {12, 12}},       //
      {{16}, 3, {3, 3}, {1, 1}, 2, {24, 32}},         // tail,
      {{2}, 32, {1, 1}, {1, 0}, 5, {1, 1}},           // and hyper-parameters.
      {{32}, 12, {1, 1}, {1, 0}, 5, {1, 1}},
      {{1}, 64, {9, 9}, {1, 4}, 1, {13, 18}},      // SRCNN's first layer,
      {{32}, 1, {5, 5}, {1, 2}, 2, {13, 18}},      // and its last.
      {{64, 64}, 128, {5, 5}, {1, 2}, 1, {5, 7}},  // MSRN's widest.
      {{1}, 64, {17, 17}, {4, 6}, 1, {21, 25}},    // IDN's upsampling,
      {{1}, 1, {4, 4}, {2, 1}, 2, {10, 14}},       // and LapSRN's.
  };
  Random random(1);
  for (const Layer& layer : layers) check_layer(layer, random);
}

Layer random_layer(Random& random) {
  const auto channels = [&] { return pick(random, {1, 3, 4, 8, 11, 16, 16, 24, 32, 64, 80, 128}); };
  while (true) {
    Layer layer{Shape(pick(random, {1, 1, 1, 2, 3}), channels()), channels(), {3, 3}};
    if (random.below(2) == 0) layer.inputs.back() = channels();
    if (random.below(3) > 0) {
      layer.taps = Shape(2, 1 + random.below(9));
      if (random.below(4) == 0) layer.taps[1] = 1 + random.below(9);
      layer.geometry.stride = 1 + random.below(4);
    }
    layer.geometry.padding = pick(random, {0, layer.taps[0] / 2, random.below(layer.taps[0] + 1)});
    layer.batch = 1 + random.below(3);
    Index products = layer.batch * layer.outputs * (layer.inputs[0] * 2 + layer.inputs.back());
    for (const Index taps : layer.taps) {
      layer.size.push_back(std::max<Index>(taps - 2 * layer.geometry.padding, 1) + random.below(20));
      products *= taps * layer.geometry.output_size(layer.size.back(), taps);
    }
    if (products < 4'000'000) return layer;
  }
}

TEST_CASE("filters of random shapes equal the reference") {
  Random random(2);
  for (int trial = 0; trial < 80; ++trial) check_layer(random_layer(random), random);
}

TEST_CASE("a weight gradient and the transposed pass after it, which may share work, equal the reference") {
  const std::vector<Layer> layers{
      {{16}, 16, {3, 3}, {1, 1}, 3, {40, 33}}, {{32}, 32, {3, 3}, {1, 1}, 1, {13, 18}},
      {{4}, 64, {3, 3}, {1, 0}, 2, {17, 9}},   {{40}, 3, {3, 3}, {1, 3}, 2, {7, 10}},
      {{1}, 11, {3, 3}, {1, 2}, 1, {8, 21}},   {{24}, 24, {3, 3}, {1, 1}, 1, {3, 4}},
      {{3, 1}, 16, {3, 3}, {1, 1}, 2, {9, 9}}, {{8}, 8, {6, 6}, {2, 2}, 1, {18, 20}}};
  Random random(4);
  for (const Layer& layer : layers) {
    INFO(to_string(layer.inputs), " to ", layer.outputs);
    Comparison comparison(layer, Precision::fp32, random);
    for (const int with_transposed : {1, 2, 3}) comparison.check_gradients(3, 0, false, with_transposed);
  }
}

TEST_CASE("every epilogue equals the reference, on every use of one filter") {
  const std::vector<Layer> layers{{{16}, 16, {3, 3}, {1, 1}, 1, {6, 7}},
                                  {{8}, 3, {3, 3}, {1, 1}, 1, {5, 9}},
                                  {{16}, 8, {4, 4}, {2, 1}, 2, {5, 6}},
                                  {{8, 3}, 24, {1, 1}, {1, 0}, 2, {3, 5}}};
  Random random(3);
  for (const Precision precision : precisions()) {
    for (const Layer& layer : layers) {
      INFO(to_string(layer.inputs), " to ", layer.outputs, ", precision ", static_cast<int>(precision));
      Comparison comparison(layer, precision, random);
      for (Index parts = 0; parts < epilogue_count; ++parts) {
        if ((parts & 12) == 8) continue;  // A slope needs a rectifier.
        for (const bool transposed : {false, true}) comparison.check_pass(transposed, parts);
      }
      for (Index kind = 0; kind < 6; ++kind) comparison.check_gradients(3, kind / 2, kind % 2 == 1);
    }
  }
}

}  // namespace
}  // namespace srgrad::test
