#include "sr/tiles/tiler.h"

#include <algorithm>
#include <cmath>

#include "autograd/convolution.h"
#include "nn/observer.h"
#include "sr/tiles/scratch.h"
#include "tensor/buffer_cache.h"

namespace srgrad::sr {
namespace {

constexpr Index megabyte = Index{1} << 20;
constexpr Index least_tile = 4 * megabyte;
constexpr Index cached_tile = 16 * megabyte;  // About what a last-level cache holds.
constexpr Index largest_tile = 256 * megabyte;
constexpr Index gpu_tile = 1024 * megabyte;
constexpr Index largest_untiled = 100 * megabyte;  // Past this, fresh memory costs a CPU more than tiles do.

Index bytes_of(double floats) { return static_cast<Index>(std::ceil(floats)) * Index{sizeof(float)}; }

// The memory that tiles of one map take.
struct TileCost {
  const Shape& shape;
  const Footprint& footprint;

  Index window(Index side, int axis) const { return std::min(side + 2 * footprint.halo, shape[axis]); }
  Index operator()(Index height, Index width) const {
    return bytes_of(footprint.floats * static_cast<double>(shape[0] * window(height, 2) * window(width, 3)));
  }
  Index band(Index height) const {
    return bytes_of(static_cast<double>(2 * shape[0] * shape[1] * std::min(height, shape[2]) * shape[3]));
  }
};

// The longest side that `fits`, or else `least`, evened out so that the last tile is no sliver.
template <class Fits>
Index choose_side(Index size, Index least, Index unit, const Fits& fits) {
  Index low = least / unit;
  for (Index high = ceil_divide(size, unit); low < high;) {
    const Index middle = (low + high + 1) / 2;
    fits(middle * unit) ? low = middle : high = middle - 1;
  }
  return round_up(ceil_divide(size, ceil_divide(size, low * unit)), unit);
}

bool has_room(Device device, Index bytes) {
  try {
    return Tensor::empty({bytes}, DType::uint8, device).defined();
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

Index Needs::least_memory() const {
  return BufferCache::with_slack(round_up(resident + std::max({tile, transient, least_tile}), 4));
}

Needs Tiler::rehearse(const Work& work) {
  const NoGrad no_grad;
  const auto tiler = std::make_shared<Tiler>();
  work(tiler);
  return tiler->needs_;
}

void Tiler::run(const Work& work, const TileOptions& options, Device device) {
  const NoGrad no_grad;
  const FilterScope prepare_once;
  if (nn::Observer::is_on()) return work(nullptr);  // It is to see each value once, and whole.
  const Needs needs = rehearse(work);
  SRGRAD_REQUIRE(needs.least_memory() <= options.memory,
                 "tiles: expected at least {} bytes of memory, got {}", needs.least_memory(), options.memory);
  const Index untiled = needs.resident + 2 * needs.untiled;
  const bool is_best_whole = device.is_host() ? needs.untiled <= largest_untiled : has_room(device, untiled);
  const bool whole =
      options.tile_memory == 0 && BufferCache::with_slack(untiled) <= options.memory && is_best_whole;
  work(whole ? nullptr : std::make_shared<Tiler>(needs, options, device));
}

// Tiles come first, as small ones waste work on their halos. Kept maps get what is left.
Tiler::Tiler(const Needs& needs, const TileOptions& options, Device device)
    : rehearsal_(false), device_(device), options_(options), total_work_(needs.work) {
  const Index room = BufferCache::without_slack(options.memory) - needs.resident;
  const Index wanted = std::max(std::min(room, 2 * cached_tile), std::min(room / 4, largest_tile));
  tile_limit_ = device.is_host() ? std::max(wanted, needs.tile) : std::min(room, gpu_tile);
  kept_limit_ = room - std::max(tile_limit_, needs.transient);
  if (needs.kept > kept_limit_) scratch_folder(needs.kept - kept_limit_);
}

void Tiler::sweep(const Shape& shape, const Footprint& footprint,
                  const std::function<void(const Rect&)>& visit, bool banded) {
  const TileCost cost{shape, footprint};
  const Index unit = footprint.unit;
  const Index least = round_up(std::max<Index>(2 * footprint.halo, 1), unit);
  const auto work_of = [&](Index pixels) { return footprint.work * static_cast<double>(shape[0] * pixels); };
  if (rehearsal_) {
    needs_.tile = std::max(needs_.tile,
                           banded ? 2 * std::max(cost(least, least), cost.band(least)) : cost(least, least));
    needs_.untiled = std::max(needs_.untiled, totals_->kept + cost(shape[2], shape[3]));
    return advance(work_of(shape[2] * shape[3]));
  }

  // A tile should fit the cache, unless its halo would then be too much of it.
  const Index limit = banded ? tile_limit_ / 2 : tile_limit_;
  const Index efficient = 32 * footprint.halo;
  const Index suitable = footprint.halo == 0 ? least_tile : std::max(cached_tile, cost(efficient, efficient));
  Index bytes = device_.is_host() ? suitable : limit;
  bytes = std::min(options_.tile_memory > 0 ? options_.tile_memory : bytes, limit);
  const auto fits = [&](Index height, Index width) {
    return cost(height, width) <= bytes && (!banded || cost.band(height) <= limit);
  };
  Index height = choose_side(shape[2], least, unit, [&](Index side) { return fits(side, side); });
  const Index width = choose_side(shape[3], least, unit, [&](Index side) { return fits(height, side); });
  height = choose_side(shape[2], height, unit, [&](Index side) { return fits(side, width); });

  for (Index top = 0; top < shape[2]; top += height) {
    for (Index left = 0; left < shape[3]; left += width) {
      const Rect tile{top, left, std::min(height, shape[2] - top), std::min(width, shape[3] - left)};
      visit(tile);
      advance(work_of(tile.height * tile.width));
    }
  }
}

std::shared_ptr<Tiler::Lease> Tiler::lease(const Shape& shape) {
  const Index bytes = element_count(shape) * Index{sizeof(float)};
  const bool in_memory = totals_->in_memory + bytes <= kept_limit_;
  const auto count = [totals = totals_, in_memory](Index change) {
    totals->kept += change;
    if (in_memory) totals->in_memory += change;
  };
  count(bytes);
  needs_.kept = std::max(needs_.kept, totals_->kept);
  return {new Lease{in_memory}, [count, bytes](const Lease* lease) {
            count(-bytes);
            delete lease;
          }};
}

void Tiler::need_transient(Index bytes) {
  needs_.transient = std::max(needs_.transient, bytes + least_tile);
  needs_.untiled = std::max(needs_.untiled, totals_->kept + 3 * bytes);
}

void Tiler::advance(double work) {
  needs_.work += work;
  if (options_.progress && total_work_ > 0) options_.progress(std::min(1.0, needs_.work / total_work_));
}

}  // namespace srgrad::sr
