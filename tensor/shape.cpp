#include "tensor/shape.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <numeric>

#include "tensor/error.h"

namespace srgrad {

Index element_count(const Shape& shape) {
  constexpr Index limit = Index{1} << 56;  // Byte counts must not overflow either.
  Index count = 1;
  for (const Index size : shape) {
    SRGRAD_REQUIRE(size >= 0 && !__builtin_mul_overflow(count, size, &count) && count < limit,
                   "shape: expected sizes that are not negative and fit in memory, got {}", to_string(shape));
  }
  return count;
}

std::string to_string(const Shape& shape) { return fmt::format("[{}]", fmt::join(shape, ", ")); }

int resolve_axis(std::string_view op, int axis, int rank) {
  SRGRAD_REQUIRE(axis >= -rank && axis < rank, "{}: expected an axis of a tensor of rank {}, got {}", op,
                 rank, axis);
  return axis < 0 ? axis + rank : axis;
}

Shape broadcast_shapes(std::string_view op, const Shape& a, const Shape& b) {
  Shape result = a.size() >= b.size() ? a : b;
  const Shape& shorter = a.size() >= b.size() ? b : a;
  for (size_t i = 0; i < shorter.size(); ++i) {
    Index& size = result[result.size() - shorter.size() + i];
    SRGRAD_REQUIRE(size == shorter[i] || size == 1 || shorter[i] == 1,
                   "{}: expected shapes that broadcast, got {} and {}", op, to_string(a), to_string(b));
    if (size == 1) size = shorter[i];
  }
  return result;
}

Shape dense_strides(const Shape& shape, const Axes& order) {
  Shape strides(shape.size());
  Index stride = 1;
  for (size_t i = order.size(); i-- > 0;) {
    strides[order[i]] = stride;
    stride *= std::max<Index>(shape[order[i]], 1);
  }
  return strides;
}

Axes row_major_order(int rank) {
  Axes order(rank);
  std::ranges::iota(order, 0);
  return order;
}

Axes storage_order(const Shape& strides) {
  const auto reach = [&](int axis) {
    return strides[axis] == 0 ? std::numeric_limits<Index>::max() : std::abs(strides[axis]);
  };
  Axes order = row_major_order(static_cast<int>(strides.size()));
  std::sort(order.begin(), order.end(),
            [&](int a, int b) { return reach(a) != reach(b) ? reach(a) > reach(b) : a < b; });
  return order;
}

}  // namespace srgrad
