#include "tensor/cpu/passes.h"

#include <algorithm>

#include "tensor/cpu/plan.h"

namespace srgrad::cpu {
namespace {

// The distance between rows that hold these windows' channels, with room for what spills past them.
template <class Window>
Index pitch_of(const std::vector<Window>& windows) {
  Index channel = 0;
  Index reach = 0;
  for (const Pixels& window : windows) {
    reach = channel + round_up(window.channels, lanes);
    channel += window.channels;
  }
  return spread_stride(reach);
}

// The windows that hold the channels [first, end) of their concatenation.
template <class Window>
std::vector<Window> channels_of(const std::vector<Window>& windows, Index first, Index end) {
  std::vector<Window> kept;
  for (Window window : windows) {
    const Index channels = window.channels;
    if (first < channels && end > 0) {
      window.keep_channels(std::max<Index>(first, 0), std::min(end, channels));
      kept.push_back(window);
    }
    first -= channels;
    end -= channels;
  }
  return kept;
}

// Some of a pass's channels: the outputs of an image, or the inputs of a gradient.
template <class Window>
struct Slice {
  Index first;
  Index channels;
  std::vector<Window> windows;
  Index pitch = pitch_of(windows);
};

template <class Window>
std::vector<Slice<Window>> slices_of(const std::vector<Window>& windows, const Plan& plan) {
  std::vector<Slice<Window>> slices;
  for (Index i = 0; i < plan.slices(); ++i) {
    const Index first = plan.first_channel(i);
    const Index end = plan.first_channel(i + 1);
    slices.push_back({first, end - first, channels_of(windows, first, end)});
  }
  return slices;
}

template <class Window>
Index widest_pitch(const std::vector<Slice<Window>>& slices) {
  return std::ranges::max_element(slices, {}, &Slice<Window>::pitch)->pitch;
}

// Computes product_at(i) for every i below `count`, in order.
template <class ProductAt>
void multiply_all(Index count, Lookahead& lookahead, const ProductAt& product_at) {
  lookahead.pace(count * product_at(0).steps());
  for (Index i = 0; i < count; ++i) {
    const Product product = product_at(i);
    multiply(product, 0, product.panels(), lookahead);
  }
}

void provide_partials(std::vector<PointMatrices>& partials, Index count, const Scheme& scheme, Index inputs,
                      Index outputs) {
  while (std::ssize(partials) < count) partials.emplace_back(scheme, inputs, outputs).values().fill(0);
}

// A block's rows for one point: tiles x channels.
struct Factor {
  Index point;
  Index first;  // Its channels, among those of all the windows.
  Index channels;
  float* data;
  Index pitch;
};

// sums = x weight
Product image_product(Rows sums, const Factor& x, Panels weight, Block block, Index outputs) {
  return {.c = Panels::row_major(sums.at(x.point), sums.pitch),
          .a = {x.data, x.pitch, 1},
          .b = weight,
          .rows = block.size(),
          .columns = outputs,
          .depth = x.channels,
          .add = x.first > 0};
}

// partial += x' grad
Product gradient_product(Panels partial, const Factor& x, Rows grad, Block block, Index outputs) {
  return {.c = partial,
          .a = {x.data, 1, x.pitch},
          .b = Panels::row_major(grad.at(x.point), grad.pitch),
          .rows = x.channels,
          .columns = outputs,
          .depth = block.size(),
          .add = true};
}

// The windows of a pass as the factors of its products. Usually a block of them is gathered, and gives one
// factor for each point. But under the pointwise scheme a dense image already is a matrix with a row for
// each tile, so each window is a factor where it lies.
class Factors {
 public:
  Factors(const Scheme& scheme, Grid grid, const std::vector<Pixels>& windows)
      : windows_(windows), points_(scheme.points), in_place_(points_ == 1) {
    constexpr Index widest = 64;  // Rows further apart would crowd into a few of the cache's sets.
    for (const Pixels& window : windows) {
      firsts_.push_back(firsts_.back() + window.channels);
      in_place_ = in_place_ && window.right <= widest && window.top == 0 && window.left == 0 &&
                  window.bottom == grid.height && window.end == grid.width &&
                  window.down == grid.width * window.right && window.item == grid.height * window.down;
    }
  }

  bool in_place() const { return in_place_; }
  Index count() const { return in_place_ ? std::ssize(windows_) : points_; }

  Factor at(Index i, Block block, Rows gathered) const {
    if (!in_place_) return {i, 0, firsts_.back(), gathered.at(i), gathered.pitch};
    const Pixels& window = windows_[i];
    return {0, firsts_[i], window.channels, window.data + block.begin * window.right, window.right};
  }

