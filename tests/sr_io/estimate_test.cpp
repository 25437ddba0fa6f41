#include <doctest/doctest.h>

#include <cmath>

#include "sr/degrade/degradation.h"
#include "sr/degrade/kernel_spec.h"
#include "sr/degrade/resize.h"
#include "sr/estimate/examine.h"
#include "sr/estimate/fit_kernel.h"
#include "sr/infer/degrade_image.h"
#include "tensor/map.h"
#include "tensor/ops.h"
#include "tests/support/compare.h"
#include "tests/support/data.h"

namespace srgrad::test {
namespace {

using namespace sr;

const Tensor& cat() {
  static const Tensor photo = crop_to_multiple(read_rgb(source_path("samples/cat.png")), 12);
  return photo;
}

Tensor spoil(const Tensor& high, Index scale, const char* spec, double noise) {
  const Tensor kernel = spec == std::string("bicubic") ? Tensor() : parse_kernel(spec, scale);
  return round_to_8_bits(degrade({high}, scale, kernel, noise / 255, Random(1), Device::cpu()).color);
}

Findings look_at(const Image& image, Index scale = 2) { return examine(image, white_level(image), scale); }

bool is_near(double actual, double expected, double share) {
  return std::abs(actual - expected) <= share * expected;
}

Tensor as_jpeg(const Tensor& color, int quality) {
  const TempFolder folder;
  write_image(folder / "a.jpg", {color}, {.quality = quality});
  return read_rgb(folder / "a.jpg");
}

// Specks of ink in lines, on white.
Tensor page() {
  const Tensor ink = map<functor::Floor>(Random(2).uniform({1, 1, 96, 96}, 0, 1.15));
  for (Index line = 0; line < 96; line += 12) ink.slice(2, line, line + 4).fill(0);
  return 1 - ink;
}

}  // namespace

TEST_CASE("noise is found within a fifth in colour, in grey, and where it is clipped") {
  for (const Tensor& photo : {cat(), mean(cat(), {1}), 0.15 * cat(), 0.9 + 0.1 * cat()}) {
    CHECK(255 * look_at({spoil(photo, 2, "bicubic", 0)}).noise < 1);
    for (const double level : {5, 15, 40}) {
      CAPTURE(level);
      CHECK(is_near(255 * look_at({spoil(photo, 2, "bicubic", level)}).noise, level, 0.2));
    }
  }
  const Tensor colourless = spoil(cat(), 2, "gaussian:2", 0) +
                            8.0 / 255 * Random(3).normal({1, 1, cat().size(2) / 2, cat().size(3) / 2});
  CHECK(is_near(255 * look_at({round_to_8_bits(colourless)}).noise, 8, 0.2));
}

TEST_CASE("a frame and what is hidden under transparency do not count") {
  const Tensor noisy = spoil(cat(), 2, "bicubic", 10);
  const Tensor framed = noisy.clone();
  framed.slice(3, 0, 100).fill(0.5);
  CHECK(is_near(255 * look_at({framed}).noise, 10, 0.2));

  const Tensor alpha = Tensor::full({1, 1, noisy.size(2), noisy.size(3)}, 1);
  alpha.slice(3, 0, 140).fill(0);
  framed.slice(3, 0, 140).copy_from(spoil(cat(), 2, "gaussian:2", 0).slice(3, 0, 140));
  CHECK(is_near(255 * look_at({framed, alpha}).noise, 10, 0.2));
  CHECK(look_at({noisy, alpha * 0}).is_clean_and_sharp());
}

TEST_CASE("tiny, flat and drawn images have no noise, compression or blur to undo") {
  for (const Tensor& color :
       {Tensor::full({1, 3, 1, 1}, 0.5), Tensor::full({1, 1, 70, 90}, 0.2), Tensor::zeros({1, 3, 1, 5000}),
        cat().slice(2, 100, 107).slice(3, 100, 109), page()}) {
    CAPTURE(to_string(color.shape()));
    const Findings findings = look_at({color});
    CHECK(findings.noise_to_remove() == 0);
    CHECK(findings.evident_blur().value_or(Gaussian{0}).along < 0.6);
  }
}

TEST_CASE("a Gaussian blur is found, with its direction") {
  for (Index scale = 1; scale <= 3; ++scale) {
    CAPTURE(scale);
    CHECK(look_at({spoil(cat(), scale, "bicubic", 0)}, scale).is_clean_and_sharp());
    const Findings round = look_at({spoil(cat(), scale, "gaussian:2.2", 2)}, scale);
    const Gaussian found = round.likely_blur().value_or(Gaussian{});
    CHECK(is_near((found.along + found.across) / 2, 2.2, 0.2));
    CHECK_FALSE(round.is_clean_and_sharp());
  }
  const Gaussian long_one =
      look_at({spoil(cat(), 2, "gaussian:3,1,30", 0)}).likely_blur().value_or(Gaussian{});
  CHECK(is_near(long_one.along, 3, 0.2));
  CHECK(is_near(long_one.across, 1, 0.3));
  CHECK(std::abs(long_one.degrees - 30) < 10);
}

TEST_CASE("an aliased photo is spared MSRAFFN's whole sharpening, and a resized one gets it") {
  // The photo's own softness would hide aliasing, and at scale 2 it still does.
  const Tensor sharp = crop_to_multiple(bicubic_downscale(cat(), 2), 12);
  for (Index scale = 3; scale <= 4; ++scale) {
    CAPTURE(scale);
    const std::string narrow = fmt::format("gaussian:{}", 0.27 * static_cast<double>(scale));
    const Findings aliased = look_at({spoil(sharp, scale, narrow.c_str(), 0)}, scale);
    CHECK((!aliased.is_clean_and_sharp() || aliased.strength() < 1));
    CHECK(look_at({spoil(cat(), scale, "bicubic", 0)}, scale).strength() == 1);
  }
  const Findings doubtful{.scale = 4, .blur = Blur{{1.3, 1.3, 0}, 0.4}};
  CHECK(doubtful.is_clean_and_sharp());
  CHECK(doubtful.strength() == 0.7);
  CHECK(Findings{.scale = 4, .blur = Blur{{1.7, 1.7, 0}, 0.4}}.strength() == 1);  // Soft.
}

TEST_CASE("JPEG's quality shows in the pixels, even after turning or cropping") {
  const Tensor clean = spoil(cat(), 2, "bicubic", 0);
  CHECK_FALSE(look_at({clean}).compression);
  CHECK_FALSE(look_at({spoil(cat(), 2, "bicubic", 10)}).compression);
  for (const int quality : {30, 75, 95}) {
    CAPTURE(quality);
    const Tensor compressed = as_jpeg(clean, quality);
    for (const Tensor& color :
         {compressed, compressed.flip(2).flip(3), compressed.slice(2, 3, 130).slice(3, 6, 200)}) {
      const auto found = look_at({color}).compression;
      CHECK((found ? found->quality() : 0) == quality);
    }
  }
  CHECK_FALSE(look_at({as_jpeg(clean, 60)}).is_clean_and_sharp());
}

TEST_CASE("a 16-bit image that uses its low bits is examined as a full-range one") {
  const Tensor low = spoil(cat(), 2, "gaussian:1.6", 6);
  const Findings full = look_at({.color = low, .bits = 16});
  CHECK(white_level(Image{.color = low, .bits = 16}) == 1);
  CHECK(white_level(Image{low / 64}) == 1);
  for (const double white : {1023.0 / 65535, 4095.0 / 65535, 16383.0 / 65535}) {
    const Image image{.color = low * white, .bits = 16};
    CHECK(white_level(image) == white);
    const Findings findings = look_at(image);
    CHECK(is_near(findings.noise, full.noise, 0.01));
    CHECK(is_near(findings.likely_blur().value_or(Gaussian{}).along,
                  full.likely_blur().value_or(Gaussian{0}).along, 0.02));
  }
}

TEST_CASE("examining reads a bounded part of a huge image") {
  Index pixels = 0;
  const ImageView huge(16000, 16000, [&](Index top, Index left, Index height, Index width) {
    pixels += height * width;
    CHECK((top + height <= 16000 && left + width <= 16000));
    return Image{0.5 + 0.04 * Random(top + left).normal({1, 1, height, width})};
  });
  CHECK(is_near(examine(huge, white_level(huge), 2).noise, 0.04, 0.05));
  CHECK(pixels <= 512 * 512 + 1);
}

TEST_CASE("a kernel is recovered from a pair of images") {
  const Tensor high = crop_to_multiple(cat().slice(2, 60, 180).slice(3, 100, 220), 6);
  for (const Index size : {8, 9}) {
    const Index scale = size - 6;
    const Tensor kernel =
        normalise_kernel(Random(4).uniform({size, size}, 0, 1) * gaussian_kernel({2, 2}, 1, size));
    const Tensor low = blur_and_decimate(high, kernel, scale);
    CHECK(relative_error(fit_kernel(high, low, scale, size).kernel, kernel) < 0.02);
    CHECK(is_near(255 * fit_kernel(high, round_to_8_bits(low), scale, size).residual, 0.29, 0.1));
  }
  CHECK_THROWS_WITH(fit_kernel(high, Random(5).uniform(high.shape(), 0, 1), 1, 5),
                    doctest::Contains("same picture"));
  CHECK_THROWS_WITH(fit_kernel(high * 0, high * 0, 1, 5), doctest::Contains("no detail"));
  CHECK_THROWS_WITH(fit_kernel(high, bicubic_downscale(high, 6), 6, 25), doctest::Contains("too small"));
}

TEST_CASE("a kernel fitted to a bicubic pair degrades as USRNet's does" * doctest::skip(!has_data())) {
  const Tensor unseen = crop_to_multiple(read_rgb(data_path("test/Set5/HR/bird.png")), 12);
  for (Index scale = 2; scale <= 4; ++scale) {
    const Tensor ours = fit_kernel(cat(), bicubic_downscale(cat(), scale), scale, 6 * scale - 1).kernel;
    const Tensor theirs =
        parse_kernel(data_path(fmt::format("kernels/bicubic_x{}.npy", scale)).string(), scale);
    const Tensor difference =
        255 * (blur_and_decimate(unseen, ours, scale) - blur_and_decimate(unseen, theirs, scale));
    CHECK(std::sqrt(mean(difference * difference).item()) < 0.5);
  }
}

TEST_CASE("a picture of a point becomes a centred kernel in output pixels") {
  // A spot between four pixels and off the middle, with a background, noise, a fainter spot and a hot pixel.
  const Tensor picture = 100 + 0.5 * Random(6).normal({70, 80});
  const auto add = [&](Index top, Index left, const Tensor& light) {
    const Tensor place = picture.slice(0, top, top + light.size(0)).slice(1, left, left + light.size(1));
    place.copy_from(place + light);
  };
  add(10, 40, 20000 * gaussian_kernel({1.6, 1.1, 30}, 2, 21));
  add(45, 5, 9000 * gaussian_kernel({1.6, 1.1, 30}, 1, 21));
  add(60, 70, Tensor::full({1, 1}, 5000));
  for (Index scale = 1; scale <= 4; ++scale) {
    const auto zoom = static_cast<double>(scale);
    const Tensor kernel = kernel_from_psf(picture, scale, zoom);
    CHECK(relative_error(kernel, gaussian_kernel({1.6 * zoom, 1.1 * zoom, 30}, scale, kernel.size(0))) <
          0.03);
  }
  CHECK_THROWS_WITH(kernel_from_psf(100 + Random(7).normal({40, 40}), 2, 2),
                    doctest::Contains("none stands out"));
}

}  // namespace srgrad::test
