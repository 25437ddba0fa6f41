#include "tensor/cpu/pieces.h"

#include <algorithm>
#include <cmath>

#include "tensor/cpu/parallel.h"

namespace srgrad::cpu {

Tensor in_pieces(const Tensor& weight, Index taps) {
  const Index rows = ceil_divide(weight.size(2), taps);
  const Index columns = ceil_divide(weight.size(3), taps);
  if (rows * columns == 1) return weight;
  const Tensor padded = Tensor::zeros({weight.size(0), weight.size(1), rows * taps, columns * taps});
  padded.slice(2, 0, weight.size(2)).slice(3, 0, weight.size(3)).copy_from(weight);
  return padded.reshape({weight.size(0), weight.size(1), rows, taps, columns, taps})
      .permute({0, 2, 4, 1, 3, 5})
      .reshape({weight.size(0), -1, taps, taps});
}

Tensor from_pieces(const Tensor& pieces, const Shape& shape) {
  const Index taps = pieces.size(2);
  const Index rows = ceil_divide(shape[2], taps);
  const Index columns = ceil_divide(shape[3], taps);
  if (rows * columns == 1) return pieces;
  return pieces.reshape({shape[0], rows, columns, shape[1], taps, taps})
      .permute({0, 3, 1, 4, 2, 5})
      .reshape({shape[0], shape[1], rows * taps, columns * taps})
      .slice(2, 0, shape[2])
      .slice(3, 0, shape[3]);
}

void convolve_and_sum_pieces(const PointMatrices& pieces, Grid grid, const Windows& sources,
                             const std::vector<Target>& targets) {
  const Index count = pieces.outputs();
  const Index across = std::lround(std::sqrt(count));
  const Index taps = pieces.scheme().taps;
  const Grid wider{grid.batch, grid.height + (across - 1) * taps, grid.width + (across - 1) * taps};
  const Tensor parts =
      Tensor::channels_last({grid.batch, count, wider.height, wider.width}, DType::float32, Device::cpu());
  std::vector<Pixels> pixels(sources.begin(), sources.end());
  pixels[0].fetches_ahead = true;
  convolve(pieces, wider, pixels, {Target(Window{parts})});

  std::vector<Pixels> shifted;
  shifted.reserve(count);
  for (Index i = 0; i < count; ++i) {
    shifted.emplace_back(Window{parts.slice(1, i, i + 1), i / across * taps, i % across * taps});
  }
  convolve(PointMatrices(pointwise_scheme(), Tensor::full({1, count, 1, 1}, 1)), grid, shifted, targets);
}

Tensor joined(const std::vector<Pixels>& windows, Grid grid) {
  const Index channels = std::ssize(windows);
  Tensor all =
      Tensor::channels_last({grid.batch, channels, grid.height, grid.width}, DType::float32, Device::cpu());
  auto* data = all.data<float>();
  parallel_for(grid.batch * grid.height, grid.width * channels, [&](Index row) {
    const Index y = row % grid.height;
    float* to = data + row * grid.width * channels;
    std::fill_n(to, grid.width * channels, 0);
    for (Index c = 0; c < channels; ++c) {
      const Pixels& window = windows[c];
      if (!window.has_row(y)) continue;
      const Index at = window.offset(row / grid.height, y, 0);
      for (Index x = std::max<Index>(window.left, 0); x < std::min(window.end, grid.width); ++x) {
        to[x * channels + c] = window.data[at + x * window.right];
      }
    }
  });
  return all;
}

}  // namespace srgrad::cpu
