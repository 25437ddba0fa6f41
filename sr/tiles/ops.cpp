#include "sr/tiles/ops.h"

#include <algorithm>
#include <cmath>

#include "sr/degrade/resize.h"
#include "tensor/map.h"
#include "tensor/ops.h"

namespace srgrad::sr {
namespace {

using Taps = std::vector<Resampling::Tap>;

// The taps of some neighbouring outputs, counted from `first`, the first input that any of them reads.
struct PartialTable {
  PartialTable(const AxisMap& axis, Index begin, Index end) {
    Index last = 0;
    for (Index i = begin; i < end; ++i) {
      for (const Resampling::Tap& tap : table.outputs.emplace_back(axis.taps_of(i))) {
        first = std::min(first, tap.source);
        last = std::max(last, tap.source);
      }
    }
    table.input_size = last + 1 - first;
    is_identity = table.input_size == end - begin;
    for (Index i = 0; i < end - begin; ++i) {
      Taps& taps = table.outputs[i];
      for (Resampling::Tap& tap : taps) tap.source -= first;
      is_identity = is_identity && taps.size() == 1 && taps[0].source == i && taps[0].weight == 1;
    }
  }
  Variable apply(const Variable& x, int axis) const { return is_identity ? x : resample(x, axis, table); }

  Resampling table;
  Index first = std::numeric_limits<Index>::max();
  bool is_identity = false;
};

AxisMap edge_padding(Index size, Index before, Index after) {
  return {before + size + after,
          [=](Index i) { return Taps{{std::clamp<Index>(i - before, 0, size - 1), 1}}; }};
}

AxisMap bicubic_axis(Index from, Index to) {
  const double step = static_cast<double>(from) / static_cast<double>(to);
  const auto spread = static_cast<Index>(2 * std::max(step, 1.0)) + 1;
  return {to, [=](Index i) { return bicubic_taps(from, to, i); }, step, spread};
}

}  // namespace

LocalOp local_op_of(const Convolution& layer, const Shape& input) {
  const Tensor& weight = layer.weight.value();
  const auto [stride, padding] = layer.geometry;
  const Index taps = weight.size(2);
  const Index reach = std::max(padding, taps - padding - stride);  // On the finer of the two grids.
  const double work = static_cast<double>(weight.count()) * (taps > stride ? 0.6 : 2);  // Winograd saves.
  if (!layer.transposed) {
    return {
        {input[0], weight.size(0), input[2] / stride, input[3] / stride}, ceil_divide(reach, stride), work};
  }
  const auto phases = static_cast<double>(stride * stride);
  return {{input[0], weight.size(1), input[2] * stride, input[3] * stride}, reach, work / phases};
}

FeatureMap apply_layer(FeatureMaps inputs, const FeatureMap& residual, const LocalOp& op,
                       LayerFunction layer) {
  const size_t count = inputs.size();
  if (residual.defined()) inputs.push_back(residual);
  return FeatureMap::local(inputs, op, [layer = std::move(layer), count](Variables in) {
    const Variable added = in.size() > count ? in.back() : Variable();
    in.resize(count);
    return layer(in, added);
  });
}

FeatureMap Conv2d::operator()(FeatureMaps inputs, const FeatureMap& residual) const {
  const LocalOp op = local_op_of(convolution(), inputs.at(0).shape());
  return apply_layer(std::move(inputs), residual, op, [this](const Variables& in, const Variable& added) {
    return nn::Conv2d::operator()(in, added);
  });
}

FeatureMap Conv2d::operator()(const FeatureMap& x, const FeatureMap& residual) const {
  return (*this)(FeatureMaps{x}, residual);
}

FeatureMap ResBlock::operator()(const FeatureMap& x) const {
  const LocalOp half = local_op_of(first.convolution(), x.shape());
  return FeatureMap::local({x}, {half.shape, 2 * half.reach, 2 * half.work},
                           [this](const Variables& in) { return nn::ResBlock::operator()(in[0]); });
}

FeatureMap ChannelAttention::operator()(const FeatureMap& x) const {
  if (x.tiler() == nullptr) return FeatureMap(nn::ChannelAttention::operator()(x.whole()));
  const Index images = x.size(0);
  Tensor pooled;  // As pool() gives it: the means, and then any maxima.
  x.for_each_tile([&](const Rect& rect, const Tensor& tile) {
    const Tensor part = pool(Variable(tile)).value();
    const double share =
        static_cast<double>(rect.height * rect.width) / static_cast<double>(x.size(2) * x.size(3));
    if (!pooled.defined()) {
      pooled = part.clone();
      pooled.slice(0, 0, images).fill(0);
    }
    const auto means = [&](const Tensor& all) { return all.slice(0, 0, images); };
    const auto maxima = [&](const Tensor& all) { return all.slice(0, images, 2 * images); };
    map_into<functor::MultiplyAdd>(means(pooled), means(part), share, means(pooled));
    if (kind() == nn::Attention::ca) map_into<functor::Maximum>(maxima(pooled), maxima(pooled), maxima(part));
  });
  const Variable gates = pooled.defined() ? gate(Variable(pooled)) : Variable();
  return pointwise({x}, x.size(1), [gates](const Variables& in) { return apply(in[0], gates); });
}

FeatureMap pointwise(const FeatureMaps& inputs, Index channels, Function function) {
  Shape shape = inputs.at(0).shape();
  shape[1] = channels;
  return FeatureMap::local(inputs, {shape}, std::move(function));
}

FeatureMap operator+(const FeatureMap& a, const FeatureMap& b) {
  return pointwise({a, b}, a.size(1), [](const Variables& in) { return in[0] + in[1]; });
}

FeatureMap times(const FeatureMap& x, double factor) {
  return factor == 1 ? x
                     : pointwise({x}, x.size(1), [factor](const Variables& in) { return in[0] * factor; });
}

// As a view it has a window of its own, so its reach does not widen the halo of the layers around it.
FeatureMap enlarge(const FeatureMap& x, Index scale, Interpolation interpolation) {
  const LocalOp op{{x.size(0), x.size(1), scale * x.size(2), scale * x.size(3)},
                   interpolation == Interpolation::nearest ? 0 : 2 * scale};
  const FeatureMap high = FeatureMap::local({x}, op, [=](const Variables& in) {
    return resize(in[0], scale * in[0].size(2), scale * in[0].size(3), interpolation);
  });
  return view(high, op.shape, [high](const Rect& rect) { return high.read(rect); });
}

FeatureMap view(const FeatureMap& x, const Shape& shape, FeatureMap::Reader read) {
  Footprint footprint = x.footprint();
  footprint.halo += std::exchange(footprint.unit, 1) - 1;
  return FeatureMap::source(x.tiler(), shape, footprint, std::move(read));
}

FeatureMap crop(const FeatureMap& x, const Rect& rect) {
  if (rect == Rect::all_of(x.shape())) return x;
  return view(x, {x.size(0), x.size(1), rect.height, rect.width}, [x, rect](const Rect& part) {
    return x.read({rect.top + part.top, rect.left + part.left, part.height, part.width});
  });
}

FeatureMap resample(const FeatureMap& x, const AxisMap& rows, const AxisMap& columns) {
  const Footprint inner = x.footprint();
  const auto halo_on = [&](const AxisMap& axis) {
    const Index inputs = inner.halo + inner.unit - 1 + axis.spread;
    return static_cast<Index>(std::ceil(static_cast<double>(inputs) / axis.step));
  };
  const double density = rows.step * columns.step;
  const double floats = static_cast<double>(x.size(1)) * (1 + columns.step);  // After each axis.
  const Footprint footprint{inner.floats * density + floats, std::max(halo_on(rows), halo_on(columns)),
                            inner.work * density + 4 * floats * work_of_a_float};
  const auto read = [x, rows, columns](const Rect& rect) {
    const PartialTable down(rows, rect.top, rect.bottom());
    const PartialTable across(columns, rect.left, rect.right());
    const Variable part = x.read({down.first, across.first, down.table.input_size, across.table.input_size});
    return across.apply(down.apply(part, 2), 3);
  };
  return FeatureMap::source(x.tiler(), {x.size(0), x.size(1), rows.size, columns.size}, footprint, read);
}

FeatureMap pad_with_edges(const FeatureMap& x, const Margins& margins) {
  if (margins.left + margins.right + margins.top + margins.bottom == 0) return x;
  return resample(x, edge_padding(x.size(2), margins.top, margins.bottom),
                  edge_padding(x.size(3), margins.left, margins.right));
}

FeatureMap resize_bicubically(const FeatureMap& x, Index height, Index width) {
  if (height == x.size(2) && width == x.size(3)) return x;
  return resample(x, bicubic_axis(x.size(2), height), bicubic_axis(x.size(3), width));
}

}  // namespace srgrad::sr
