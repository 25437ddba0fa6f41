// Lesson 3: writing an op, and checking its gradient.
//
// An op computes its value from tensors, and records a rule. In the backward pass the rule is given
// g = dloss/d(value), and owes each input its own gradient. Ours is the length of a vector at every pixel:
//
//   m = sqrt(a^2 + b^2 + epsilon^2),    dloss/da = g a / m,    dloss/db = g b / m.
#include <cmath>

#include "autograd/gradcheck.h"
#include "autograd/graph.h"
#include "examples/lesson.h"
#include "tensor/map.h"

using namespace srgrad;
using namespace srgrad::lesson;

constexpr double epsilon = 0.02;  // Rounds the corner at zero, where a length has no derivative.

Variable length(const Variable& a, const Variable& b) {
  const Tensor m = map<functor::Sqrt>(a.value() * a.value() + b.value() * b.value() + epsilon * epsilon);
  // The rule runs much later, so it saves what it needs. Saved notices if a tensor is changed meanwhile.
  const auto rule = [a = Saved(a.value()), b = Saved(b.value()), m = Saved(m)](Backward& pass) {
    const Tensor share = pass.grad() / pass.load(m);
    pass.add(0, share * pass.load(a));  // add() also sums over any axes along which the input was broadcast.
    pass.add(1, share * pass.load(b));
  };
  return record("length", m, {a, b}, rule);
}

// The commonest mistake: the derivative is right, but the rule forgets to multiply by pass.grad().
Variable careless_square(const Variable& x) {
  return record("careless_square", x.value() * x.value(), {x},
                [x = Saved(x.value())](Backward& pass) { pass.add(0, 2 * pass.load(x)); });
}

// Any rule can be tested against (f(a + h) - f(a - h)) / 2h. That is off by about h^2 from curvature, and by
// about (the type's precision) / h from rounding. The best h lies between the two.
void choose_a_step() {
  const auto error = [](double h, DType dtype) {
    const auto f = [&](double a) {
      return length(Variable(Tensor::full({}, a, dtype)), Variable(Tensor::full({}, 0.4, dtype)))
          .value()
          .item();
    };
    const double exact = 0.3 / std::sqrt(0.3 * 0.3 + 0.4 * 0.4 + epsilon * epsilon);
    return std::abs((f(0.3 + h) - f(0.3 - h)) / (2 * h) - exact);
  };
  fmt::print("The error of a central difference\n  {:>6} {:>8} {:>8}  correct digits in float64\n", "h",
             "float32", "float64");
  for (int digits = 1; digits <= 12; ++digits) {
    const double h = std::pow(10, -digits);
    const double in_double = error(h, DType::float64);
    fmt::print("  {:6.0e} {:8.0e} {:8.0e}  {}\n", h, error(h, DType::float32), in_double,
               bar(-std::log10(in_double) / 13));
  }
  claim(error(1e-6, DType::float64) < 1e-9 && error(1e-6, DType::float32) > 1e-4,
        "gradcheck's step of 1e-6 needs float64");
}

void check_the_rules() {
  fmt::print("\ngradcheck moves each input element in turn\n");
  Random random(0);
  const Variable a = Variable::leaf(random.normal({3, 4}, DType::float64));
  const Variable b = Variable::leaf(random.normal({4}, DType::float64));  // Broadcast over a's rows.
  claim(gradcheck([&] { return length(a, b); }, {a, b}).passed, "length passes");

  // It weights the outputs at random. With a plain sum g would be 1, and this mistake would pass.
  const GradcheckResult careless = gradcheck([&] { return careless_square(a); }, {a});
  claim(!careless.passed, "careless_square fails: " + careless.message);
}

// The op now works with all the others. The total variation of an image is the summed length of its slope.
// Noise has much of it and photos have little, so we look for an image near the noisy one that has less.
// roll() shifts an image along an axis and wraps it round, so roll(x) - x is a slope.
void denoise() {
  const Tensor truth = cat_eye();
  const Tensor noisy = truth + 0.1 * Random(1).normal(truth.shape());
  const auto steepness = [](const Variable& x) { return length(roll(x, 2, 1) - x, roll(x, 3, 1) - x); };

  const Variable x = Variable::leaf(noisy.clone());
  for (int step = 0; step < 60; ++step) {
    sum(square(x - Variable(noisy)) / 2 + 0.07 * steepness(x)).backward();
    x.value().copy_from(x.value() - 0.06 * x.take_grad());
  }
  fmt::print("\nDenoising with it\n");
  claim(sr::psnr(x.value(), truth) > sr::psnr(noisy, truth) + 6, "less variation gains over 6 dB");
  draw("03_op.png", {{{"the truth", truth},
                      {"its steepness", 4 * steepness(Variable(truth)).value()},
                      scored("noisy", noisy, truth),
                      scored("denoised", x.value(), truth)}});
}

int main() {
  choose_a_step();
  check_the_rules();
  denoise();
}

// Try: swap a and b in length's rule, and read what gradcheck says. Then write length with the ops of
// autograd/ops.h alone. How many nodes does that make, and how many tensors do they keep alive?
