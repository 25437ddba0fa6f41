#include "nn/layers.h"

#include <doctest/doctest.h>

#include <cmath>

#include "autograd/gradcheck.h"
#include "autograd/ops.h"
#include "nn/init.h"
#include "nn/losses.h"
#include "nn/spectral_norm.h"
#include "tensor/ops.h"
#include "tests/support/compare.h"

namespace srgrad::nn {
namespace {

using test::relative_error;

// Checks a layer, and its input's gradient, by finite differences and then on the device under test.
template <class Layer, class... Args>
void check_layer(const Shape& shape, Args&&... args) {
  Layer layer(std::forward<Args>(args)...);
  Variable x;
  const auto move_to = [&](Device device, DType dtype) {
    layer.to(Device::cpu());
    layer.to(dtype);
    layer.to(device);
    x = Variable::leaf(Random(1).normal(shape).to(dtype).to(device));
    Variables leaves = layer.variables();
    leaves.push_back(x);
    return leaves;
  };
  const auto run = [&] {
    const Variable y = layer(x);
    y.backward(Random(2).normal(y.shape(), DType::float32, y.device()));
    return y.value();
  };

  const Variables exact = move_to(Device::reference(), DType::float64);
  const GradcheckResult result = gradcheck([&] { return layer(x); }, exact, {.samples = 24});
  CHECK_MESSAGE(result.passed, result.message);
  const Tensor expected = run();

  test::device_under_test().set_precision(Precision::fp32);
  const Variables fast = move_to(test::device_under_test(), DType::float32);
  CHECK(relative_error(run(), expected) < 2e-5);
  for (size_t i = 0; i < fast.size(); ++i) CHECK(relative_error(fast[i].grad(), exact[i].grad()) < 2e-5);
}

std::string describe(const Module& module) {
  std::string text;
  for (const Parameter& parameter : module.parameters()) {
    text += parameter.name + to_string(parameter.variable->shape()) + " ";
  }
  return text;
}

double deviation(const Tensor& x) { return std::sqrt(mean(x * x).item()); }

struct Tree : Module {
  explicit Tree(Random& random) : block(add<ResBlock>("blocks.0", 2, random)) {
    add<Conv2d>("up", 2, 3, 6, random, ConvOptions{.transposed = true, .activation = Activation::prelu});
    add<ChannelAttention>("attention", 80, Attention::ca, random);
  }
  ResBlock& block;
};

TEST_CASE("every layer passes finite differences and agrees with the reference") {
  Random random(0);
  check_layer<Conv2d>({2, 3, 5, 7}, 3, 8, 3, random, ConvOptions{.activation = Activation::prelu});
  check_layer<Conv2d>({2, 3, 5, 7}, 3, 4, 2, random, ConvOptions{.stride = 2, .bias = false});
  check_layer<Conv2d>(
      {1, 4, 3, 2}, 4, 3, 6, random,
      ConvOptions{.stride = 2, .padding = 2, .transposed = true, .activation = Activation::relu});
  check_layer<Linear>({2, 3, 5}, 5, 4, random);
  check_layer<ResBlock>({1, 8, 5, 3}, 8, random);
  check_layer<ChannelAttention>({3, 8, 3, 5}, 8, Attention::se, random);
  check_layer<ChannelAttention>({3, 8, 3, 5}, 8, Attention::ca, random);
}

TEST_CASE("channel attention is its formula, and takes statistics pooled elsewhere") {
  for (const Attention kind : {Attention::se, Attention::ca}) {
    Random random(0);
    const ChannelAttention attention(8, kind, random);
    const Variables p = attention.variables();
    const Variable x(random.normal({3, 8, 4, 5}));
    const auto score = [&](const Variable& pooled) {
      return convolve({relu(convolve({pooled}, {p[0], p[1]}))}, {p[2], p[3]});
    };
    Variable scores = score(mean(x, {2, 3}));
    if (kind == Attention::ca) scores = scores + score(max(x, {2, 3}));
    const Variable expected = x * sigmoid(scores);
    CHECK(relative_error(attention(x).value(), expected.value()) < 1e-6);

    const Variable tile = ChannelAttention::apply(slice(x, 3, 0, 2), attention.gate(attention.pool(x)));
    CHECK(relative_error(tile.value(), expected.value().slice(3, 0, 2)) < 1e-6);
  }
}

TEST_CASE("parameters have PyTorch's names and shapes") {
  Random random(0);
  Tree tree(random);
  CHECK(describe(tree) ==
        "blocks.0.res.0.weight[2, 2, 3, 3] blocks.0.res.2.weight[2, 2, 3, 3] "
        "up.conv.weight[2, 3, 6, 6] up.conv.bias[3] up.act.weight[3] "
        "attention.reduce.weight[5, 80, 1, 1] attention.reduce.bias[5] "
        "attention.expand.weight[80, 5, 1, 1] attention.expand.bias[80] ");
  CHECK(tree.parameter_count() == 72 + 222 + 885);
  tree.block.scale_rate(8);
  CHECK(tree.parameters()[1].rate_multiplier == 8);
  CHECK(tree.parameters()[2].rate_multiplier == 1);
}

TEST_CASE("loading a state is all or nothing") {
  Random random(0);
  const Tree tree(random);
  const Tree other(random);
  const auto difference = [&] {
    return relative_error(tree.block.first.weight(), other.block.first.weight());
  };
  State source = other.state();
  source["extra"] = Tensor::zeros({1});
  CHECK_THROWS_WITH(load_state(tree.state(), source), "load: tensor 'extra' is unused");
  source["up.conv.bias"] = Tensor::zeros({1});
  CHECK_THROWS_WITH(load_state(tree.state(), source), "load: expected 'up.conv.bias' of shape [3], got [1]");
  source.erase("up.conv.bias");
  CHECK_THROWS_WITH(load_state(tree.state(), source), "load: tensor 'up.conv.bias' is missing");
  CHECK(difference() > 0);
  load_state(tree.state(), other.state());
  CHECK(difference() == 0);
}

TEST_CASE("initialisers have the spread that they promise") {
  Random random(0);
  const Conv2d layer(16, 64, 3, random);
  const Tensor& weight = layer.weight();
  const auto near = [](double expected) { return doctest::Approx(expected).epsilon(0.03).scale(0); };
  CHECK(deviation(weight) == near(std::sqrt(1.0 / (3 * 144))));
  CHECK(deviation(Conv2d(16, 64, 3, random, {.transposed = true}).weight()) ==
        near(std::sqrt(1.0 / (3 * 576))));
  init::kaiming_normal(weight, random);
  CHECK(deviation(weight) == near(std::sqrt(2.0 / 144)));
  init::xavier_uniform(weight, random);
  CHECK(deviation(weight) == near(std::sqrt(2.0 / (144 + 576))));

  init::pass_through(weight, 3);
  layer.bias().fill(0);
  const Variable x(random.normal({1, 16, 3, 3}));
  const Tensor y = layer(x).value();
  CHECK(relative_error(y.slice(1, 0, 3), x.value().slice(1, 0, 3)) < 2e-5);
  CHECK(deviation(y.slice(1, 3, 64)) > 0.1);
}

TEST_CASE("losses") {
  const Variable output = Variable::leaf(Tensor::from(std::vector<double>{4, -2}, {2}));
  const Variable target(Tensor::from(std::vector<double>{1, 1.5}, {2}));
  CHECK(l1_loss(output, target).value().item() == 3.25);
  CHECK(l2_loss(output, target).value().item() == 10.625);
  CHECK(charbonnier_loss(output, target, 4).value().item() == doctest::Approx((5 + std::hypot(3.5, 4)) / 2));
  CHECK(gradcheck([&] { return l1_loss(output, target); }, {output}).passed);
  CHECK(gradcheck([&] { return l2_loss(output, target); }, {output}).passed);
  CHECK(gradcheck([&] { return charbonnier_loss(output, target, 4); }, {output}).passed);
  CHECK_THROWS_WITH(l1_loss(output, sum(target)), "l1_loss: expected a target of shape [2], got []");
}

TEST_CASE("the geometric loss is the geometric mean of the images' errors") {
  const Variable output = Variable::leaf(Tensor::from(std::vector{1.0, -1.0, 10.0, 4.0}, {2, 1, 1, 2}));
  const Variable target(Tensor::zeros(output.shape(), DType::float64));
  CHECK(geometric_loss(output, target, 1).value().item() == doctest::Approx(std::sqrt(2 * 8)));
  CHECK(geometric_loss(target, target, 0.5).value().item() == doctest::Approx(0.5));
  CHECK(gradcheck([&] { return geometric_loss(output, target); }, {output}).passed);
}

TEST_CASE("the PSNR loss gives the mean of the images' PSNRs") {
  const Variable output = Variable::leaf(Tensor::from(std::vector{0.1, -0.1, 0.002, 0.014}, {2, 1, 1, 2}));
  const Variable target(Tensor::zeros(output.shape(), DType::float64));
  CHECK(-20 * std::log10(psnr_loss(output, target, 0).value().item()) == doctest::Approx((20 + 40) / 2.0));
  CHECK(psnr_loss(target, target, 0.5).value().item() == doctest::Approx(0.5));
  CHECK(gradcheck([&] { return psnr_loss(output, target); }, {output}).passed);
}

TEST_CASE("the high-frequency loss counts an error more where the target has detail") {
  const Tensor target = Tensor::zeros({1, 3, 6, 20}, DType::float64);
  target.slice(3, 0, 10, 2).fill(1);  // Stripes on the left, and nothing on the right.
  const auto loss_for_error_at = [&](Index column) {
    const Tensor output = target.clone();
    output.select(3, column).fill(0.5);
    return high_frequency_loss(Variable(output), Variable(target), 4).value().item();
  };
  CHECK(loss_for_error_at(5) == doctest::Approx(5 * loss_for_error_at(17)));
  const Variable shifted = Variable::leaf(target + 0.25);
  const auto loss = [&] { return high_frequency_loss(shifted, Variable(target), 4); };
  CHECK(loss().value().item() == doctest::Approx(0.25));
  CHECK(gradcheck(loss, {shifted}).passed);
}

TEST_CASE("the relativistic loss is the cross-entropy of each score against the other side's mean") {
  const Variable real = Variable::leaf(Tensor::from(std::vector<double>{3, 1}, {2}));
  const Variable fake = Variable::leaf(Tensor::from(std::vector<double>{0, 2}, {2}));
  const auto surprise = [](double margin) { return std::log1p(std::exp(-margin)); };
  CHECK(relativistic_loss(real, fake).value().item() == doctest::Approx((surprise(2) + surprise(0)) / 2));
  CHECK(gradcheck([&] { return relativistic_loss(real, fake); }, {real, fake}).passed);
}

TEST_CASE("spectral normalisation divides by the largest singular value") {
  // The rows are orthogonal, with lengths 5 and 10.
  const Variable weight = Variable::leaf(Tensor::from(std::vector<double>{3, 4, 0, 8, -6, 0}, {2, 3, 1, 1}));
  const Tensor direction = Random(0).normal({1, 2}, DType::float64);
  for (int step = 0; step < 20; ++step) refine_singular_vector(direction, weight.value());
  CHECK(relative_error(spectrally_normalized(weight, direction).value(), weight.value() / 10) < 1e-9);
  CHECK(gradcheck([&] { return spectrally_normalized(weight, direction); }, {weight}).passed);
}

}  // namespace
}  // namespace srgrad::nn