 private:
  const std::vector<Pixels>& windows_;
  Index points_;
  bool in_place_;
  std::vector<Index> firsts_ = {0};
};

}  // namespace

void convolve(const PointMatrices& weight, Grid grid, const std::vector<Pixels>& sources,
              const std::vector<Target>& targets) {
  const Scheme& scheme = weight.scheme();
  const Tiles tiles(scheme, grid);
  const Plan plan(Plan::image, scheme, tiles.count(), weight.inputs(), weight.outputs());
  const std::vector<Slice<Target>> slices = slices_of(targets, plan);
  const Factors factors(scheme, grid, sources);

  // The points are taken in order, so each one's sums can replace the rows of the one before.
  const Index source_pitch = pitch_of(sources);
  const Index stride = spread_stride(plan.block_size() * std::max(source_pitch, widest_pitch(slices)));

  plan.for_each_block((1 + scheme.points) * stride, [&](const Plan::Task& task, Lookahead& lookahead) {
    const Slice<Target>& slice = slices[task.slice];
    const Rows sums{task.scratch, slice.pitch, stride};
    const Rows rows{sums.at(1), source_pitch, stride};
    if (!factors.in_place()) tiles.exchange(task.block, sources, rows, scheme.gather);
    for (const Target& target : slice.windows) {
      for (const float* image : target.images()) tiles.expect_output(lookahead, task.block, target, image);
    }
    for (const Pixels& source : sources) tiles.expect_source(lookahead, task.next, source);
    multiply_all(factors.count(), lookahead, [&](Index i) {
      const Factor x = factors.at(i, task.block, rows);
      const Panels columns = weight[x.point].from(x.first, slice.first / panel_width);
      return image_product(sums, x, columns, task.block, slice.channels);
    });
    tiles.exchange(task.block, slice.windows, sums, scheme.scatter);
  });
}

void add_gradient(std::vector<PointMatrices>& partials, const Scheme& scheme, Grid grid,
                  const std::vector<Pixels>& sources, const Pixels& grad) {
  Index inputs = 0;
  for (const Pixels& source : sources) inputs += source.channels;
  const std::vector<Pixels> grads{grad};
  const Tiles tiles(scheme, grid);
  const Plan plan(Plan::gradient, scheme, tiles.count(), inputs, grad.channels);
  const std::vector<Slice<Pixels>> slices = slices_of(sources, plan);
  std::vector<Factors> factors_by_slice;
  for (const Slice<Pixels>& slice : slices) factors_by_slice.emplace_back(scheme, grid, slice.windows);
  provide_partials(partials, plan.parts(), scheme, inputs, grad.channels);

  const Index grad_pitch = pitch_of(grads);
  const Index source_stride = spread_stride(plan.block_size() * widest_pitch(slices));
  const Index grad_stride = spread_stride(plan.block_size() * grad_pitch);
  const Index scratch = scheme.points * (source_stride + grad_stride);

  plan.for_each_block(scratch, [&](const Plan::Task& task, Lookahead& lookahead) {
    const Slice<Pixels>& slice = slices[task.slice];
    const Factors& factors = factors_by_slice[task.slice];
    const Rows rows{task.scratch, slice.pitch, source_stride};
    const Rows grad_rows{rows.at(scheme.points), grad_pitch, grad_stride};
    if (!factors.in_place()) tiles.exchange(task.block, slice.windows, rows, scheme.gather);
    tiles.exchange(task.block, grads, grad_rows, scheme.gather_gradient);
    for (const Pixels& source : slice.windows) tiles.expect_source(lookahead, task.next, source);
    tiles.expect_output(lookahead, task.next, grad, grad.data);
    multiply_all(factors.count(), lookahead, [&](Index i) {
      const Factor x = factors.at(i, task.block, rows);
      const Panels partial = partials[task.part][x.point].from(slice.first + x.first, 0);
      return gradient_product(partial, x, grad_rows, task.block, grad.channels);
    });
  });
}

void convolve_and_add_gradient(const PointMatrices& weight, std::vector<PointMatrices>& partials, Grid grid,
                               const Pixels& source, const Target& target, const Pixels& grad) {
  const Scheme& scheme = weight.scheme();
  const Tiles tiles(scheme, grid);
  const Plan plan(Plan::both, scheme, tiles.count(), source.channels, grad.channels);
  provide_partials(partials, plan.parts(), scheme, source.channels, grad.channels);
  const std::vector<Pixels> sources{source};
  const std::vector<Target> targets{target};
  const std::vector<Pixels> grads{grad};

  // Here each point's sums replace the gradient's rows of the point before.
  const Index source_pitch = pitch_of(sources);
  const Index pitch = pitch_of(grads);
  const Index stride = spread_stride(plan.block_size() * std::max(source_pitch, pitch));

  plan.for_each_block((1 + 2 * scheme.points) * stride, [&](const Plan::Task& task, Lookahead& lookahead) {
    const Rows sums{task.scratch, pitch, stride};
    const Rows grad_rows{sums.at(1), pitch, stride};
    const Rows rows{grad_rows.at(scheme.points), source_pitch, stride};
    tiles.exchange(task.block, sources, rows, scheme.gather);
    tiles.exchange(task.block, grads, grad_rows, scheme.gather_gradient);
    for (const float* image : target.images()) {
      if (image != grad.data) tiles.expect_output(lookahead, task.block, target, image);
    }
    tiles.expect_source(lookahead, task.next, source);
    tiles.expect_output(lookahead, task.next, grad, grad.data);
    multiply_all(2 * scheme.points, lookahead, [&](Index i) {
      const Index point = i / 2;
      const Factor x{point, 0, source.channels, rows.at(point), source_pitch};
      return i % 2 == 0
                 ? image_product(sums, x, weight[point], task.block, grad.channels)
                 : gradient_product(partials[task.part][point], x, grad_rows, task.block, grad.channels);
    });
    tiles.exchange(task.block, targets, sums, scheme.scatter);
  });
}

}  // namespace srgrad::cpu
