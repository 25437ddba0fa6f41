// Lesson 10: MSRAFFN, the multi-scale recursive attention feature fusion network.
//
// USRNet is told how the image was degraded. MSRAFFN is not: it has only ever seen bicubic shrinking, at one
// scale, and has learned the way back. It works on the small image until the very end, which is cheap, and
// predicts only what a bicubic enlargement lacks.
//
// We write the paper's equations with bare ops, feed them the shipped weights by name, and look inside.
#include "autograd/convolution.h"
#include "examples/lesson.h"
#include "sr/degrade/resize.h"
#include "sr/models/model.h"

using namespace srgrad;
using namespace srgrad::lesson;

constexpr Index scale = 4;

struct Network {
  nn::State weights;

  Variable get(const std::string& name, const Variable& like) const {
    return Variable(weights.at(name).to(like.dtype()));
  }

  Variable conv(const std::string& name, const Variable& x, bool enlarges = false) const {
    const Variable weight = get(name + ".weight", x);
    const ConvGeometry geometry = enlarges ? ConvGeometry{scale, 2} : ConvGeometry{1, weight.size(2) / 2};
    return convolve(
        {x},
        {.weight = weight, .bias = get(name + ".bias", x), .geometry = geometry, .transposed = enlarges});
  }

  // PReLU is x where x is positive, and a learned slope times x elsewhere.
  Variable activated(const std::string& name, const Variable& x, bool enlarges = false) const {
    return prelu(conv(name + ".conv", x, enlarges), get(name + ".act.weight", x));
  }

  // Multi-scale, equations 3 to 6. No image is resized: each branch mixes the block's input with the branch
  // before, and applies a 3 x 3 convolution. So it sees one pixel further in each direction.
  Variables branches(const Variable& x) const {
    Variables results = {activated("blocks.0.branches.0", x)};
    for (int i = 0; weights.contains(fmt::format("blocks.0.mixes.{}.weight", i)); ++i) {
      const Variable mixed = conv(fmt::format("blocks.0.mixes.{}", i), concatenate({x, results.back()}, 1));
      results.push_back(activated(fmt::format("blocks.0.branches.{}", i + 1), mixed));
    }
    return results;
  }

  // Attention feature fusion, equations 7 and 8, with lesson 9's gate.
  Variable block(const Variable& x) const {
    const Variable fused = conv("blocks.0.fuse", concatenate(branches(x), 1));
    const Variable hidden = relu(conv("blocks.0.attention.reduce", mean(fused, {2, 3})));
    const Variable gate = sigmoid(conv("blocks.0.attention.expand", hidden));
    return x + activated("blocks.0.out", fused * gate);
  }

  // Equation 1.
  Variable shallow_features(const Variable& low) const {
    return activated("head.1", activated("head.0", low));
  }

  // Recursive, equation 2: the same block again and again, reminded of the shallow features each time.
  // A transposed convolution then stamps an 8 x 8 pattern for each small pixel, 4 pixels apart.
  Variable detail(const Variable& low) const {
    const Variable shallow = shallow_features(low);
    Variable x = shallow;
    for (int i = 0; weights.contains(fmt::format("merges.{}.weight", i)); ++i) {
      x = conv(fmt::format("merges.{}", i), concatenate({block(x), shallow}, 1));
    }
    return conv("tail", activated("upsample", activated("refine", x), /*enlarges=*/true));
  }
};

// Which pixels does a branch's middle pixel depend on? Those where its gradient is not zero. We use float64,
// whose plain loops leave exact zeros where Winograd would leave rounding errors.
Tensor influence(const Network& network, const Tensor& features, size_t branch) {
  const Variable x = Variable::leaf(features.slice(2, 18, 30).slice(3, 18, 30).to(DType::float64));
  sum(square(slice(slice(network.branches(x)[branch], 2, 6, 7), 3, 6, 7))).backward();
  return sqrt(sqrt(mean(square(Variable(x.grad())), {1}))).value();  // The second root lifts the faint rim.
}

int main() {
  const Tensor truth = cat_eye(192);
  const Variable low(sr::bicubic_downscale(truth, scale));
  const auto model = shipped_model("msraffn-small", scale);
  const Network network{model->state()};

  const Tensor bicubic = resize(low, 192, 192, Interpolation::bicubic).value();
  const Tensor detail = network.detail(low).value();
  const Tensor high = bicubic + detail;
  fmt::print("msraffn-small has {} parameters\n", model->parameter_count());
  claim(max_difference(high, model->forward({.low = low.value(), .scale = scale}).value()) < 1e-4,
        "these equations are the library's MSRAFFN");
  claim(sr::psnr(high, truth) > sr::psnr(bicubic, truth) + 0.3,
        fmt::format("its detail takes {:.2f} dB to {:.2f}", sr::psnr(bicubic, truth), sr::psnr(high, truth)));

  fmt::print("\nReceptive fields within a block\n");
  const Variable shallow = network.shallow_features(low);
  const Variables branches = network.branches(shallow);
  Row features;
  Row fields;
  for (size_t i = 0; i < branches.size(); ++i) {
    const Tensor field = influence(network, shallow.value(), i);
    size_t pixels = 0;
    for (const double value : field.to_vector<double>()) pixels += value > 0 ? 1 : 0;
    const size_t side = 2 * i + 3;
    claim(pixels == side * side, fmt::format("branch {} sees {} x {} pixels", i + 1, side, side));
    const Tensor three = branches[i].value().slice(1, 0, 3);
    features.push_back(
        {fmt::format("branch {}: three channels", i + 1), amplified(three - mean(three, {2, 3}))});
    fields.push_back({fmt::format("branch {}: what one pixel sees", i + 1), field / max(field)});
  }
  const Row results = {scored("bicubic", bicubic, truth),
                       {"+ the network's detail, amplified", amplified(detail)},
                       scored("= MSRAFFN", high, truth),
                       {"the truth", truth}};
  draw("10_msraffn.png", {results, features, fields});
}

// Try: replace the gate with its mean, or skip the second pass through the block. Which costs more?
// Then make `low` with a wide Gaussian blur, as in lesson 6, and compare with USRNet.
