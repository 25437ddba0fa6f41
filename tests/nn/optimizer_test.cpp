#include "nn/optimizer.h"

#include <doctest/doctest.h>

#include <cmath>

#include "autograd/ops.h"
#include "nn/layers.h"
#include "nn/losses.h"
#include "nn/schedule.h"
#include "nn/weight_average.h"
#include "tensor/map.h"
#include "tensor/ops.h"
#include "tests/support/compare.h"

namespace srgrad::nn {
namespace {

using test::device_under_test;
using test::relative_error;

Tensor floats(const std::vector<float>& values) {
  return Tensor::from(values, {static_cast<Index>(values.size())}, device_under_test());
}

struct Point : Module {
  Point() : position(add_parameter("position", floats({1, -2, 0.5}))) {}
  const Variable& position;
};

// Two matrices of one shape, a tall one, a transposed one, and parameters for Adam.
struct Net : Module {
  explicit Net(Random random)
      : head(add<Conv2d>("head", 3, 17, 1, random, ConvOptions{.activation = Activation::prelu})),
        block(add<ResBlock>("block", 17, random)),
        widen(add<Conv2d>("widen", 17, 24, 1, random)),
        attention(add<ChannelAttention>("attention", 24, Attention::ca, random)),
        up(add<Conv2d>("up", 24, 16, 2, random, ConvOptions{.stride = 2, .transposed = true})) {}

  Variable operator()(const Variable& x) const {
    const FilterScope scope;
    return up(attention(widen(block(block(head(x))))));
  }

  Conv2d& head;
  ResBlock& block;
  Conv2d& widen;
  ChannelAttention& attention;
  Conv2d& up;
};

enum class Rule : std::uint8_t { sgd, adam, muon, soap };
constexpr Rule all_rules[] = {Rule::sgd, Rule::adam, Rule::muon, Rule::soap};

std::unique_ptr<Optimizer> make_optimizer(Rule rule, Module& module, Device device) {
  device.set_precision(Precision::fp32);
  module.to(device);
  const AdamOptions adam{.clip_norm = 0.5};
  if (rule == Rule::adam) return std::make_unique<Adam>(module.parameters(), adam);
  if (rule == Rule::muon) return std::make_unique<Muon>(module.parameters(), MuonOptions{.adam = adam});
  if (rule == Rule::soap) return std::make_unique<Soap>(module.parameters(), SoapOptions{.adam = adam});
  return std::make_unique<Sgd>(module.parameters(),
                               SgdOptions{.rate = 0.1, .momentum = 0.9, .clip_norm = 0.5});
}

// A whole training step, which reads its batch from tensors made outside it.
struct Training {
  explicit Training(Rule rule, std::uint64_t seed = 0, Device device = device_under_test())
      : net(Random(seed)),
        optimizer(make_optimizer(rule, net, device)),
        average(optimizer->flat(), 0.9),
        input(Tensor::zeros({2, 3, 3, 4}, DType::float32, device)),
        target(Tensor::zeros({2, 16, 6, 8}, DType::float32, device)) {}

  void prepare(Index step) const {
    Random random(step);
    input.copy_from(random.normal(input.shape()));
    target.copy_from(random.normal(target.shape()));
    optimizer->set_rate_factor(trapezoid_schedule(8, 2)(step));
  }

  void step() const {
    l2_loss(net(Variable(input)), Variable(target)).backward();
    optimizer->step();
    average.update();
  }

  void run(Index first, Index end) const {
    for (Index i = first; i < end; ++i) {
      prepare(i);
      step();
    }
  }

  // Copies of all that a step changes, apart from the average.
  State snapshot() const {
    State state = optimizer->state();
    state["weights"] = optimizer->flat().values();
    for (auto& [name, tensor] : state) tensor = tensor.clone();
    return state;
  }

