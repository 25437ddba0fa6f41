// Lesson 7: half-quadratic splitting, with a prior made by hand.
//
// The data step knows the camera, but nothing of photos. The most probable image minimises
//
//   |y - A x|^2 / (2 sigma^2) + lambda prior(x),
//
// where the prior is low for plausible images. The two terms are hard to minimise together. So give the first
// its own copy z of the image, add (mu / 2) |z - x|^2 to tie the copies together, and take turns:
//
//   z = argmin |y - A z|^2 + alpha |z - x|^2             alpha = mu sigma^2        The data step.
//   x = argmin |z - x|^2 / (2 beta^2) + prior(x)         beta^2 = lambda / mu      A denoiser!
//
// The second line is the most probable image behind z, if z had white noise of deviation beta. It knows
// nothing of A, so any denoiser can stand in for it.
#include <cmath>

#include "examples/lesson.h"
#include "sr/degrade/kernels.h"
#include "sr/models/data_step.h"
#include "sr/models/hqs.h"

using namespace srgrad;
using namespace srgrad::lesson;

constexpr Index scale = 2;
constexpr Index stages = 8;
constexpr double sigma = 3.0 / 255;

// Our prior is lesson 3's total variation, times this. At lambda = 1, a slope of 0.1 a pixel would then be
// e times less likely than none.
constexpr double strictness = 10;

// Chambolle's method (2004) finds its minimiser as z plus the divergence of a flow between neighbouring
// pixels. The flow runs from bright to dark, but is capped: it levels small bumps and barely dents an edge.
Variable denoise(const Variable& z, const Variable& beta) {
  const Variable cap = strictness * square(beta);
  Variable x = z;
  Variable down(Tensor::zeros(z.shape()));
  Variable right = down;
  for (int i = 0; i < 20; ++i) {
    const Variable slope_down = (roll(x, 2, -1) - x) / 4;
    const Variable slope_right = (roll(x, 3, -1) - x) / 4;
    // One steepness for all three colours, so that they keep their edges in the same places.
    const Variable brake = 1 + sqrt(mean(square(slope_down) + square(slope_right), {1})) / cap;
    down = (down + slope_down) / brake;
    right = (right + slope_right) / brake;
    x = z + (down - roll(down, 2, 1)) + (right - roll(right, 3, 1));
  }
  return x;
}

// mu rises from stage to stage. So beta falls: coarse structure is settled first, and fine detail last.
sr::HqsSchedule make_schedule() {
  constexpr double lambda = 0.25;
  std::vector<float> alphas;
  std::vector<float> betas;
  for (Index stage = 0; stage < stages; ++stage) {
    const double beta = 0.1 * std::pow(0.1, static_cast<double>(stage) / (stages - 1));
    alphas.push_back(lambda * sigma * sigma / (beta * beta));
    betas.push_back(beta);
  }
  return {Variable(Tensor::from(alphas, {1, stages, 1, 1})),
          Variable(Tensor::from(betas, {1, stages, 1, 1}))};
}

int main() {
  const Tensor truth = cat_eye();
  const Tensor kernel = sr::motion_kernel(11, 30, scale);
  const Tensor clean = sr::blur_and_decimate(truth, kernel, scale);
  const Tensor y = clean + sigma * Random(0).normal(clean.shape());
  const sr::HqsSchedule schedule = make_schedule();

  // The whole algorithm.
  const sr::DataStep data_step(y, kernel, scale);
  const Variable start = resize(Variable(y), truth.size(2), truth.size(3), Interpolation::nearest);
  Variable x = start;
  Row zs = {scored("y", start.value(), truth)};
  Row xs = {{"the truth", truth}};
  fmt::print("{:>5} {:>8} {:>7} {:>8} {:>8}\n", "stage", "alpha", "beta", "z, dB", "x, dB");
  for (Index stage = 1; stage <= stages; ++stage) {
    const Variable alpha = slice(schedule.alphas, 1, stage - 1, stage);
    const Variable beta = slice(schedule.betas, 1, stage - 1, stage);
    const Variable z = data_step(x, alpha);
    x = denoise(z, beta);

    fmt::print("{:5} {:8.4f} {:7.3f} {:8.2f} {:8.2f}\n", stage, alpha.value().item(), beta.value().item(),
               sr::psnr(z.value(), truth), sr::psnr(x.value(), truth));
    if (stage != 1 && stage != 3 && stage != stages) continue;
    zs.push_back(scored(fmt::format("z{}: deblurred", stage), z.value(), truth));
    xs.push_back(scored(fmt::format("x{}: denoised", stage), x.value(), truth));
  }

  const sr::Observation observation{.low = y, .scale = scale, .kernel = kernel};
  claim(max_difference(sr::solve_hqs(observation, schedule, denoise).value(), x.value()) < 1e-5,
        "sr::solve_hqs is this loop");

  // Neither half is enough.
  const auto quality = [&](const Variable& image) { return sr::psnr(image.value(), truth); };
  double best_data_step = 0;
  double best_denoiser = 0;
  for (const double value : {1e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1}) {
    const Variable parameter(Tensor::full({1, 1, 1, 1}, value));
    best_data_step = std::max(best_data_step, quality(data_step(start, parameter)));
    best_denoiser = std::max(best_denoiser, quality(denoise(start, parameter)));
  }
  claim(quality(x) > best_data_step + 1,
        fmt::format("one data step alone reaches only {:.2f} dB", best_data_step));
  claim(quality(x) > best_denoiser + 1,
        fmt::format("the denoiser alone reaches only {:.2f} dB", best_denoiser));
  draw("07_hqs.png", {zs, xs});
}

// Try: change lambda, the strictness, and the first and last beta. Then double sigma and tune them all again.
// That tedium is the reason for lesson 8.
