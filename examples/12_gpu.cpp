// Lesson 12: the same code on the GPU.
//
//   lesson_12_gpu [DEVICE]
//
// Every tensor lives on a Device, and an op runs where its inputs are. Nothing above tensor/backend.h knows
// which one that is. So a program moves to the GPU by moving its weights and its inputs.
//
// The default, "auto", is a GPU if one works and otherwise the CPU. We hold it against "reference", whose
// kernels are plain loops. If you have no GPU, also try "emulated": it runs the CUDA kernels' own source on
// the CPU, and calls itself cuda:0.
#include <chrono>

#include "examples/lesson.h"
#include "nn/layers.h"
#include "nn/losses.h"
#include "nn/optimizer.h"
#include "sr/degrade/resize.h"
#include "sr/models/model.h"

using namespace srgrad;
using namespace srgrad::lesson;

Tensor upscale_on(Device device, const Tensor& low, std::string_view label) {
  const NoGrad no_grad;
  const auto model = shipped_model("msraffn-small", 2, device);
  const sr::Observation observation{.low = low.to(device), .scale = 2};

  // On a GPU an op only joins a queue, and returns at once. A clock must wait for the queue to empty.
  const auto start = std::chrono::steady_clock::now();
  const Tensor high = model->forward(observation).value();
  device.synchronize();
  const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
  fmt::print("  {:10} {:5} {:8.1f} ms, the first call's set-up included\n", device.name(), label,
             time.count());
  return high.to(Device::cpu());
}

// One convolution learns to sharpen. Layers this small take a GPU less time than it takes to launch them. So
// Device::record captures the whole step once, and replays it with a single launch. A CPU just runs it.
std::vector<float> train_on(Device device, const Tensor& photo) {
  Random random(0);  // It gives the same numbers on every device.
  nn::Conv2d layer(3, 3, 3, random);
  layer.to(device);
  nn::Adam optimizer(layer.parameters(), {.rate = 0.005});

  // A replay does the same work at the same addresses. What varies goes through tensors made beforehand, and
  // nothing inside may read a value back, as item() does.
  const Tensor sharp = Tensor::zeros({1, 3, 16, 16}, DType::float32, device);
  const Tensor last_loss = Tensor::zeros({}, DType::float32, device);
  const auto step = device.record([&] {
    const Variable blurred = average_pool(pad(Variable(sharp), {1, 1, 1, 1}, PadMode::replicate), 3, 1);
    const Variable loss = nn::l2_loss(layer(blurred), Variable(sharp));
    loss.backward();
    optimizer.step();
    last_loss.copy_from(loss.value());
  });

  std::vector<float> losses;
  for (Index i = 0; i < 6; ++i) {
    sharp.copy_from(photo.slice(2, i, i + 16).slice(3, i, i + 16));
    step();
    losses.push_back(last_loss.item());  // This waits for the device. A real run reads it only now and then.
  }
  return losses;
}

int main(int argc, char** argv) try {
  const Device device(argc > 1 ? argv[1] : "auto");
  const Device reference = Device::reference();
  const Tensor truth = cat_eye(48);
  const Tensor low = sr::bicubic_downscale(truth, 2);

  // Tensor cores are fast because they multiply with fewer bits: 11 in tf32 and 8 in bf16, for float32's 24.
  struct Mode {
    std::string_view name;
    Precision precision;
    double levels;  // The error that we accept, out of 255.
  };
  std::vector<Mode> modes = {{"fp32", Precision::fp32, 0.01}};
  if (!device.is_host())
    modes.insert(modes.end(), {{"tf32", Precision::tf32, 1}, {"bf16", Precision::bf16, 4}});

  fmt::print("Upscaling\n");
  const Tensor expected = upscale_on(reference, low, "");
  Row pictures = {{"the input", low}, scored("reference", expected, truth)};
  for (const Mode& mode : modes) {
    device.set_precision(mode.precision);
    const Tensor high = upscale_on(device, low, mode.name);
    const double levels = 255 * max_difference(high, expected);
    claim(levels < mode.levels, fmt::format("it differs from the reference by {:.4f} grey levels", levels));
    pictures.push_back(
        {fmt::format("{}'s error, up to {:.0e} levels", mode.name, levels), amplified(high - expected)});
  }

  fmt::print("\nTraining\n  {:>10} {:>10}\n", "reference", device.name());
  device.set_precision(Precision::fp32);
  const std::vector<float> slow = train_on(reference, truth);
  const std::vector<float> fast = train_on(device, truth);
  for (size_t i = 0; i < slow.size(); ++i) fmt::print("  {:10.6f} {:10.6f}\n", slow[i], fast[i]);
  claim(max_difference(Tensor::from(slow, {6}), Tensor::from(fast, {6})) < 1e-5 && fast.back() < fast.front(),
        "the loss falls in the same way on both");
  draw("12_gpu.png", {pictures});
} catch (const Error& error) {  // The library's one exception.
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}

// Try: leave out `layer.to(device)`. Nothing moves between devices unasked, since a hidden copy would be the
// slowest part of the program. Then read cuda/conv/plain.cu beside lesson 4's plain loops.