  Net net;
  std::unique_ptr<Optimizer> optimizer;
  WeightAverage average;
  Tensor input;
  Tensor target;
};

void check_states(const State& actual, const State& expected, double tolerance = 0) {
  REQUIRE(actual.size() == expected.size());
  for (const auto& entry : expected) {
    INFO(entry.first);
    CHECK(relative_error(actual.at(entry.first), entry.second) <= tolerance);
  }
}

Tensor descend(const Point& point, Optimizer&& optimizer, int steps) {
  for (int step = 0; step < steps; ++step) {
    sum(square(point.position)).backward();
    optimizer.step();
  }
  return point.position.value();
}

TEST_CASE("SGD and Adam take PyTorch's steps") {
  const Point a;
  CHECK(relative_error(descend(a, Sgd(a.parameters(), {.rate = 0.1, .momentum = 0.9}), 4),
                       floats({-0.3086, 0.6172, -0.1543})) < 2e-6);
  const Point b;
  CHECK(relative_error(descend(b, Adam(b.parameters(), {.rate = 0.1}), 4),
                       floats({0.60372364, -1.601401645, 0.112471029})) < 2e-6);
}

TEST_CASE("a step is the clipped gradient times the rate, its multiplier and the schedule's factor") {
  Point point;
  point.scale_rate(8);
  Sgd sgd(point.parameters(), {.rate = 0.25, .clip_norm = 1});
  sgd.set_rate_factor(0.5);
  point.position.backward(floats({3, 0, -4}));
  sgd.step();
  CHECK(sgd.gradient_norm().item() == doctest::Approx(5));
  CHECK(relative_error(point.position.value(), floats({0.4, -2, 1.3})) < 1e-6);
  point.position.backward(floats({0, 0.5, 0}));  // Too short to be clipped.
  sgd.step();
  sgd.step();  // With no gradient.
  CHECK(relative_error(point.position.value(), floats({0.4, -2.5, 1.3})) < 1e-6);
  CHECK(sgd.step_count().item() == 3);
}

TEST_CASE("orthogonalize applies its polynomial to each singular value") {
  // A rotation times a diagonal, with a zero row below: its singular values are 3 and 0.4.
  const auto matrix = [](float s, float t) {
    return floats({0.6F * s, -0.8F * t, 0.8F * s, 0.6F * t, 0, 0}).reshape({1, 3, 2});
  };
  const auto lifted = [](double s) {
    s /= std::hypot(3, 0.4);
    for (int i = 0; i < 5; ++i) s = 3.4445 * s - 4.775 * std::pow(s, 3) + 2.0315 * std::pow(s, 5);
    return static_cast<float>(s);
  };
  const Tensor batch = concatenate({matrix(3, 0.4), matrix(0, 0), matrix(4e-5, 3e-4)}, 0);
  const Tensor expected =
      concatenate({matrix(lifted(3), lifted(0.4)), matrix(0, 0), matrix(lifted(0.4), lifted(3))}, 0);
  CHECK(relative_error(orthogonalize(batch), expected) < 1e-4);
  CHECK(relative_error(orthogonalize(batch.transpose()), expected.transpose()) < 1e-4);
}

TEST_CASE_TEMPLATE("weight decay shrinks the matrices, and nothing else", Kind, Muon, Soap) {
  Net net(Random(0));
  Kind(net.parameters(), {.rate = 0.5, .weight_decay = 0.2})
      .step();  // Without gradients, only the decay acts.
  const State start = Net(Random(0)).state();
  const State now = net.state();
  CHECK(test::relative_error(now.at("widen.weight"), start.at("widen.weight") * 0.9) < 1e-6);
  CHECK(test::relative_error(now.at("widen.bias"), start.at("widen.bias")) == 0);
}

TEST_CASE("Muon moves each large weight along its own orthogonalised momentum, and the rest as Adam does") {
  Net net(Random(0));
  Net twin(Random(0));
  net.to(DType::float64);
  twin.to(DType::float64);
  net.up.scale_rate(2);
  twin.up.scale_rate(2);
  const State start = Net(Random(0)).state();
  Muon muon(net.parameters());
  Adam adam(twin.parameters());
  const auto gradient = [](const Variable& x, int step) {
    return Random(step).normal(x.shape(), DType::float64);
  };
  for (const int step : {0, 1}) {
    for (const Net* model : {&net, &twin}) {
      for (const Variable& x : model->variables()) x.backward(gradient(x, step));
    }
    muon.step();
    adam.step();
  }

  State expected = twin.state();
  for (const std::string name : {"block.res.0.weight", "block.res.2.weight", "widen.weight", "up.weight"}) {
    const Variable weight(start.at(name));
    const int axis = name == "up.weight" ? 1 : 0;
    const auto direction = [&](const Tensor& momentum) {
      const Tensor rows = momentum.transpose(0, axis);
      return orthogonalize(rows.reshape({1, rows.size(0), -1})).reshape(rows.shape()).transpose(0, axis);
    };
    const Tensor velocity = gradient(weight, 1) + 0.9 * gradient(weight, 0);
    const Tensor moved = direction(gradient(weight, 0)) + direction(gradient(weight, 1) + 0.9 * velocity);
    expected[name] = weight.value() - (axis == 1 ? 0.02 : 0.01) * moved;
  }
  check_states(net.state(), expected, 1e-10);
}

TEST_CASE("SOAP finds the direction in which each axis's gradients vary most, and steps along it no more") {
  Random random(0);
  const Conv2d layer(18, 16, 2, random, {.bias = false});
  Soap soap(layer.parameters());
  const Variable weight = layer.variables()[0];
  const Tensor ones = Tensor::full(weight.shape(), 1);
  Tensor before;
  for (int step = 0; step < 300; ++step) {
    before = weight.value().clone();
    weight.backward(ones * random.normal({}) + 0.1 * random.normal(weight.shape()));
    soap.step();
  }
  for (const int axis : {1, 2, 3}) {
    const Tensor basis = soap.state().at(fmt::format("basis.0.{}", axis));
    const auto size = static_cast<double>(basis.size(1));
    const Tensor products = matmul(basis, basis.transpose());
    CHECK(dot(products, products).item() ==
          doctest::Approx(size).epsilon(1e-4));  // The rows are orthonormal.
    CHECK(max(map<functor::Abs>(sum(basis, {2}))).item() > 0.999 * std::sqrt(size));  // One is constant.
  }
  // Adam's step would lie almost wholly along `ones`.
  const Tensor moved = weight.value() - before;
  CHECK(std::sqrt(dot(moved, moved).item()) == doctest::Approx(0.01 * 0.9 * std::sqrt(16)).epsilon(1e-4));
  CHECK(std::pow(dot(moved, ones).item(), 2) < 0.02 * dot(moved, moved).item() * dot(ones, ones).item());
}

TEST_CASE("training lowers the loss, and agrees with the reference") {
  for (const Rule rule : all_rules) {
    const Training fast(rule);
    const Training plain(rule, 0, Device::reference());
    const auto loss = [&] {
      fast.prepare(0);
      return l2_loss(fast.net(Variable(fast.input)), Variable(fast.target)).value().item();
    };
    const double before = loss();
    for (const Training* training : {&fast, &plain}) {
      training->run(0, 1);
      training->run(0, 1);
    }
    CHECK(loss() < before);
    check_states(fast.snapshot(), plain.snapshot(), 1e-4);
  }
}

TEST_CASE("a recorded step, called five times, trains as the unrecorded one does") {
  for (const Rule rule : all_rules) {
    const Training direct(rule);
    direct.run(0, 5);
    const Training recorded(rule);
    const auto replay = device_under_test().record([&] { recorded.step(); });
    for (Index step = 0; step < 5; ++step) {
      recorded.prepare(step);
      replay();
    }
    CHECK(recorded.optimizer->step_count().item() == 5);
    check_states(recorded.snapshot(), direct.snapshot());
    check_states(recorded.average.state(), direct.average.state());
  }
}

TEST_CASE("a gradient that is not finite changes nothing, on the first step or later") {
  for (const Rule rule : all_rules) {
    const Training training(rule);
    for (const double poison : {NAN, INFINITY}) {
      const State before = training.snapshot();
      training.prepare(0);
      training.target.select(0, 1).fill(poison);
      training.step();
      CHECK_FALSE(std::isfinite(training.optimizer->gradient_norm().item()));
      check_states(training.snapshot(), before);
      training.run(0, 1);
    }
    CHECK(training.optimizer->step_count().item() == 2);
  }
}

TEST_CASE("the named states resume a run exactly") {
  for (const Rule rule : all_rules) {
    const Training original(rule);
    original.run(0, 2);
    const Training resumed(rule, 99);
    load_state(resumed.net.state(), original.net.state());
    load_state(resumed.optimizer->state(), original.optimizer->state());
    load_state(resumed.average.state(), original.average.state());
    original.run(2, 3);
    resumed.run(2, 3);
    check_states(resumed.snapshot(), original.snapshot());
    check_states(resumed.average.weights(), original.average.weights());
  }
}

TEST_CASE("the average warms up to its decay") {
  const Point point;
  const Sgd sgd(point.parameters());
  point.position.value().fill(1);
  const WeightAverage average(sgd.flat(), 0.2);
  point.position.value().fill(0);
  for (int i = 0; i < 4; ++i) average.update();
  const double left = 0.1 * (2.0 / 11) * 0.2 * 0.2;
  CHECK(relative_error(average.weights().at("position"), Tensor::full({3}, left)) < 1e-5);
}

TEST_CASE("optimisers refuse what would go wrong silently") {
  Point point;
  CHECK_THROWS_WITH(Sgd({}, {}), "optimizer: expected some parameters, got none");
  CHECK_THROWS_WITH(Sgd(point.parameters(), {.rate = -1}), "optimizer: expected a rate of 0 or more, got -1");
  CHECK_THROWS_WITH(Adam(point.parameters(), {.beta2 = 1}),
                    "optimizer: expected beta2 from 0 to below 1, got 1");
  CHECK_THROWS_WITH(Sgd(Parameters(2, point.parameters()[0])),
                    "optimizer: expected each parameter once, got 'position' again");
  Sgd first(point.parameters());
  const Sgd second(point.parameters());
  CHECK_THROWS_WITH(first.step(),
                    "optimizer: 'position' has since been moved, or given to another optimizer");
}

TEST_CASE("schedules") {
  const Schedule trapezoid = trapezoid_schedule(1000);
  CHECK(trapezoid(0) == doctest::Approx(1.0 / 30));
  CHECK(trapezoid(29) == 1);
  CHECK(trapezoid(299) == 1);
  CHECK(trapezoid(650) == doctest::Approx(0.5));
  CHECK(trapezoid(999) == doctest::Approx(1.0 / 700));
  CHECK(trapezoid(1000) == 0);
  CHECK(trapezoid_schedule(10, 0, 0)(9) == 1);
  CHECK(cosine_schedule(100)(0) == 1);
  CHECK(cosine_schedule(100, 10)(50) == doctest::Approx(0.5));
  CHECK(step_schedule(10)(9) == 1);
  CHECK(step_schedule(10)(20) == 0.25);
}

}  // namespace
}  // namespace srgrad::nn
