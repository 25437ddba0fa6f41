// Photos are not periodic, but the data step's FFTs take them to be. So a photo is given a margin, whose
// pixels are unknowns: each data step first sets them to what the image itself predicts.
#pragma once

#include <map>
#include <vector>

#include "autograd/ops.h"

namespace srgrad::sr {

// The least multiple of `multiple`, from `least` up, that has only small prime factors.
Index fast_fft_size(Index least, Index multiple);

// Whether a large prime factor makes its transform take some ten times as long, and that is worth avoiding.
bool is_slow_fft_size(Index size);

// The spectrum of A A' on a height x width grid, as Degradation::gram gives it, in an s * s-th of the memory.
Tensor gram_spectrum(const Tensor& kernel, Index scale, Index height, Index width);

// With B = A A' + alpha, the step is z = x + A'u for u = B^-1 r and r = y - A x. The margin has no say in z
// once u is zero there. With M for the margin's mask, that takes a change d of the margin's r which solves
//
//   M B^-1 M d = -M B^-1 r.
//
// Conjugate gradients solve it, with M B M as the preconditioner. Only pixels near the edges bear on d, so in
// a large image they work on two strips, and their cost follows the perimeter.
class UnknownBorder {
 public:
  // One axis of the low-resolution grid: `size` pixels from `before` on are the image's.
  struct Axis {
    Index size;
    Index before;
    Index padded;
    Index strip;  // The thickness of the strip that holds its two ends, or 0.
  };

  // For a height x width image that was blurred by `kernel` and decimated by `scale`.
  UnknownBorder(Index height, Index width, const Tensor& kernel, Index scale);

  Margins margins() const;  // To add to the image. What they hold at first is only a starting guess.
  Index strip_pixels() const { return rows_.strip * columns_.padded + columns_.strip * rows_.padded; }

  // Rewrites the margins of one colour of r, which is N x 1 x padded height x padded width. It starts from
  // its last answer for that colour, so r must come from the same padded y each time.
  void complete(const Tensor& residual, Index channel, const Tensor& alpha);

 private:
  // The two ends of one axis, joined.
  struct Strip {
    int axis;
    Index head;  // The pixels that it takes from the start of the axis,
    Index tail;  // and from its end.
    Tensor window;
    Tensor unknown;
    Tensor gram;
    std::map<Index, Tensor> changes;  // What it has added to each colour's margin so far.

    Tensor cut_from(const Tensor& residual) const;
    void add_to(const Tensor& residual, const Tensor& values) const;
  };

  Strip make_strip(int axis, const Tensor& residual) const;

  Axis rows_;
  Axis columns_;
  Tensor kernel_;
  Index scale_;
  std::vector<Strip> strips_;
};

}  // namespace srgrad::sr
