// The matrices of Winograd's algorithm in one dimension, for 6 or 8 points. Each `apply` is y = Matrix x.
//
// The points are 0, then pairs p and -p, then infinity. A pair shares its even and its odd terms.
#pragma once

#include <array>

#include "tensor/cpu/vector.h"

namespace srgrad::cpu {

// The positive points. Near-reciprocal ones round less than the usual 1, 2 and 3.
template <Index Points>
constexpr std::array<float, Points / 2 - 1> pairs = {0.625F, 1.5F};
template <>
inline constexpr std::array<float, 3> pairs<8> = {0.5F, 1, 2};

constexpr float power(float x, Index exponent) { return exponent == 0 ? 1 : x * power(x, exponent - 1); }

// B', for a source. Row p holds the polynomial that is zero at every finite point but p.
template <Index Points>
struct Interpolate {
  static constexpr Index inputs = Points;
  static constexpr Index outputs = Points;
  static constexpr Index pair_count = Points / 2 - 1;

  // Entry k has the coefficients, in x^2, of the product of x^2 - p^2 over all pairs but k. The last entry
  // leaves none out.
  static constexpr auto products = [] {
    std::array<std::array<float, pair_count + 1>, pair_count + 1> all{};
    for (Index k = 0; k <= pair_count; ++k) {
      all[k][0] = 1;
      for (Index other = 0; other < pair_count; ++other) {
        for (Index i = pair_count; other != k && i >= 0; --i) {
          all[k][i] = (i > 0 ? all[k][i - 1] : 0) - power(pairs<Points>[other], 2) * all[k][i];
        }
      }
    }
    return all;
  }();

  // The value of each row's polynomial at its own point.
  static constexpr std::array<double, Points> own_values() {
    std::array<double, Points> values{products[pair_count][0]};
    for (Index k = 0; k < pair_count; ++k) {
      for (Index i = 0; i < pair_count; ++i) {
        values[2 * k + 2] = values[2 * k + 1] += 2.0 * products[k][i] * power(pairs<Points>[k], 2 * i + 2);
      }
    }
    values[Points - 1] = 1;
    return values;
  }

  SRGRAD_INLINE static void apply(Vector* y, const Vector* d) {
    const auto times_product = [&](Index k, Index first) __attribute__((always_inline)) {
      const Index degree = k == pair_count ? pair_count : pair_count - 1;
      Vector sum = d[first + 2 * degree];
      SRGRAD_UNROLL
      for (Index i = degree - 1; i >= 0; --i) sum = multiply_add(products[k][i], d[first + 2 * i], sum);
      return sum;
    };
    y[0] = times_product(pair_count, 0);
    SRGRAD_UNROLL
    for (Index k = 0; k < pair_count; ++k) {
      const Vector even = times_product(k, 2);
      const Vector odd = times_product(k, 1);
      y[2 * k + 1] = multiply_add(pairs<Points>[k], odd, even);
      y[2 * k + 2] = multiply_add(-pairs<Points>[k], odd, even);
    }
    y[Points - 1] = times_product(pair_count, 1);
  }
};

// Each positive point's powers, as constants.
template <Index Points>
constexpr auto powers = [] {
  std::array<std::array<float, Points>, Points / 2 - 1> all{};
  for (Index k = 0; k < std::ssize(all); ++k) {
    for (Index i = 0; i < Points; ++i) all[k][i] = power(pairs<Points>[k], i);
  }
  return all;
}();

// A, for an output's gradient, or G without its scales: a polynomial's values at the points.
template <Index Points, Index Coefficients>
struct Evaluate {
  static constexpr Index inputs = Coefficients;
  static constexpr Index outputs = Points;

  SRGRAD_INLINE static void apply(Vector* y, const Vector* g) {
    y[0] = g[0];
    SRGRAD_UNROLL
    for (Index k = 0; k < Points / 2 - 1; ++k) {
      Vector parts[2] = {g[0], broadcast(pairs<Points>[k]) * g[1]};  // Even and odd powers.
      SRGRAD_UNROLL
      for (Index i = 2; i < inputs; ++i)
        parts[i % 2] = multiply_add(powers<Points>[k][i], g[i], parts[i % 2]);
      y[2 * k + 1] = parts[0] + parts[1];
      y[2 * k + 2] = parts[0] - parts[1];
    }
    y[Points - 1] = g[inputs - 1];
  }
};

// The transpose of Evaluate: A' for an output, or G' for a weight's gradient.
template <Index Points, Index Coefficients>
struct Collect {
  static constexpr Index inputs = Points;
  static constexpr Index outputs = Coefficients;

  SRGRAD_INLINE static void apply(Vector* y, const Vector* m) {
    y[0] = m[0];
    SRGRAD_UNROLL
    for (Index k = 0; k < Points / 2 - 1; ++k) {
      const Vector parts[2] = {m[2 * k + 1] + m[2 * k + 2], m[2 * k + 1] - m[2 * k + 2]};
      y[0] += parts[0];
      SRGRAD_UNROLL
      for (Index i = 1; i < outputs; ++i) {
        const Vector factor = broadcast(powers<Points>[k][i]);
        const bool starts = k == 0 && i < outputs - 1;
        y[i] = starts ? factor * parts[i % 2]
                      : multiply_add(factor, parts[i % 2], k == 0 ? m[Points - 1] : y[i]);
      }
    }
  }
};

}  // namespace srgrad::cpu
