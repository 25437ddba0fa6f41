// Tiles, scratch files, borders, turns and sizes.
#include <doctest/doctest.h>

#include <cmath>

#include "sr/degrade/degradation.h"
#include "sr/degrade/kernel_spec.h"
#include "sr/degrade/resize.h"
#include "sr/infer/ensemble.h"
#include "sr/infer/stretch_kernel.h"
#include "sr/infer/upscale.h"
#include "sr/metrics/metrics.h"
#include "sr/models/border.h"
#include "sr/tiles/ops.h"
#include "sr/weights/weights.h"
#include "tensor/buffer_cache.h"
#include "tensor/fft.h"
#include "tensor/ops.h"
#include "tensor/profile.h"
#include "tests/support/compare.h"
#include "tests/support/data.h"

namespace srgrad::sr {
namespace {

using test::data_path;
using test::device_under_test;
using test::has_data;
using test::relative_error;

const TileOptions smallest_tiles{.tile_memory = 1};
const TileOptions small_tiles{.tile_memory = 100'000};

// A GPU's reduced precision would hide small seams.
struct Float32 {
  test::PrecisionScope scope{Precision::fp32};
};

Tensor cat(Index height, Index width) {
  return Rect{60, 100, height, width}.of(read_rgb(test::source_path("samples/cat.png")));
}

// With weights large enough that far pixels and the attention's gates show in the output.
std::unique_ptr<Model> lively(const ModelConfig& config) {
  auto model = make_model(config, Random(3));
  for (const auto& [name, weight] : model->state()) {
    if (weight.rank() == 4 && !name.starts_with("h.")) weight.copy_from(weight * 1.7);
  }
  model->to(device_under_test());
  return model;
}

UsrnetConfig usrnet(Attention attention) {
  return {.stages = 2, .hidden = 4, .widths = {4, 4, 8, 8}, .attention = attention};
}

Tensor lopsided_kernel(Index height, Index width) {
  const Tensor taps = Random(height).uniform({height, width}, 0, 1);
  return taps / sum(taps);
}

Tensor turned(const Turn& turn, const Tensor& x) { return turn(FeatureMap(Variable(x))).whole().value(); }

TEST_CASE_FIXTURE(Float32, "tiles: MSRAFFN gives what it gives in one piece") {
  for (Index scale = 2; scale <= 4; ++scale) {
    CAPTURE(scale);
    const auto model = lively(MsraffnConfig{scale, 2, 3, 8, scale != 3, scale != 4});
    const Tensor low = (Random(0).uniform({2, 3, 23, 29}, 0, 1) * cat(23, 29)).to(device_under_test());
    const Tensor whole = model->forward({low, scale}).value();  // With gradients nothing is tiled.
    CHECK(relative_error(upscale(*model, low, {scale}, small_tiles), whole) < 1e-5);
    CHECK(relative_error(upscale(*model, low, {scale}, smallest_tiles), whole) < 1e-5);
  }
}

TEST_CASE_FIXTURE(Float32, "tiles: so does USRNet, with either border and any attention") {
  for (Index scale = 1; scale <= 4; ++scale) {
    const auto model = lively(usrnet(static_cast<Attention>((scale + 1) % 3)));
    const Tensor low = cat(100 / scale + 1, 130 / scale + 1).to(device_under_test());
    const Tensor kernel = lopsided_kernel(7, 4).to(device_under_test());
    const Tensor noise = Tensor::full({}, 0.02, DType::float32, device_under_test());
    for (const Border border : {Border::padded, Border::periodic}) {
      CAPTURE(scale);
      CAPTURE(border);
      const Tensor whole = model->forward({low, scale, kernel, noise, border}).value();
      CHECK(relative_error(upscale(*model, low, {scale, kernel, 0.02, border}, small_tiles), whole) < 1e-4);
    }
  }
}

TEST_CASE_FIXTURE(Float32, "a side with a large prime factor gives the same with gradients and without") {
  const auto model = lively(usrnet(Attention::none));
  const Tensor kernel = lopsided_kernel(7, 4).to(device_under_test());
  const Tensor noise = Tensor::full({}, 0.02, DType::float32, device_under_test());
  for (const Tensor& low : {cat(67, 12), cat(5, 74)}) {
    const Observation observation{low.to(device_under_test()), 2, kernel, noise};
    const Tensor recorded = model->forward(observation).value();
    const NoGrad no_grad;
    CHECK(relative_error(model->forward(observation).value(), recorded) < 1e-4);
  }
}

TEST_CASE("tiles: each attention layer adds the same work") {
  const auto convolutions = [](Index blocks) {
    const Profile profile;
    upscale(*lively(MsraffnConfig{2, blocks, 2, 8}), cat(20, 20).to(device_under_test()), {2}, small_tiles);
    return profile.ops().at("conv 3x3 8>8 forward").calls;
  };
  CHECK(convolutions(9) - convolutions(6) == convolutions(6) - convolutions(3));
}

TEST_CASE_FIXTURE(
    Float32, "tiles: the least memory gives the same picture, through scratch files, with steady progress") {
  Image image{cat(45, 70), Tensor::full({1, 1, 45, 70}, 0.5), 16};
  Rect{5, 9, 30, 41}.of(image.alpha).fill(0);
  const Raster raster = Raster::empty(image.info());
  raster.store(0, image);
  for (const ModelConfig& config :
       {ModelConfig(MsraffnConfig{2, 1, 2, 8}), ModelConfig(usrnet(Attention::ca))}) {
    const auto model = lively(config);
    const UpscaleSettings settings{.scale = 2,
                                   .height = 67,
                                   .width = 151,
                                   .ensemble = config.index() == 1,
                                   .white = 0.8,
                                   .strength = 0.7};
    std::vector<double> shares;
    TileOptions tiles{least_memory_to_upscale(*model, raster.info, settings, device_under_test()), 200'000,
                      [&](double share) { shares.push_back(share); }};
    Tensors colors;
    Tensors alphas;
    const auto run = [&] {
      upscale(*model, raster, settings, device_under_test(), tiles, [&](const Image& strip) {
        colors.push_back(strip.color);
        alphas.push_back(strip.alpha);
      });
    };
    run();
    const Image whole = upscale(*model, raster.image(), settings, device_under_test());
    CHECK(colors.size() > 1);
    CHECK(relative_error(concatenate(colors, 2), whole.color) < 1e-4);
    CHECK(relative_error(concatenate(alphas, 2), whole.alpha) < 1e-6);
    CHECK(std::ranges::is_sorted(shares));
    CHECK(shares.back() == doctest::Approx(1));
    CHECK(shares[shares.size() - 2] < 1);
    tiles.memory -= 1;
    CHECK_THROWS_AS(run(), Error);
  }
}

TEST_CASE("tiles: at its limit, the buffer cache gives up what has been idle longest") {
  std::vector<void*> released;
  const auto release = [&](void* buffer) {
    released.push_back(buffer);
    std::free(buffer);
  };
  BufferCache cache({[](size_t bytes) { return std::malloc(bytes); }, release});
  BufferCache::set_limit(16384);
  void* const oldest = cache.allocate(8192).get();
  cache.allocate(4096);
  cache.allocate(6144);
  BufferCache::set_limit(SIZE_MAX);
  CHECK(released == std::vector{oldest});
}

TEST_CASE("turns: a turned kernel takes the turned image to the turned result") {
  const Tensor high = Random(0).uniform({1, 3, 12, 24}, 0, 1);
  for (int i = 0; i < 8; ++i) {
    const Turn turn{(i & 1) != 0, (i & 2) != 0, (i & 4) != 0};
    CHECK(relative_error(turned(turn.inverse(), turned(turn, high)), high) == 0);
    for (Index scale = 1; scale <= 4; ++scale) {
      for (const Tensor& kernel : {lopsided_kernel(5, 4), lopsided_kernel(1, 2)}) {
        CHECK(relative_error(blur_and_decimate(turned(turn, high), turn.of_kernel(kernel, scale), scale),
                             turned(turn, blur_and_decimate(high, kernel, scale))) < 1e-5);
      }
    }
  }
}

TEST_CASE_FIXTURE(Float32, "turns: an ensemble's result turns with its input") {
  const auto model = lively(usrnet(Attention::ca));
  const Turn turn{.flips_rows = true, .transposes = true};
  const Tensor low = cat(9, 13).to(device_under_test());
  const Tensor kernel = lopsided_kernel(4, 5);
  const auto run = [&](const Tensor& x, const Tensor& blur) {
    return upscale(*model, x, {.scale = 2, .kernel = blur, .noise = 0.02, .ensemble = true});
  };
  CHECK(relative_error(run(turned(turn, low), turn.of_kernel(kernel, 2)), turned(turn, run(low, kernel))) <
        1e-4);
}

TEST_CASE("sizes: a resize is MATLAB's at whole scales, and puts a ramp where it belongs at any") {
  const auto resized = [](const Tensor& x, Index height, Index width) {
    return resize_bicubically(FeatureMap(Variable(x)), height, width).whole().value();
  };
  CHECK(relative_error(resized(cat(7, 9), 21, 27), bicubic_upscale(cat(7, 9), 3)) < 1e-6);
  const auto ramp = [](Index size) {
    std::vector<float> centres(size);
    for (Index i = 0; i < size; ++i) centres[i] = (static_cast<float>(i) + 0.5F) / static_cast<float>(size);
    return Tensor::from(centres, {1, 1, 1, size});
  };
  for (const Index size : {17, 45, 61, 97, 360}) {
    const Tensor error = (resized(ramp(60), 1, size) - ramp(size)).slice(3, size / 4, size - size / 4);
    CHECK(std::sqrt(max(error * error).item()) * static_cast<double>(size) < 0.02);  // In output pixels.
  }
}

TEST_CASE("sizes: a stretched Gaussian is the Gaussian of the new width, centred for the new scale") {
  for (const auto& [from, to] : {std::pair(6, 4), std::pair(3, 4)}) {
    Tensor kernel = parse_kernel(fmt::format("gaussian:{}", from / 2.0), from);
    for (const int axis : {0, 1}) kernel = stretch_kernel(kernel, axis, 1.0 * to / from, from, to);
    CHECK(relative_error(kernel_as_offsets(kernel, 32, 32),
                         kernel_as_offsets(parse_kernel("gaussian:2", to), 32, 32)) < 0.03);
  }
}

TEST_CASE("border: once it is solved, the margin has no say") {
  for (const Index side : {20, 200}) {  // In one piece, and in strips.
    const Tensor kernel = parse_kernel("motion:5,30", 2);
    UnknownBorder border(side, side + 7, kernel, 2);
    const Margins margins = border.margins();
    const Tensor residual = pad(Variable(cat(side, side + 7).slice(1, 0, 1)), margins).value();
    const Degradation a(kernel, 2, residual.size(2), residual.size(3));
    CHECK((border.strip_pixels() < residual.count()) == (side == 200));
    CHECK(relative_error(gram_spectrum(kernel, 2, residual.size(2), residual.size(3)), a.gram()) < 1e-5);
    const Tensor alpha = Tensor::full({1, 1, 1, 1}, 1e-4);
    const auto margin_of_u = [&] {
      const Tensor u = irfft2(rfft2(residual) / (a.gram() + alpha), residual.size(3));
      Rect{margins.top, margins.left, side, side + 7}.of(u).fill(0);
      return std::sqrt(dot(u, u).item());
    };
    const Tensor inside = Rect{margins.top, margins.left, side, side + 7}.of(residual);
    const Tensor before = inside.clone();
    const double unsolved = margin_of_u();
    border.complete(residual, 0, alpha);
    CHECK(margin_of_u() < 0.02 * unsolved);
    CHECK(relative_error(inside, before) == 0);
  }
}

// The PSNR that is lost on a square cut from a blurred scene, against the same square blurred periodically.
double loss_to_border(const Model& model, const Tensor& scene, Index side, const Tensor& kernel,
                      Index scale) {
  const Rect square{12, 12, side, side};
  const Tensor truth = square.of(scene);
  const Tensor around = Rect{0, 0, side + 24, side + 24}.of(scene);
  const auto score = [&](const Tensor& low, Border border) {
    const Tensor high =
        upscale(model, round_to_8_bits(low).to(device_under_test()), {scale, kernel, 0, border});
    const Rect inner{12, 12, side - 24, side - 24};
    return psnr(inner.of(round_to_8_bits(high.to(Device::cpu()))), inner.of(truth));
  };
  return score(blur_and_decimate(truth, kernel, scale), Border::periodic) -
         score(square.coarser(scale).of(blur_and_decimate(around, kernel, scale)), Border::padded);
}

TEST_CASE("border: a crop restores as well as a periodic image" * doctest::skip(!has_data())) {
  const auto model =
      load_model(data_path("weights/usrnet_tiny.pth").string(), {}, {}, device_under_test()).model;
  const Tensor kernel = parse_kernel(data_path("kernels/k07.npy").string(), 1);
  for (const Index scale : {1, 3}) CHECK(loss_to_border(*model, cat(120, 120), 96, kernel, scale) < 0.1);
}

// It takes minutes: test_sr_io --no-skip --test-case='border figures'
TEST_CASE("border figures" * doctest::skip()) {
  for (const Path& file : {test::source_path("weights/attention-usrnet-tiny.safetensors"),
                           data_path("weights/usrnet_tiny.pth")}) {
    const auto model = load_model(file.string(), {}, {}, device_under_test()).model;
    for (Index scale = 1; scale <= 4; ++scale) {
      double loss = 0;
      for (const std::string name : {"barbara", "monarch", "pepper"}) {
        const Tensor scene = read_rgb(data_path("test/Set14/HR/" + name + ".png"));
        for (int k = 1; k <= 12; ++k) {
          const Tensor kernel = parse_kernel(data_path(fmt::format("kernels/k{:02}.npy", k)).string(), scale);
          loss += loss_to_border(*model, scene, 480, kernel, scale) / (3 * 12);
        }
      }
      MESSAGE(fmt::format("{} x{}: {:.3f} dB", file.filename().string(), scale, loss));
      CHECK(loss < (scale == 1 ? 0.6 : 0.1));
    }
  }
}

}  // namespace
}  // namespace srgrad::sr
