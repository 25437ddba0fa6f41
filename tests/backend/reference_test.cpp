// The oracle itself, against values worked out on paper; and the parts that the fast back ends share.
#include <doctest/doctest.h>

#include <complex>
#include <cstdlib>

#include "tensor/backend.h"
#include "tensor/buffer_cache.h"
#include "tensor/fft.h"
#include "tensor/loop_nest.h"
#include "tensor/ops.h"
#include "tensor/resample.h"
#include "tensor/unit_conv.h"
#include "tests/backend/samples.h"
#include "tests/support/compare.h"

namespace srgrad::test {
namespace {

using Floats = std::vector<float>;

Tensor plain(const Floats& values, const Shape& shape) {
  return Tensor::from(values, shape, Device::reference());
}
Tensor blank(const Shape& shape) { return Tensor::channels_last(shape, DType::float32, Device::reference()); }
std::unique_ptr<Filter> filter_of(const Tensor& weight, ConvGeometry geometry) {
  return Device::reference().backend().make_filter(weight, geometry);
}

TEST_CASE("the reference adds, reduces, multiplies and resamples") {
  const Tensor x = plain({1, 2, 3, 4, 5, 6}, {2, 3});
  CHECK((x - plain({1, 10}, {2, 1})).to_vector<float>() == Floats{0, 1, 2, -6, -5, -4});
  CHECK(sum(x, {0}).to_vector<float>() == Floats{5, 7, 9});
  CHECK(max(-x, {1}).to_vector<float>() == Floats{-1, -4});
  CHECK(mean(x).item() == 3.5);
  CHECK(matmul(x, x.transpose()).to_vector<float>() == Floats{14, 32, 32, 77});
  const Resampling table{3, {{{2, 1}}, {{0, 0.5}, {1, 0.5}}}};
  CHECK(resample(x, 1, table).to_vector<float>() == Floats{3, 1.5, 6, 4.5});
}

TEST_CASE("the reference's Fourier transform has NumPy's sign and scale") {
  const Tensor x = plain({1, 2, 3, 4}, {1, 4});
  const Tensor spectrum =
      Tensor::from(std::vector<std::complex<float>>{10, {-2, 2}, -2, {-2, -2}}, {1, 4}, Device::reference());
  CHECK(relative_error(fft2(x), spectrum) < 1e-7);
  CHECK(relative_error(fft2(x.transpose()), spectrum.transpose()) < 1e-7);
  CHECK(relative_error(irfft2(spectrum.slice(1, 0, 3), 4), x) < 1e-7);
  CHECK(dot(spectrum, spectrum).item() == 120);  // Parseval: 4 * (1 + 4 + 9 + 16).
}

TEST_CASE("the reference convolves with stride, padding and an epilogue") {
  const Tensor x = plain({1, 2, 3, 4, 5, 6, 7, 8, 9}, {1, 1, 3, 3});
  const auto filter = filter_of(plain({1, 2, 3, 4}, {1, 1, 2, 2}), {2, 1});
  const Tensor y = blank({1, 1, 2, 2});
  filter->forward({x}, y, {});
  CHECK(y.to_vector<float>() == Floats{4, 18, 36, 77});

  const Tensor grad = plain({1, 0, 2, -1}, y.shape());
  const Tensor before = blank(y.shape());
  filter->forward({x}, y, {plain({-20}, {1}), before, true, plain({0.5}, {1}), grad, {grad}});
  CHECK(before.to_vector<float>() == Floats{-16, -2, 16, 57});
  CHECK(y.to_vector<float>() == Floats{-7, 0, 18, -1});

  const Tensor dx = blank(x.shape());
  filter->transposed(grad, {dx}, {});
  CHECK(dx.to_vector<float>() == Floats{4, 0, 0, 4, -1, -2, 8, -3, -4});

  CHECK(filter->through_epilogue(grad, before, plain({0.5}, {1}), true).to_vector<float>() ==
        Floats{0.5, 0, 2, -1});
  filter->add_weight_gradient({x}, grad);
  const Filter::Gradients sums = filter->take_gradients();
  CHECK(sums.weight.to_vector<float>() == Floats{-5, 2, -8, 6});
  CHECK(sums.bias.item() == 1.5);
  CHECK(sums.slope.item() == -16);
}

// The part of a window that lies inside its image, and the same part of a grid.
std::pair<Tensor, Tensor> overlap(const Window& window, Tensor grid) {
  Tensor image = window.image;
  for (const int axis : {2, 3}) {
    const Index origin = axis == 2 ? window.top : window.left;
    const Index first = std::max<Index>(-origin, 0);
    const Index length = std::min(grid.size(axis), image.size(axis) - origin) - first;
    if (length <= 0) return {};
    grid = grid.slice(axis, first, first + length);
    image = image.slice(axis, origin + first, origin + first + length);
  }
  return {image, grid};
}

// A UnitConv, word for word as its header defines it.
void run(const UnitConv& conv, const Tensor& w) {
  const Index batch = conv.sources[0].image.size(0);
  Tensors sources;
  for (const Window& window : conv.sources) {
    sources.push_back(
        blank({batch, window.image.size(1), conv.height + w.size(2) - 1, conv.width + w.size(3) - 1}));
    sources.back().fill(0);
    if (const auto [image, grid] = overlap(window, sources.back()); image.defined()) grid.copy_from(image);
  }
  const Tensor totals = blank({batch, w.size(0), conv.height, conv.width});
  filter_of(w, {})->forward(sources, totals, {});
  Index channel = 0;
  for (const Window& window : conv.targets) {
    const auto [image, grid] = overlap(window, totals.slice(1, channel, channel + window.image.size(1)));
    if (image.defined()) image.copy_from(grid);
    channel += window.image.size(1);
  }
}

TEST_CASE("lowering to stride 1 changes no pass") {
  Random random(1);
  const auto normal = [&](const Shape& shape) {
    return random.normal(shape, DType::float32, Device::reference());
  };
  for (int trial = 0; trial < 60; ++trial) {
    const Tensor weight = normal({2, 3, 1 + random.below(7), 1 + random.below(7)});
    const ConvGeometry geometry{1 + random.below(4), random.below(5)};
    const Tensor x = normal({2, 3, weight.size(2) + random.below(6), weight.size(3) + random.below(6)});
    const Shape output{2, 2, geometry.output_size(x.size(2), weight.size(2)),
                       geometry.output_size(x.size(3), weight.size(3))};
    const auto halves = [](const Tensor& image) {
      return Tensors{image.slice(1, 0, 1), image.slice(1, 1, 3)};
    };
    const Tensor unit = unit_weight(weight, geometry.stride);
    CHECK(relative_error(weight_from_unit(unit, weight.shape(), geometry.stride), weight) == 0);

    const Tensor y = blank(output);
    const Tensor lowered_y = normal(output);
    filter_of(weight, geometry)->forward({x}, y, {});
    run(lower_forward(halves(x), lowered_y, geometry), unit);
    CHECK(relative_error(lowered_y, y) < 1e-6);

    const Tensor dx = blank(x.shape());
    const Tensor lowered_dx = normal(x.shape());
    filter_of(weight, geometry)->transposed(y, {dx}, {});
    run(lower_transposed(y, halves(lowered_dx), weight.shape(), geometry), transposed_unit_weight(unit));
    CHECK(relative_error(lowered_dx, dx) < 1e-6);
  }
}

TEST_CASE("loops follow the first tensor and merge where every tensor allows") {
  CHECK(simplify_loops({2, 3, 4}, {{12, 1, 3}, {12, 1, 3}}).sizes == Shape{24});
  const LoopNest nest = simplify_loops({2, 3, 4}, {{12, 1, 3}, {0, 1, 0}});
  CHECK(nest.sizes == Shape{8, 3});
  CHECK(nest.strides[1] == Shape{0, 1});
}

// Memory for a few buffers only.
struct ScarceMemory {
  int limit;
  int live = 0;

