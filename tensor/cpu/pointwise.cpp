#include <algorithm>

#include "tensor/cpu/scheme.h"

namespace srgrad::cpu {
namespace {

void gather(const Pixels& source, Run run, Rows rows) {
  const Pixels window = source;  // A local copy, which no store can be suspected of changing.
  const Index count = window.has_row(run.y) ? window.end - run.x : 0;
  Index at = window.offset(run.n, run.y, run.x);
  for (Index i = 0; i < run.count; ++i, at += window.right, rows.data += rows.pitch) {
    const bool inside = run.x + i >= window.left && i < count;
    for (Index c = 0; c < window.channels; c += lanes) {
      store(rows.data + c, inside ? load(window.data + at + c) : Vector{});
    }
  }
}

// Count pixels, the first of which lies at `pixel`.
template <Index Count>
SRGRAD_INLINE void scatter_pixels(const Target& target, Index pixel, Rows sums) {
  const auto finish = [&](Index c, Index kept) __attribute__((always_inline)) {
    Vector values[Count];
    SRGRAD_UNROLL
    for (Index i = 0; i < Count; ++i) values[i] = load(sums.from(i, c).data);
    target.finish<Count>(values, pixel, c, kept);
  };
  Index c = 0;
  for (; c + lanes <= target.channels; c += lanes) finish(c, lanes);
  if (c < target.channels) finish(c, target.channels - c);
}

void scatter(const Target& window, Run run, Rows sums) {
  constexpr Index together = 6;
  const Target target = window;
  if (!target.has_row(run.y)) return;
  const Index end = std::min(run.x + run.count, target.end);
  Index x = std::max(run.x, target.left);
  for (; x + together <= end; x += together) {
    scatter_pixels<together>(target, target.offset(run.n, run.y, x), sums.from(x - run.x, 0));
  }
  for (; x < end; ++x) scatter_pixels<1>(target, target.offset(run.n, run.y, x), sums.from(x - run.x, 0));
}

void copy(float* to, Index /*stride*/, const float* from, Index /*stride*/) { store(to, load(from)); }

}  // namespace

const Scheme& pointwise_scheme() {
  static constexpr Scheme scheme{1, 1, 1, 1, gather, scatter, gather, copy, copy};
  return scheme;
}

}  // namespace srgrad::cpu
