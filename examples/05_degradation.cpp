// Lesson 5: the degradation model, and aliasing.
//
// Before undoing damage we must say what it was. A camera blurs the scene x with a kernel k, keeps every s-th
// pixel, and adds noise:
//
//   y = (x * k) decimated by s + n,    or, with A for the two linear steps,    y = A x + n.
//
// The spectrum shows what each step destroys.
#include <cmath>
#include <numbers>

#include "examples/lesson.h"
#include "sr/degrade/degradation.h"
#include "sr/degrade/kernels.h"
#include "tensor/fft.h"

using namespace srgrad;
using namespace srgrad::lesson;

constexpr Index scale = 3;
constexpr Index side = 192;
constexpr Index low_side = side / scale;

Tensor decimate(const Tensor& x) { return x.slice(2, 0, side, scale).slice(3, 0, side, scale); }

// A grey image that swings between black and white, through cycles(row, column) cycles.
Tensor waves(double (*cycles)(double, double)) {
  std::vector<float> pixels;
  for (Index row = 0; row < side; ++row)
    for (Index column = 0; column < side; ++column)
      pixels.push_back(0.5 + 0.5 * std::cos(2 * std::numbers::pi * cycles(row, column)));
  return Tensor::from(pixels, {1, 1, side, side});
}

// The logarithm of each frequency's strength, with the lowest frequencies in the middle.
Tensor spectrum_picture(const Tensor& x) {
  const Index size = x.size(2);
  const Variable power = squared_magnitude(fft2(Variable(mean(x, {1}) / (size * size))));
  return roll(roll(1.4 + log(power + 1e-12) / 14, 2, size / 2), 3, size / 2).value();
}

double spectral_distance(const Tensor& a, const Tensor& b) {
  return max_difference(ifft2(a).real(), ifft2(b).real());
}

int main() {
  const Tensor photo = cat_eye(side);
  const Tensor kernel = sr::gaussian_kernel({1.6, 1.6, 0}, 1);
  const auto blur = [](const Tensor& x, const Tensor& k) { return sr::blur_and_decimate(x, k, 1); };

  // If the image is taken to repeat beyond its edges, a blur multiplies each frequency by a number of its
  // own. Those numbers are the spectrum of a blurred point. Where one is near zero, that frequency is lost.
  fmt::print("Blurring\n");
  const Tensor point = Tensor::zeros({1, 1, side, side});
  point.slice(2, 0, 1).slice(3, 0, 1).fill(1);
  const Tensor gains = fft2(blur(point, kernel));
  for (Index cycles = 0; cycles <= side / 2; cycles += side / 12) {
    const double gain = gains.real().select(2, 0).select(2, cycles).item();
    fmt::print("  {:.2f} cycles a pixel: gain {:6.4f} {}\n", static_cast<double>(cycles) / side, gain,
               bar(gain));
  }
  claim(spectral_distance(fft2(blur(photo, kernel)), gains * fft2(photo)) < 1e-5,
        "a blur multiplies the spectrum");

  // A grid of 64 samples cannot tell 5 cycles from 64 + 5. Such frequencies are each other's aliases.
  fmt::print("\nDecimating\n");
  const Tensor slow = waves([](double, double column) { return 5 * column / side; });
  const Tensor fast = waves([](double, double column) { return (low_side + 5) * column / side; });
  claim(max_difference(decimate(slow), decimate(fast)) < 1e-5, "5 and 69 stripes decimate to the same image");

  // So cut the spectrum into s x s blocks and lay them on top of each other: their mean is the small image's
  // spectrum. One measured number stands for s * s unknown ones, which is why super-resolution needs a prior:
  // knowledge of what photos look like.
  const Tensor blocks = fft2(photo).reshape({1, 3, scale, low_side, scale, low_side});
  const Tensor folded = mean(blocks, {2, 4}).reshape({1, 3, low_side, low_side});
  claim(spectral_distance(folded, fft2(decimate(photo))) < 1e-5, "decimating folds the spectrum");

  // The library's A does both steps at once. Its transpose A' puts zeros between the pixels, and blurs with
  // the mirrored kernel. It is not an inverse: it is what carries a gradient from y back to x.
  fmt::print("\nThe operator A\n");
  Random random(0);
  const Tensor shake = sr::shake_kernel(random, 24);
  const sr::Degradation a(shake, scale, low_side, low_side);
  const Tensor low = a.apply(photo);
  claim(max_difference(low, decimate(blur(photo, shake))) < 1e-5, "A is a blur and then a decimation");
  const Tensor u = random.uniform(low.shape(), 0, 1);
  claim(std::abs(dot(low, u).item() / dot(photo, a.adjoint(u)).item() - 1) < 1e-5, "<A x, u> = <x, A'u>");

  // These rings get finer towards the edges. Decimation alone turns the fine ones into rings that were never
  // there. Blurring first removes them instead: a resizer must choose between false detail and none.
  const Tensor rings = waves([](double row, double column) {
    return (std::pow(row - side / 2.0, 2) + std::pow(column - side / 2.0, 2)) / (2.5 * side);
  });
  const Tensor soft = blur(photo, kernel);
  draw("05_degradation.png", {{{"rings", rings},
                               {"decimated: aliases", decimate(rings)},
                               {"blurred", blur(rings, kernel)},
                               {"blurred, then decimated", decimate(blur(rings, kernel))}},
                              {{"a photo's spectrum", spectrum_picture(photo)},
                               {"decimated: folded up", spectrum_picture(decimate(photo))},
                               {"blurred", spectrum_picture(soft)},
                               {"blurred, then decimated", spectrum_picture(decimate(soft))}},
                              {{"x", photo},
                               {"k: camera shake", shake / max(shake)},
                               {"A x", low},
                               {"y = A x + n", low + 0.03 * random.normal(low.shape())}}});
}

// Try: use sr::bicubic_kernel(scale), the blur that benchmarks assume. How much do its gains let alias?
