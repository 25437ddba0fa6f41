#include "sr/train/sampler.h"

#include <cmath>

#include "sr/degrade/degradation.h"
#include "sr/degrade/kernels.h"
#include "sr/degrade/resize.h"
#include "sr/image/image.h"
#include "tensor/map.h"

namespace srgrad::sr {
namespace {

constexpr Index kernels_per_scale = 8192;
constexpr double max_noise = 25.0 / 255;

// Steps fork the seed's generator by their number, so other uses take labels from the far end.
constexpr std::uint64_t kernel_bank_label = ~std::uint64_t{1};
constexpr std::uint64_t scale_label = ~std::uint64_t{2};

template <class T>
void send(const std::vector<T>& values, const Tensor& target) {
  target.copy_from(Tensor::from(values, target.shape()));
}

Tensor wide_gaussian(Random& random, double degrees, Index lined_up_for) {
  const double along = std::sqrt(random.uniform(0.6, 12));
  const double across = std::sqrt(random.uniform(0.6, 12));
  return gaussian_kernel({along, across, degrees}, lined_up_for, Sampler::kernel_size);
}

Tensor usrnet_paper_kernel(Random& random) {
  if (random.below(2) == 0) return shake_kernel(random, Sampler::kernel_size);
  return wide_gaussian(random, random.uniform(0, 180), 1);
}

}  // namespace

Tensor training_kernel(Random& random, Index scale) {
  constexpr Index size = Sampler::kernel_size;
  const Index lined_up_for = random.below(2) == 0 ? 1 : scale;  // Centred, or shifted as named kernels are.
  const double degrees = random.uniform(0, 180);
  const double percent = random.uniform(0, 100);
  if (percent < 35) return wide_gaussian(random, degrees, lined_up_for);
  if (percent < 67) return shake_kernel(random, size);
  if (percent < 70) return motion_kernel(random.uniform(2, 20), degrees, scale, size);
  if (percent < 90) {
    const double deviation = random.uniform(0.3, 2);
    return gaussian_kernel({deviation, deviation, 0}, lined_up_for, size);
  }
  return bicubic_kernel(scale, size);
}

Sampler::Sampler(ImagePool pool, const TrainSettings& settings, bool varied_degradation, Index rank)
    : pool_(std::move(pool)),
      settings_(settings),
      varied_degradation_(varied_degradation),
      as_papers_(settings.sampler == "paper"),
      count_(settings.batch * settings.accumulate),
      first_(rank * count_),
      truths_(pool_.truths().make_plan(count_, settings.patch)) {
  SRGRAD_REQUIRE(pool_.shortest_side() >= settings.patch,
                 "sampler: expected images of at least {} pixels a side, got {}", settings.patch,
                 pool_.shortest_side());
  if (pool_.pair_scale() > 0) {
    SRGRAD_REQUIRE(!varied_degradation && pool_.pair_scale() == settings.scale,
                   "sampler: pairs at x{} suit only a model of that scale that takes no kernel",
                   pool_.pair_scale());
    lows_ = pool_.lows().make_plan(count_, settings.patch / settings.scale);
  }
  kernels_ = Tensor::empty({count_, 1, kernel_size, kernel_size}, DType::float32, pool_.device());
  noise_levels_ = Tensor::empty({count_, 1, 1, 1}, DType::float32, pool_.device());
  noise_keys_ = Tensor::empty({count_}, DType::int64, pool_.device());
  traits_ = Tensor::empty({count_, 2, 1, 1}, DType::float32, pool_.device());
}

Index Sampler::scale_at(Index step) const {
  if (settings_.scale > 0) return settings_.scale;
  return 1 + (as_papers_ ? Random(settings_.seed).fork(scale_label).fork(step).below(max_scale)
                         : step % max_scale);
}

// Making a batch's kernels would take a good part of a GPU's step. So they are drawn from a large bank,
// whose entries depend only on the seed and are made on first use.
const std::vector<float>& Sampler::draw_kernel(Random& random, Index scale) {
  const Index entry = scale * kernels_per_scale + random.below(kernels_per_scale);
  std::vector<float>& taps = kernel_bank_[entry];
  if (taps.empty()) {
    Random source = Random(settings_.seed).fork(kernel_bank_label).fork(entry);
    taps = (as_papers_ ? usrnet_paper_kernel(source) : training_kernel(source, scale)).to_vector<float>();
  }
  return taps;
}

Index Sampler::plan(Index step) {
  const Index scale = scale_at(step);
  const Index patch = settings_.patch;
  std::vector<Random> samples;
  std::vector<Square> squares;
  for (Index place = first_; place < first_ + count_; ++place) {
    Random& random = samples.emplace_back(Random(settings_.seed).fork(step).fork(place));
    squares.push_back(as_papers_ ? pool_.place_evenly(random, patch) : pool_.place_by_detail(random, patch));
  }
  pool_.truths().fill(truths_, squares);
  if (pool_.pair_scale() > 0) {
    for (Square& square : squares) {
      square.top /= scale;
      square.left /= scale;
    }
    pool_.lows().fill(lows_, squares);
  }
  if (varied_degradation_) plan_degradations(samples, scale);
  return scale;
}

void Sampler::plan_degradations(std::vector<Random>& samples, Index scale) {
  std::vector<float> kernels;
  std::vector<float> noise_levels;
  std::vector<Index> noise_keys;
  std::vector<float> traits;
  for (Random& random : samples) {
    kernels.append_range(draw_kernel(random, scale));
    // Ours is squared, since most photos have little noise, and the noisy samples weigh most in the loss.
    const double share = random.below(9) == 0 ? 0 : random.uniform(0, 1);
    noise_levels.push_back(static_cast<float>((as_papers_ ? share : share * share) * max_noise));
    noise_keys.push_back(random.key());
    traits.push_back(random.below(10) == 0 ? 1 : 0);
    traits.push_back(random.below(2) == 0 ? 1 : 0);
  }
  send(kernels, kernels_);
  send(noise_levels, noise_levels_);
  send(noise_keys, noise_keys_);
  send(traits, traits_);
}

Batch Sampler::make(Index scale, Index pass) const {
  const Index begin = pass * settings_.batch;
  const Index end = begin + settings_.batch;
  const Tensor patches = truths_.cut(begin, end);
  if (pool_.pair_scale() > 0) return {{lows_.cut(begin, end), scale}, patches};
  if (!varied_degradation_) return {{bicubic_downscale(patches, scale), scale}, patches};

  const Tensor kernels = kernels_.slice(0, begin, end);
  const Tensor levels = noise_levels_.slice(0, begin, end);
  const Tensor keys = noise_keys_.slice(0, begin, end);
  if (as_papers_) {
    return {{add_noise(blur_and_decimate(patches, kernels, scale), levels, keys), scale, kernels, levels},
            patches};
  }

  // A grey photo has the same noise in all three channels, which a network would otherwise take for detail.
  const Tensor traits = traits_.slice(0, begin, end);
  const auto grey_if_chosen = [&](const Tensor& x) {
    return map<functor::Lerp>(x, x.slice(1, 1, 2), traits.slice(1, 0, 1));
  };
  const Tensor truth = grey_if_chosen(patches);
  // Even a noiseless photo is rounded to 8 bits. A network that never saw that would amplify it.
  const Tensor clean = round_to_8_bits(blur_and_decimate(truth, kernels, scale));
  const Tensor noisy = grey_if_chosen(add_noise(clean, levels, keys));
  // Files clip their noise. The benchmarks do not.
  const Tensor low = map<functor::Lerp>(noisy, map<functor::Clamp>(noisy, 0.0, 1.0), traits.slice(1, 1, 2));
  return {{low, scale, kernels, levels}, truth};
}

}  // namespace srgrad::sr
