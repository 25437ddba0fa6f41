// The windows of a UnitConv as plain pointers, and the epilogue that sums pass through on their way out.
#pragma once

#include <array>

#include "tensor/cpu/vector.h"
#include "tensor/unit_conv.h"

namespace srgrad::cpu {

// A Window whose channels are adjacent float32 values. Its y and x are the window's, not the image's.
struct Pixels {
  explicit Pixels(const Window& window)
      : data(window.image.data<float>()),
        channels(window.image.size(1)),
        item(window.image.stride(0)),
        down(window.image.stride(2)),
        right(window.image.stride(3)),
        top(-window.top),
        left(-window.left),
        bottom(top + window.image.size(2)),
        end(left + window.image.size(3)) {}

  bool has_row(Index y) const { return y >= top && y < bottom; }
  bool has_column(Index x) const { return x >= left && x < end; }
  Index offset(Index n, Index y, Index x) const { return n * item + (y - top) * down + (x - left) * right; }

  void keep_channels(Index first, Index last) {
    fetches_ahead = fetches_ahead && last - first == channels;  // The rest of a row is another thread's.
    data += first;
    channels = last - first;
  }

  float* data;
  Index channels;
  Index item;  // Strides.
  Index down;
  Index right;
  Index top;  // The image covers [top, bottom) x [left, end).
  Index left;
  Index bottom;
  Index end;

  // Whether to fetch its rows ahead of time. Of windows that interleave in memory, one does so for all.
  bool fetches_ahead = false;
};

// A window that is written. Its epilogue's images lie just as it does, so one offset serves them all.
struct Target : Pixels {
  using Pixels::Pixels;

  const float* bias = nullptr;
  float* preactivation = nullptr;
  bool rectify = false;
  const float* slope = nullptr;
  const float* gate = nullptr;
  const float* residual = nullptr;

  void keep_channels(Index first, Index last) {
    Pixels::keep_channels(first, last);
    const auto skip = [first](auto*&... arrays) { ((arrays += arrays != nullptr ? first : 0), ...); };
    skip(bias, preactivation, slope, gate, residual);
  }

  std::array<const float*, 4> images() const { return {gate, residual, preactivation, data}; }

  // Applies the epilogue to the channels from `channel` on, of Count pixels in a row, and stores them.
  // Taking several pixels at once spreads the cost of the choices. `kept` is how many lanes are stored.
  template <Index Count>
  SRGRAD_INLINE void finish(Vector* sums, Index pixel, Index channel, Index kept = lanes) const {
    const auto each = [&, first = pixel + channel, step = right](auto apply) __attribute__((always_inline)) {
      SRGRAD_UNROLL
      for (Index i = 0; i < Count; ++i) apply(sums[i], first + i * step);
    };
    if (bias != nullptr) each([shift = load(bias + channel)](Vector& x, Index) { x += shift; });
    if (preactivation != nullptr)
      each([=, to = preactivation](Vector& x, Index at) { store(to + at, x, kept); });
    if (slope != nullptr) {
      each([factor = load(slope + channel)](Vector& x, Index) { x = where_positive(x, x, x * factor); });
    } else if (rectify) {
      each([](Vector& x, Index) { x = relu(x); });
    }
    if (gate != nullptr) each([&](Vector& x, Index at) { x = where_positive(load(gate + at), x, Vector{}); });
    if (residual != nullptr) each([&](Vector& x, Index at) { x += load(residual + at); });
    each([=, to = data](Vector& x, Index at) { store(to + at, x, kept); });
  }
};

}  // namespace srgrad::cpu
