// Winograd's minimal filtering (Lavin and Gray, 2016). In one dimension, m outputs of a filter g with r taps
// come from m + r - 1 inputs d by as many products:
//
//   y = A' ((G g) * (B' d)).
//
// G and A evaluate polynomials at that many points, and B interpolates. In two dimensions each matrix is
// applied along both axes. All of it is linear, so the channels are summed between the transforms, and a
// vector always holds neighbouring channels of one pixel.
#include <algorithm>

#include "tensor/cpu/scheme.h"
#include "tensor/cpu/winograd_matrices.h"

namespace srgrad::cpu {
namespace {

// A tile has this many points across, and `Down` from top to bottom.
constexpr Index across = 6;

// write(i, y[i]) for y = Matrix x, where x[i] = read(i).
template <class Matrix, class Read, class Write>
SRGRAD_INLINE void transform(const Read& read, const Write& write) {
  Vector x[Matrix::inputs];
  Vector y[Matrix::outputs];
  SRGRAD_UNROLL
  for (Index i = 0; i < Matrix::inputs; ++i) x[i] = read(i);
  Matrix::apply(y, x);
  SRGRAD_UNROLL
  for (Index i = 0; i < Matrix::outputs; ++i) write(i, y[i]);
}

// The same down the columns and then along the rows: write(i, j, value) and read(i, j).
template <class Vertical, class Horizontal, class Read, class Write>
SRGRAD_INLINE void transform_both(const Read& read, const Write& write) {
  Vector half[Vertical::outputs][Horizontal::inputs];
  SRGRAD_UNROLL
  for (Index j = 0; j < Horizontal::inputs; ++j) {
    transform<Vertical>([&](Index i) { return read(i, j); }, [&](Index i, Vector y) { half[i][j] = y; });
  }
  SRGRAD_UNROLL
  for (Index i = 0; i < Vertical::outputs; ++i) {
    transform<Horizontal>([&](Index j) { return half[i][j]; }, [&](Index j, Vector y) { write(i, j, y); });
  }
}

// Neighbouring tiles overlap, so the columns of a whole strip of them are transformed first, each once.
// A strip is sized for the L1 cache.
constexpr Index strip_tiles = 4;
constexpr Index strip_channels = 64;
template <class Matrix>
using StripColumn = Vector[strip_channels / lanes][Matrix::outputs];

template <class Matrix, bool AllRows>
SRGRAD_INLINE void transform_columns(StripColumn<Matrix>* strip, const Pixels& source, Run run, Index columns,
                                     Index channel, Index vectors) {
  const float* data = source.data;
  const Index down = source.down;
  const Index first_row = source.top - run.y;
  const Index end_row = source.bottom - run.y;
  Index at = source.offset(run.n, run.y, run.x) + channel;
  for (Index x = 0; x < columns; ++x, at += source.right) {
    if (!source.has_column(run.x + x)) {
      std::memset(strip[x], 0, vectors * sizeof(strip[x][0]));
      continue;
    }
    for (Index v = 0; v < vectors; ++v) {
      transform<Matrix>(
          [&](Index i) {
            return AllRows || (i >= first_row && i < end_row) ? load(data + (at + i * down + v * lanes))
                                                              : Vector{};
          },
          [&](Index i, Vector y) { strip[x][v][i] = y; });
    }
  }
}

template <class Vertical, class Horizontal, Index Tile>
void gather(const Pixels& window, Run run, Rows rows) {
  constexpr Index overlap = Horizontal::inputs - Tile;
  const Pixels source = window;  // A local copy, which no store can be suspected of changing.
  const bool all_rows = source.has_row(run.y) && source.has_row(run.y + Vertical::inputs - 1);
  StripColumn<Vertical> strip[strip_tiles * Tile + overlap];
  for (; run.count > 0; run.count -= strip_tiles, run.x += strip_tiles * Tile) {
    const Index tiles = std::min(run.count, strip_tiles);
    for (Index channel = 0; channel < source.channels; channel += strip_channels) {
      const Index vectors = ceil_divide(std::min(strip_channels, source.channels - channel), lanes);
      if (all_rows) {
        transform_columns<Vertical, true>(strip, source, run, tiles * Tile + overlap, channel, vectors);
      } else {
        transform_columns<Vertical, false>(strip, source, run, tiles * Tile + overlap, channel, vectors);
      }
      for (Index i = 0; i < Vertical::outputs; ++i) {
        for (Index tile = 0; tile < tiles; ++tile) {
          const StripColumn<Vertical>* columns = strip + tile * Tile;
          float* to = rows.from(tile, channel).data + i * across * rows.point_stride;
          for (Index v = 0; v < vectors; ++v, to += lanes) {
            transform<Horizontal>([&](Index j) { return columns[j][v][i]; },
                                  [&](Index j, Vector y) { store(to + j * rows.point_stride, y); });
          }
        }
      }
    }
    rows = rows.from(tiles, 0);
  }
}

// One row of a tile that crosses its image's edge, or a vector that crosses its last channel.
template <Index Tile>
[[gnu::noinline]] void finish_clipped(const Target& target, const Vector* points, Run at, Index channel) {
  Vector row[Tile];
  Collect<across, Tile>::apply(row, points);
  const Index first = std::max(at.x, target.left);
  const Index end = std::min(at.x + Tile, target.end);
  const Index kept = target.channels - channel;
  if (end - first == Tile) return target.finish<Tile>(row, target.offset(at.n, at.y, at.x), channel, kept);
  for (Index x = first; x < end; ++x) {
    Vector sum = row[x - at.x];
    target.finish<1>(&sum, target.offset(at.n, at.y, x), channel, kept);
  }
}

template <class Vertical, Index Tile>
void scatter(const Target& window, Run run, Rows sums) {
  const Target target = window;
  Vector half[strip_channels / lanes][Vertical::outputs][across];
  for (Index tile = 0; tile < run.count; ++tile, run.x += Tile) {
    const bool all_columns = target.has_column(run.x) && target.has_column(run.x + Tile - 1);
    for (Index channel = 0; channel < target.channels; channel += strip_channels) {
      const Index channels = std::min(strip_channels, target.channels - channel);
      const Index vectors = ceil_divide(channels, lanes);
      const Index whole = all_columns ? channels / lanes : 0;
      for (Index j = 0; j < across; ++j) {
        const float* from = sums.from(tile, channel).data + j * sums.point_stride;
        for (Index v = 0; v < vectors; ++v, from += lanes) {
          transform<Vertical>([&](Index i) { return load(from + i * across * sums.point_stride); },
                              [&](Index i, Vector y) { half[v][i][j] = y; });
        }
      }
      for (Index i = 0; i < Vertical::outputs; ++i) {
        if (!target.has_row(run.y + i)) continue;
        const Index pixel = target.offset(run.n, run.y + i, run.x);
        for (Index v = 0; v < whole; ++v) {
          Vector row[Tile];
          Collect<across, Tile>::apply(row, half[v][i]);
          target.finish<Tile>(row, pixel, channel + v * lanes);
        }
        for (Index v = whole; v < vectors; ++v) {
          finish_clipped<Tile>(window, half[v][i], {run.n, run.y + i, run.x, 1}, channel + v * lanes);
        }
      }
    }
  }
}

// What G has beyond Evaluate.
template <Index Down>
SRGRAD_INLINE Vector scale_of(Index row, Index column) {
  constexpr auto vertical = Interpolate<Down>::own_values();
  constexpr auto horizontal = Interpolate<across>::own_values();
  return broadcast(static_cast<float>(1 / (vertical[row] * horizontal[column])));
}

template <Index Taps, Index Down>
void transform_weight(float* points, Index point_stride, const float* taps, Index tap_stride) {
  transform_both<Evaluate<Down, Taps>, Evaluate<across, Taps>>(
      [&](Index i, Index j) { return load(taps + (i * Taps + j) * tap_stride); },
      [&](Index i, Index j, Vector y) {
        store(points + (i * across + j) * point_stride, y * scale_of<Down>(i, j));
      });
}

template <Index Taps, Index Down>
void restore_gradient(float* taps, Index tap_stride, const float* points, Index point_stride) {
  transform_both<Collect<Down, Taps>, Collect<across, Taps>>(
      [&](Index i, Index j) { return load(points + (i * across + j) * point_stride) * scale_of<Down>(i, j); },
      [&](Index i, Index j, Vector y) { store(taps + (i * Taps + j) * tap_stride, y); });
}

template <Index Taps, Index Down = across, Index Height = Down + 1 - Taps, Index Width = across + 1 - Taps>
constexpr Scheme scheme{.taps = Taps,
                        .tile_height = Height,
                        .tile_width = Width,
                        .points = Down * across,
                        .gather = gather<Interpolate<Down>, Interpolate<across>, Width>,
                        .scatter = scatter<Collect<Down, Height>, Width>,
                        .gather_gradient = gather<Evaluate<Down, Height>, Evaluate<across, Width>, Width>,
                        .transform_weight = transform_weight<Taps, Down>,
                        .restore_gradient = restore_gradient<Taps, Down>};

}  // namespace

const Scheme& winograd_scheme(Index taps) {
  return taps == 3 ? scheme<3> : taps == 2 ? scheme<2> : scheme<5>;
}

const Scheme& tall_winograd_scheme() { return scheme<3, 8>; }

}  // namespace srgrad::cpu
