// A pass's output, cut into a scheme's tiles. They are numbered row by row through the whole batch.
#pragma once

#include <algorithm>
#include <vector>

#include "tensor/cpu/lookahead.h"
#include "tensor/cpu/scheme.h"

namespace srgrad::cpu {

struct Grid {  // In pixels.
  Index batch;
  Index height;
  Index width;
};

// The tiles [begin, end).
struct Block {
  Index begin;
  Index end;

  Index size() const { return end - begin; }
};

class Tiles {
 public:
  Tiles(const Scheme& scheme, Grid grid)
      : height_(scheme.tile_height),
        width_(scheme.tile_width),
        halo_(scheme.taps - 1),
        across_(ceil_divide(grid.width, width_)),
        down_(ceil_divide(grid.height, height_)),
        count_(grid.batch * down_ * across_) {}

  Index count() const { return count_; }

  // Gathers or scatters a block: calls move(window, run, rows) for each window, in order, and each run.
  template <class Window, class Move>
  void exchange(Block block, const std::vector<Window>& windows, Rows rows, Move move) const {
    for_each_run(block, [&](Run run, Index tile) {
      Index channel = 0;
      for (const Window& window : windows) {
        move(window, run, rows.from(tile - block.begin, channel));
        channel += window.channels;
      }
    });
  }

  // These ask for the pixels that a block will read or write. `image` is null, or lies as `window` does.
  void expect_source(Lookahead& lookahead, Block block, const Pixels& window) const {
    expect(lookahead, block, window, window.data, halo_);
  }
  void expect_output(Lookahead& lookahead, Block block, const Pixels& window, const float* image) const {
    if (image != nullptr) expect(lookahead, block, window, image, 0);
  }

 private:
  // Calls visit(run, its first tile) for the runs that make up a block.
  template <class Visit>
  void for_each_run(Block block, const Visit& visit) const {
    for (Index tile = block.begin; tile < block.end;) {
      const Index row = tile / across_;
      const Index column = tile % across_;
      const Index count = std::min(across_ - column, block.end - tile);
      visit(Run{row / down_, row % down_ * height_, column * width_, count}, tile);
      tile += count;
    }
  }

  void expect(Lookahead& lookahead, Block block, const Pixels& window, const float* image, Index halo) const {
    if (!window.fetches_ahead) return;
    for_each_run(block, [&](Run run, Index) {
      const Index x = std::max(run.x, window.left);
      const Index width = std::min(run.x + run.count * width_ + halo, window.end) - x;
      const Index first = run.y == 0 ? 0 : run.y + halo;  // The tiles above have just read the rest.
      const Index end = std::min(run.y + height_ + halo, window.bottom);
      for (Index y = std::max(first, window.top); y < end && width > 0; ++y) {
        lookahead.add(image + window.offset(run.n, y, x), width * window.right);
      }
    });
  }

  Index height_;
  Index width_;
  Index halo_;
  Index across_;
  Index down_;
  Index count_;
};

}  // namespace srgrad::cpu
