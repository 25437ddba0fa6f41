// Trains the network of `--kernel auto`:  train_blur_net PHOTOS OUT.safetensors STEPS [START.safetensors]
#include <algorithm>
#include <cmath>
#include <numeric>

#include "autograd/ops.h"
#include "nn/optimizer.h"
#include "nn/schedule.h"
#include "sr/degrade/degradation.h"
#include "sr/degrade/resize.h"
#include "sr/estimate/blur_net.h"
#include "sr/estimate/cosine.h"
#include "sr/image/image.h"
#include "sr/models/config.h"
#include "tensor/io/tensor_file.h"
#include "tensor/map.h"
#include "tensor/ops.h"

namespace srgrad::sr {
namespace {

constexpr std::array<Index, max_scale> pictures_per_scale = {11, 9, 6, 6};
constexpr Index pictures = std::accumulate(pictures_per_scale.begin(), pictures_per_scale.end(), Index{0});
constexpr Index patches_per_picture = 7;
constexpr Index kernel_size = 29;

// Patches are blurred periodically, with a margin. These low-resolution sides are whole JPEG blocks.
constexpr std::array<Index, max_scale> sides = {48, 40, 40, 32};

// A photo's luma, H x W, shrunk by each of 1 to 4.
using Pyramid = std::array<Tensor, max_scale>;

Pyramid make_pyramid(const Tensor& luma) {
  Pyramid pyramid;
  for (Index scale = 1; scale <= max_scale; ++scale) {
    pyramid[scale - 1] = average_pool(Variable(luma), scale, scale).value().contiguous();
  }
  return pyramid;
}

// Stands in for text, screenshots and pixel art: strokes and boxes of flat tones, with hard edges.
Tensor make_drawing(Random& random) {
  constexpr Index side = 256;
  Tensor drawing = Tensor::full({side, side}, random.below(2) == 0 ? 1 : random.uniform());
  const Index pen = 1 + random.below(6);
  const double ink = random.below(2) == 0 ? 0 : random.uniform();
  const bool has_one_ink = random.below(2) == 0;
  for (Index strokes = (50 + random.below(4000)) / (pen * pen); strokes >= 0; --strokes) {
    Tensor box = drawing;
    for (const int axis : {0, 1}) {
      const Index start = random.below(side);
      const Index length =
          pen * (random.below(2) == 0 ? 1 : 1 + random.below(random.below(50) == 0 ? 40 : 6));
      box = box.slice(axis, start, std::min(side, start + length));
    }
    box.fill(has_one_ink ? ink : random.uniform());
  }
  return drawing;
}

std::vector<Pyramid> read_photos(const Path& folder) {
  std::vector<Pyramid> photos;
  for (const Path& file : list_images(folder)) {
    const Tensor weights = Tensor::from<float>({0.299F, 0.587F, 0.114F}, {1, 3, 1, 1});
    const Tensor luma = dot(read_rgb(file), weights, {1}).select(0, 0).select(0, 0);
    const Index least_side = std::min(luma.size(0), luma.size(1));
    if (least_side >= 128) photos.push_back(make_pyramid(luma));
    // Halving hides a photo's own noise and compression, which would otherwise give away that it is
    // unblurred.
    if (least_side >= 256 && photos.size() % 3 == 0) {
      photos.push_back(make_pyramid(bicubic_downscale(crop_to_multiple(luma, 2), 2)));
    }
  }
  SRGRAD_REQUIRE(!photos.empty(), "expected photos of at least 128 pixels a side");
  Random random(0);
  for (size_t i = photos.size() / 12; i > 0; --i) photos.push_back(make_pyramid(make_drawing(random)));
  return photos;
}

// 1 x K x H x W at high resolution: the strongest of some random patches, in one of eight orientations.
Tensor cut_patches(const Pyramid& photo, Index scale, Random& random) {
  const Tensor& low = photo[scale - 1];
  const Index side = sides[scale - 1];
  const Index margin = (side - BlurNet::patch) / 2;
  std::vector<std::tuple<float, Index, Index>> candidates(patches_per_picture * (1 + random.below(6)));
  for (auto& [weakness, top, left] : candidates) {
    top = random.below(low.size(0) - side + 1);
    left = random.below(low.size(1) - side + 1);
    weakness = -BlurNet::edge_strength(low.data<float>() + (top + margin) * low.size(1) + left + margin,
                                       low.size(1));
  }
  std::ranges::sort(candidates);
  candidates.resize(patches_per_picture);
  const Index turn = random.below(8);
  Tensors patches;
  for (const auto& [weakness, top, left] : candidates) {
    Tensor patch =
        photo[0].slice(0, scale * top, scale * (top + side)).slice(1, scale * left, scale * (left + side));
    if ((turn & 1) != 0) patch = patch.flip(0);
    if ((turn & 2) != 0) patch = patch.flip(1);
    patches.push_back(((turn & 4) != 0 ? patch.transpose() : patch).unsqueeze(0).unsqueeze(0));
  }
  return concatenate(patches, 1);
}

Tensor widen(const Tensor& kernel, double deviation) {
  return blur_and_decimate(kernel.reshape({1, 1, kernel_size, kernel_size}),
                           gaussian_kernel({deviation, deviation, 0}, 1), 1);
}

struct Problem {
  Tensor kernel;
  std::optional<Gaussian> answer;  // Nothing for a bicubic resize.
};

// A blur that is not Gaussian is answered with a Gaussian well inside it: undoing more would ring.
Problem draw_problem(Index scale, Random& random) {
  const auto stretch = static_cast<double>(scale);
  const double aperture = 0.35 * stretch;
  const double degrees = random.uniform(0, 180);
  const double percent = random.uniform(0, 100);
  if (percent < 27) return {bicubic_kernel(scale, kernel_size), {}};
  if (percent < 31) {
    const double radius = random.uniform(stretch, 7);
    const double deviation = std::hypot(0.35 * radius, aperture);
    return {widen(disk_kernel(radius, scale, kernel_size), aperture), Gaussian{deviation, deviation, 0}};
  }
  if (percent < 34) {
    const double length = random.uniform(2 * stretch, 18);
    return {widen(motion_kernel(length, degrees, scale, kernel_size), aperture),
            Gaussian{std::hypot(0.12 * length, aperture), aperture, degrees}};
  }
  if (percent < 38) return {shake_kernel(random, kernel_size), Gaussian{aperture + 0.2, aperture + 0.2, 0}};
  if (percent < 40 && scale > 1) {  // Plain decimation, answered with the narrowest Gaussian in use.
    return {gaussian_kernel({0.3, 0.3, 0}, scale, kernel_size), Gaussian{0.2 * stretch, 0.2 * stretch, 0}};
  }
  const auto deviation = [&] { return random.uniform(0.3 + 0.1 * stretch, 3.1 + 0.15 * stretch); };
  const double along = deviation();
  const Gaussian gaussian{along, percent < 76 ? along : deviation(), degrees};
  return {gaussian_kernel(gaussian, scale, kernel_size), gaussian};
}

void compress(const Tensor& planes, double coarseness) {
  static const JpegTransform transform;
  const Index side = planes.size(-1);
  for (Index top = 0; top < planes.count() / side; top += 8) {
    for (Index left = 0; left < side; left += 8) {
      float* corner = planes.data<float>() + top * side + left;
      const auto block = transform.inverse(quantise(transform.forward(corner, side), coarseness));
      for (Index i = 0; i < 64; ++i) corner[i / 8 * side + i % 8] = block[i];
    }
  }
}

struct Batch {
  Tensors patches;
  std::vector<float> known;
  std::vector<float> stakes;   // How much a wrong width costs: most at small scales and without noise.
  std::vector<float> answers;  // As the network's, with 1 or 0 in place of the log-odds.
};

// Adds one picture's blurred patches to the batch, with noise, compression and rounding.
void spoil(const Tensor& blurred, Index scale, Random& random, Batch& batch) {
  const double noise = random.below(3) == 0 ? 0 : 20.0 / 255 * std::pow(random.uniform(), 2);
  const double coarseness = random.below(6) == 0 ? 0.08 * std::pow(30, random.uniform()) : 0;
  Tensor low = blurred * (random.below(3) == 0 ? random.uniform(0.25, 1.2) : 1);
  if (noise > 0) low = add_noise(low, Tensor::full({1}, noise), Tensor::from<Index>({random.key()}, {1}));
  low = low.contiguous();
  if (coarseness > 0) compress(low, coarseness);
  const double levels = 255 * std::array{1.0, 1.0, 1.5, 1.5, 8.0}[random.below(5)];  // Grey, colour, 16 bits.
  const Index margin = (low.size(2) - BlurNet::patch) / 2;
  low = low.slice(2, margin, margin + BlurNet::patch).slice(3, margin, margin + BlurNet::patch);
  batch.patches.push_back(map<functor::Round>(map<functor::Clamp>(low, 0.0, 1.0) * levels) / levels);

  const double damage = 255 * noise + 8 * std::sqrt(coarseness);
  batch.stakes.push_back(static_cast<float>((0.5 + 2 / (1 + damage)) / std::sqrt(scale)));

  // The noise level is itself an estimate, and one that compression and colourless noise make too low.
  const bool is_missed = coarseness > 0 || random.below(10) == 0;
  const double told =
      noise * (is_missed ? random.uniform() : random.uniform(0.9, 1.1)) + random.uniform(0, 0.002);
  batch.known.append_range(BlurNet::describe(scale, told, coarseness));
}

Batch make_batch(const std::vector<Pyramid>& photos, Random random) {
  Batch batch;
  for (Index scale = 1; scale <= max_scale; ++scale) {
    for (Index picture = 0; picture < pictures_per_scale[scale - 1]; ++picture) {
      auto [kernel, answer] = draw_problem(scale, random);
      // Photos are seldom as sharp as these, and their own softness is not to be undone.
      if (random.below(4) == 0) kernel = widen(kernel, random.uniform(0.3, 0.8));
      const Tensor sharp = cut_patches(photos[random.below(std::ssize(photos))], scale, random);
      spoil(blur_and_decimate(sharp, kernel, scale), scale, random, batch);
      batch.answers.append_range(BlurNet::encode(answer.value_or(Gaussian{})));
      batch.answers.push_back(answer ? 0 : 1);
    }
  }
  return batch;
}

void train(const Path& folder, const Path& out, Index steps, const Path& start) {
  const std::vector<Pyramid> photos = read_photos(folder);
  Random random(steps);
  BlurNet net(random);
  if (!start.empty()) nn::load_state(net.state(), read_tensor_file(start).tensors);
  nn::Muon optimizer(net.parameters(),
                     {.rate = 0.005, .weight_decay = 0.02, .adam = {.rate = 1.5e-3, .clip_norm = 1}});
  const nn::Schedule schedule = nn::trapezoid_schedule(steps, 30, 0.9);

  constexpr Index report_every = 250;
  double width_error = 0;
  double cross_entropy = 0;
  for (Index step = 0; step < steps; ++step) {
    const Batch batch = make_batch(photos, random.fork(step));
    const Variable answers(Tensor::from(batch.answers, {pictures, 4}));
    const Variable output = net(concatenate(batch.patches, 0),
                                Tensor::from(batch.known, {pictures, std::ssize(batch.known) / pictures}));
    const Variable is_sharp = slice(answers, 1, 3, 4);
    const Variable odds = slice(output, 1, 3, 4);
    const Variable errors = abs(slice(output - answers, 1, 0, 3)) * (1 - is_sharp);
    const Variable surprise = mean(softplus(odds) - odds * is_sharp);
    (3 * mean(errors * Variable(Tensor::from(batch.stakes, {pictures, 1}))) + 0.5 * surprise).backward();
    optimizer.set_rate_factor(schedule(step));
    optimizer.step();

    width_error += sum(errors.value().slice(1, 0, 1)).item() / sum(1 - is_sharp.value()).item();
    cross_entropy += surprise.value().item();
    if ((step + 1) % report_every != 0 && step + 1 != steps) continue;
    const auto count = static_cast<double>(step % report_every + 1);
    fmt::print(stderr, "step {}: width off by {:.3f} pixels, cross-entropy {:.3f}\n", step + 1,
               width_error / count, cross_entropy / count);
    width_error = cross_entropy = 0;
    write_safetensors(out, {net.state(), {}});
  }
}

}  // namespace
}  // namespace srgrad::sr

int main(int argc, char** argv) {
  try {
    SRGRAD_REQUIRE(argc == 4 || argc == 5,
                   "usage: train_blur_net PHOTOS OUT.safetensors STEPS [START.safetensors]");
    srgrad::sr::train(argv[1], argv[2], std::stol(argv[3]), argc == 5 ? argv[4] : "");
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
  }
}
