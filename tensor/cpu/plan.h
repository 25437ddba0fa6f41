// How a pass of a convolution is divided among threads, none of which waits for another.
//
// Its tiles are cut into parts, and each part into blocks that suit the cache. Every block reads the whole
// weight. So a large weight is also cut into slices of channels: outputs for an image, inputs for a gradient.
// A pass that makes both is not sliced.
#pragma once

#include <algorithm>
#include <atomic>

#include "tensor/cpu/gemm.h"
#include "tensor/cpu/parallel.h"
#include "tensor/cpu/tiles.h"

namespace srgrad::cpu {

class Plan {
 public:
  enum Kind : std::uint8_t { image, gradient, both };

  struct Task {
    Index slice;
    Index part;
    Block block;
    Block next;  // What this thread will probably do next.
    float* scratch;
  };

  Plan(Kind kind, const Scheme& scheme, Index tiles, Index inputs, Index outputs)
      : kind_(kind),
        tiles_(tiles),
        groups_(ceil_divide(tiles, panel_rows)),
        channels_(kind == image ? outputs : inputs),
        unit_(kind == image ? panel_width : lanes),
        units_(ceil_divide(channels_, unit_)) {
    constexpr Index large = 1 << 20;  // Floats in a weight: several times an L2 cache.
    constexpr Index widest_slice = 256;
    const Index weights = scheme.points * inputs * outputs;
    const Index cycles_per_tile = weights / lanes + scheme.points * (inputs + outputs);
    threads_ = share_count(groups_ * units_, panel_rows * cycles_per_tile / units_);

    Index groups_in_block = scheme.points == 1 || inputs + outputs <= 2 * lanes ? 8 : 4;
    // A gradient sums over a block's tiles, so longer blocks store its sums less often.
    if (kind == gradient && scheme.points > 1) groups_in_block = 12;
    if (kind == both) groups_in_block = inputs + outputs <= 32 ? 8 : 4;
    if (weights >= large) groups_in_block = 16;

    if (kind != both && (weights >= large || 2 * groups_ < threads_ * groups_in_block)) {
      slices_ = std::min(units_, round_up(ceil_divide(channels_, widest_slice), threads_));
    }
    parts_ = std::min(groups_, ceil_divide(threads_, slices_));
    threads_ = std::min(threads_, slices_ * parts_);
    blocks_each_ = ceil_divide(groups_, parts_ * groups_in_block);
  }

  Index slices() const { return slices_; }
  Index first_channel(Index slice) const { return std::min(channels_, units_ * slice / slices_ * unit_); }
  Index parts() const { return parts_; }
  Index block_size() const { return ceil_divide(groups_, parts_ * blocks_each_) * panel_rows; }  // At most.

  // Calls work(task, lookahead) for every block of every slice. Who computes an image's block makes no
  // difference to it, so a thread that is done early helps the others. A gradient's order is fixed.
  template <class Work>
  void for_each_block(Index scratch_floats, const Work& work) const {
    // The processor's prefetcher follows the stride between points far past the last of them. Without wide
    // gaps it would keep taking the next thread's lines away.
    const Tensor scratch = Tensor::empty({threads_, (threads_ > 1 ? 3 : 1) * scratch_floats});
    const Index jobs = slices_ * parts_;
    std::vector<Cursor> cursors(jobs);
    for_each_share(jobs, threads_, [&](Share own) {
      Lookahead lookahead;
      float* floats = scratch.data<float>() + own.index * scratch.stride(0);
      for (Index turn = own.begin; turn < (kind_ == image ? own.begin + jobs : own.end); ++turn) {
        const Index job = turn % jobs;
        const Index part = job % parts_;
        for (Index i = cursors[job].next++; i < blocks_each_; i = cursors[job].next++) {
          const Index index = part * blocks_each_ + i;
          lookahead.clear();
          work(Task{job / parts_, part, block(index), block(index + 1), floats}, lookahead);
        }
      }
    });
  }

 private:
  struct alignas(2 * cache_line) Cursor {
    std::atomic<Index> next = 0;
  };

  // Blocks are whole groups of the rows that the matrix product takes at once, and as even as they can be.
  Block block(Index index) const {
    const auto boundary = [&](Index i) {
      return std::min(tiles_, groups_ * i / (parts_ * blocks_each_) * panel_rows);
    };
    return {boundary(index), boundary(index + 1)};
  }

  Kind kind_;
  Index tiles_;
  Index groups_;
  Index channels_;  // Those that are sliced,
  Index unit_;      // in multiples of this.
  Index units_;
  Index threads_;
  Index slices_ = 1;
  Index parts_;
  Index blocks_each_;
};

}  // namespace srgrad::cpu
