// Lesson 6: the data step, in the Fourier domain.
//
// We have an observation y = A x + n and a guess x. Which image explains y, yet stays near the guess?
//
//   z = argmin |y - A z|^2 + alpha |z - x|^2 = x + A'(A A' + alpha)^-1 (y - A x)
//
// That is a linear system with an unknown for every pixel. But A A' is a periodic convolution on the small
// grid, so in the spectrum its inverse is a division. docs/data-step.md derives all of this.
#include "examples/lesson.h"
#include "sr/degrade/kernels.h"
#include "sr/models/data_step.h"
#include "tensor/fft.h"

using namespace srgrad;
using namespace srgrad::lesson;

constexpr Index scale = 2;
constexpr Index side = 96;
constexpr Index low_side = side / scale;

// Decimation, as lesson 5 saw it in the spectrum.
Tensor fold(const Tensor& spectrum) {
  const Tensor blocks = spectrum.reshape({1, -1, scale, low_side, scale, low_side});
  return mean(blocks, {2, 4}).reshape({1, -1, low_side, low_side});
}

// Its transpose puts zeros between the pixels, which repeats the spectrum.
Tensor tile(const Tensor& spectrum) {
  return concatenate(Tensors(scale, concatenate(Tensors(scale, spectrum), 2)), 3);
}

// A and A' on spectra. `gains` is the kernel's spectrum, and mirroring a kernel conjugates that.
struct Operator {
  Operator(const Tensor& kernel, DType dtype)
      : mirrored_gains(fft2(sr::kernel_as_offsets(kernel.to(dtype), side, side))),
        gains(conj(Variable(mirrored_gains)).value()) {}

  Tensor apply(const Tensor& spectrum) const { return fold(gains * spectrum); }
  Tensor transposed(const Tensor& spectrum) const { return mirrored_gains * tile(spectrum); }
  Tensor gram() const { return fold(gains * mirrored_gains).real(); }  // A A', one number for each frequency.

  Tensor mirrored_gains;
  Tensor gains;
};

// What is unexplained, divided by how well each frequency was measured, and sent back to the large grid.
Tensor data_step(const Tensor& x, const Tensor& y, const Tensor& kernel, double alpha) {
  const Operator a(kernel, x.dtype());
  const Tensor u = (fft2(y) - a.apply(fft2(x))) / (a.gram() + alpha);
  return x + ifft2(a.transposed(u)).real();
}

// The authors of USRNet, lesson 8's network, write the same z as (d - A'(A A' + alpha)^-1 A d) / alpha, with
// d = A'y + alpha x. The two terms nearly cancel, and the division then magnifies their rounding errors.
Tensor published_data_step(const Tensor& x, const Tensor& y, const Tensor& kernel, double alpha) {
  const Operator a(kernel, x.dtype());
  const Tensor d = a.transposed(fft2(y)) + alpha * fft2(x);
  return ifft2((d - a.transposed(a.apply(d) / (a.gram() + alpha))) / alpha).real();
}

int main() {
  const Tensor truth = cat_eye(side);
  const Tensor kernel = sr::gaussian_kernel({2, 2, 0}, scale);
  const sr::Degradation a(kernel, scale, low_side, low_side);
  const Tensor clean = a.apply(truth);
  const Tensor y = clean + Random(0).normal(clean.shape()) * (2.0 / 255);
  const auto enlarged = [](const Tensor& low) {
    return resize(Variable(low), side, side, Interpolation::bicubic).value();
  };
  const Tensor x = enlarged(y);

  fmt::print("The closed form\n");
  constexpr double alpha = 1e-3;
  const Tensor z = data_step(x, y, kernel, alpha);
  const auto downhill = [&](const Tensor& at) { return a.adjoint(y - a.apply(at)) - alpha * (at - x); };
  claim(max_difference(downhill(z), Tensor::zeros(z.shape())) < 1e-6,
        "the objective's gradient is zero at z");
  const sr::DataStep library(y, kernel, scale);
  claim(max_difference(library(Variable(x), Variable(Tensor::full({1, 1, 1, 1}, alpha))).value(), z) < 1e-4,
        "sr::DataStep gives the same");

  // Gradient descent gets there too, but is slow on just the frequencies that the blur has weakened.
  int steps = 0;
  for (Tensor at = x; max_difference(at, z) > 1.0 / 255 && steps < 2000; ++steps) at = at + 4 * downhill(at);
  claim(steps > 100 && steps < 2000,
        fmt::format("gradient descent needs {} steps to come within a grey level", steps));

  fmt::print("\nfloat32's error in grey levels\n  {:>6} {:>10} {:>10}\n", "alpha", "published", "ours");
  const auto error = [&](auto step, double at) {
    const Tensor exact = data_step(x.to(DType::float64), clean.to(DType::float64), kernel, at);
    return 255 * max_difference(step(x, clean, kernel, at), exact);
  };
  for (const double at : {1e-2, 1e-4, 1e-6}) {
    fmt::print("  {:6.0e} {:10.4f} {:10.4f}\n", at, error(published_data_step, at), error(data_step, at));
  }
  claim(error(published_data_step, 1e-2) < 0.05, "the two forms are the same z");
  claim(error(data_step, 1e-6) < error(published_data_step, 1e-6) / 10,
        "ours stays accurate at a small alpha");

  // A small alpha trusts y. Without noise that is right; with it, the division blows the noise up.
  Row without_noise = {scored("no noise: the guess", enlarged(clean), truth)};
  Row with_noise = {scored("noisy: the guess", x, truth)};
  for (const double at : {1.0, 1e-2, 1e-5}) {
    const std::string label = fmt::format("alpha {:.0e}", at);
    without_noise.push_back(scored(label, data_step(enlarged(clean), clean, kernel, at), truth));
    with_noise.push_back(scored(label, data_step(x, y, kernel, at), truth));
  }
  const auto quality = [&](const Panel& panel) { return sr::psnr(panel.image, truth); };
  fmt::print("\nChoosing alpha\n");
  claim(quality(without_noise[3]) > quality(without_noise[2]), "without noise, smaller is better");
  claim(quality(with_noise[2]) > quality(with_noise[1]) && quality(with_noise[2]) > quality(with_noise[3]),
        "with noise, it must be neither large nor small");
  draw("06_data_step.png", {without_noise, with_noise});
}

// Try: give data_step a kernel that is too wide, such as {2.5, 2.5, 0}, or too narrow. Which does more harm?
