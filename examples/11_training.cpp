// Lesson 11: training a model of your own.
//
// Super-resolution needs no labels: shrink any photo, and you have a question and its answer. A step of
// training cuts a batch of such pairs, measures the model's error, and moves every weight downhill.
#include <bit>

#include "examples/lesson.h"
#include "nn/init.h"
#include "nn/layers.h"
#include "nn/losses.h"
#include "nn/optimizer.h"
#include "nn/schedule.h"
#include "sr/degrade/resize.h"
#include "tensor/io/tensor_file.h"

using namespace srgrad;
using namespace srgrad::lesson;

constexpr Index scale = 2;
constexpr Index width = 16;
constexpr Index steps = 1024;

Variable bicubic(const Variable& low) {
  return resize(low, scale * low.size(2), scale * low.size(3), Interpolation::bicubic);
}

// A Module owns its layers, and knows their parameters by name. A ResBlock is x + conv(relu(conv(x))).
struct Net : nn::Module {
  explicit Net(Random random)
      : head(add<nn::Conv2d>("head", 3, width, 3, random)),
        first(add<nn::ResBlock>("first", width, random)),
        second(add<nn::ResBlock>("second", width, random)),
        tail(add<nn::Conv2d>("tail", width, 3 * scale * scale, 3, random)) {
    // With a silent last layer the model starts as bicubic, and need not spend its first steps learning that.
    nn::init::scale(tail.weight(), 0.01);
    nn::init::scale(tail.bias(), 0);
  }

  // The tail gives 2 x 2 colours for each small pixel, and pixel_shuffle lays them out side by side.
  Variable operator()(const Variable& low) const {
    return bicubic(low) + pixel_shuffle(tail(second(first(head(low - 0.5)))), scale);
  }

  nn::Conv2d& head;
  nn::ResBlock& first;
  nn::ResBlock& second;
  nn::Conv2d& tail;
};

// Flips and transposes make eight examples out of each one. They are views, as in lesson 1.
Tensor cut_batch(const Tensor& photo, Random& random) {
  constexpr Index side = 40;
  Tensors patches;
  for (int i = 0; i < 4; ++i) {
    const Index top = random.below(photo.size(2) - side + 1);
    const Index left = random.below(photo.size(3) - side + 1);
    Tensor patch = photo.slice(2, top, top + side).slice(3, left, left + side);
    if (random.below(2) == 1) patch = patch.flip(2);
    if (random.below(2) == 1) patch = patch.flip(3);
    patches.push_back(random.below(2) == 1 ? patch.transpose() : patch);
  }
  return concatenate(patches, 0);
}

double gain(const Net& net, const Tensor& truth) {
  const NoGrad no_grad;
  const Variable low(sr::bicubic_downscale(truth, scale));
  return sr::psnr(net(low).value(), truth) - sr::psnr(bicubic(low).value(), truth);
}

int main() {
  // A score means something only on pixels that training never saw. The eye ends at column 218.
  const Tensor training_photo = cat().slice(3, 220, 380);
  const Tensor truth = cat_eye();
  const Variable low(sr::bicubic_downscale(truth, scale));

  const Net net(Random(0));
  // Adam gives each weight a step of about the same size, however large its gradient. Muon does the same for
  // each direction of a weight matrix, which learns faster still. It leaves the small layers to Adam.
  nn::Muon optimizer(net.parameters(), {.rate = 0.02, .adam = {.rate = 3e-3}});
  const nn::Schedule schedule = nn::trapezoid_schedule(steps);  // Large steps explore, and small ones settle.

  fmt::print("{} parameters. dB gained over bicubic:\n{:>6} {:>8} {:>7}\n", net.parameter_count(), "step",
             "trained", "unseen");
  Random random(1);
  for (Index step = 1; step <= steps; ++step) {
    const Tensor high = cut_batch(training_photo, random);
    nn::l1_loss(net(Variable(sr::bicubic_downscale(high, scale))), Variable(high)).backward();
    optimizer.set_rate_factor(schedule(step - 1));
    optimizer.step();  // It uses the gradients up, so there is nothing to zero.

    if (!std::has_single_bit(static_cast<size_t>(step))) continue;
    const double unseen = gain(net, truth);
    fmt::print("{:6} {:+8.2f} {:+7.2f} {}\n", step, gain(net, training_photo), unseen, bar(unseen / 1.5));
  }
  claim(gain(net, truth) > 0.5, "seconds of training on part of one photo beat bicubic");
  const Tensor result = net(low).value();

  // The weights are just named tensors. PyTorch reads this file too.
  write_safetensors("11_training.safetensors", {net.state()});
  const Net loaded(Random(2));
  nn::load_state(loaded.state(), read_tensor_file("11_training.safetensors").tensors);
  claim(max_difference(loaded(low).value(), result) < 1e-6, "the saved weights give the same picture");

  draw("11_training.png", {{{"the input", low.value()},
                            scored("bicubic", bicubic(low).value(), truth),
                            scored("your model", result, truth),
                            {"the truth", truth}}});
}

// Try: nn::Adam in Muon's place; no `bicubic(low) +`; ten times the steps. When do the two gains part ways?
// docs/architecture.md shows how to give a model to `srgrad train` and `srgrad upscale`.