  BufferCache::Source source() {
    return {[this](size_t bytes) { return live < limit ? (++live, std::malloc(bytes)) : nullptr; },
            [this](void* buffer) {
              --live;
              std::free(buffer);
            }};
  }
};

TEST_CASE("the buffer cache reuses what fits, and gives up idle buffers before it fails") {
  ScarceMemory memory{2};
  {
    BufferCache cache(memory.source());
    const void* first = cache.allocate(4096).get();
    const auto held = cache.allocate(4000);
    CHECK(held.get() == first);
    CHECK(cache.allocate(1 << 20) != nullptr);
    const auto small = cache.allocate(16);  // The idle megabyte is too large to reuse, and has to go.
    CHECK(small != nullptr);
    CHECK(cache.allocate(16) == nullptr);
    CHECK(cache.peak_bytes() == 4096 + (1 << 20));
  }
  CHECK(memory.live == 0);
}

TEST_CASE("the buffer cache does not hoard buffers of ever new sizes") {
  ScarceMemory memory{100};
  BufferCache cache(memory.source());
  for (size_t megabytes = 40; megabytes < 60; ++megabytes) cache.allocate(megabytes << 20);
  CHECK(memory.live <= 2);  // The cache may hold twice the peak, and 32 MB more.
}

TEST_CASE("the buffer cache keeps sizes that take turns") {
  int requests = 0;
  BufferCache cache({[&](size_t bytes) { return ++requests, std::malloc(bytes); }, std::free});
  for (int stage = 0; stage < 3; ++stage) {
    for (const size_t megabytes : {128, 64, 32, 16}) cache.allocate(megabytes << 20);
  }
  CHECK(requests == 4);
}

}  // namespace
}  // namespace srgrad::test
