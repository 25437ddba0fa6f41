// White noise gives each cosine coefficient of a block the same variance, independently, while a picture
// fades towards the high frequencies. So blocks are ranked by their low frequencies, and the flattest are
// measured at their high ones: the choice then says nothing about the noise that is measured.
#include "sr/estimate/noise.h"

#include <algorithm>
#include <span>

#include "sr/estimate/cosine.h"

namespace srgrad::sr {
namespace {

constexpr int side = 6;
constexpr size_t least_blocks = 24;
constexpr double luma_share = 0.6686;  // The length of the luma's weights.

// A block's mean squared coefficients.
struct Bands {
  float low = 0;
  float middle = 0;
  float high = 0;
};

Bands bands_of(const float* corner, Index stride, float gain) {
  static const CosineTransform<side> transform;
  const auto spectrum = transform.forward(corner, stride);
  std::array<float, 2 * side - 1> diagonals{};
  for (int y = 0; y < side; ++y) {
    for (int x = 0; x < side; ++x) diagonals[y + x] += spectrum[y * side + x] * spectrum[y * side + x];
  }
  for (float& energy : diagonals) energy *= gain;
  return {(diagonals[1] + diagonals[2] + diagonals[3]) / 9, (diagonals[4] + diagonals[5]) / 11,
          (diagonals[7] + diagonals[8] + diagonals[9] + diagonals[10]) / 10};
}

double typical(std::span<const Bands> blocks, float Bands::* band) {
  std::vector<float> energies;
  for (const Bands& block : blocks) energies.push_back(block.*band);
  const auto median = energies.begin() + std::ssize(energies) / 2;
  std::ranges::nth_element(energies, median);
  return *median / 0.937;  // The median of a mean of ten or eleven squared normals.
}

struct Floor {
  double variance = 0;
  bool is_white =
      false;  // As strong at the middle frequencies as at the high, and in the ordinary blocks too.
};

Floor find_floor(std::vector<Bands> blocks) {
  std::ranges::sort(blocks, {}, &Bands::low);
  const auto flat = std::span(blocks).first(std::max(least_blocks, blocks.size() / 10));
  const auto ordinary = std::span(blocks).subspan(blocks.size() / 4, blocks.size() / 2);
  const double middle = typical(flat, &Bands::middle);
  const double high = typical(flat, &Bands::high);
  // Even the flat blocks have some texture, t: middle = variance + t, and high = variance + fade t. The
  // ordinary blocks have more, and so show how it fades.
  const double more_middle = typical(ordinary, &Bands::middle) - middle;
  const double more_high = typical(ordinary, &Bands::high) - high;
  const double fade = more_middle > 0 ? std::clamp(more_high / more_middle, 0.0, 0.4) : 0;
  const double texture = std::max(0.0, middle - high) / (1 - fade);
  return {high - fade * texture, middle < 1.5 * high && more_high < high};
}

// The share of a block's pixels that equal their neighbour.
double share_of_ties(const float* corner, Index stride) {
  int ties = 0;
  for (Index y = 0; y + 1 < side; ++y) {
    for (const float* pixel = corner + y * stride; pixel < corner + y * stride + side - 1; ++pixel) {
      ties += (pixel[0] == pixel[1] ? 1 : 0) + (pixel[0] == pixel[stride] ? 1 : 0);
    }
  }
  return ties / (2.0 * (side - 1) * (side - 1));
}

struct Block {
  const Survey::Tile* tile;
  Index corner;
  float gain;  // Makes up for the variance that clipping took.
};

// Blocks of one colour, such as a frame's, say nothing of the picture.
std::vector<Block> choose_blocks(const Survey& survey) {
  std::vector<Block> blocks;
  size_t seen = 0;
  size_t drawn = 0;
  const Index step = survey.tiles.size() == 1    ? 2
                     : survey.tiles.size() <= 4  ? 3
                     : survey.tiles.size() <= 16 ? 6
                                                 : 8;
  survey.for_each_square(side, step, [&](const Survey::Tile& tile, Index corner) {
    const double ties = share_of_ties(&tile.luma[corner], survey.width);
    if (ties == 1 || !survey.is_visible(tile, corner, side)) return;
    ++seen;
    drawn += ties > 0.45 ? 1 : 0;
    // Normal noise of which a share p is clipped keeps close to (1 - p)^1.55 of its variance.
    const double clipped = survey.clipped_share(tile, corner, side);
    if (clipped < 0.7) blocks.push_back({&tile, corner, static_cast<float>(std::pow(1 - clipped, -1.55))});
  });
  // Noise leaves few ties. Text and drawings have many, and edges as rich in high frequencies as noise is.
  if (3 * drawn > seen) blocks.clear();
  return blocks;
}

}  // namespace

Noise estimate_noise(const Survey& survey) {
  const std::vector<Block> blocks = choose_blocks(survey);
  if (blocks.size() < least_blocks) return {};
  std::vector<Bands> luma;
  std::vector<Bands> chroma;
  for (const auto& [tile, corner, gain] : blocks) {
    luma.push_back(bands_of(&tile->luma[corner], survey.width, gain));
    if (survey.is_grey) continue;
    for (const auto& plane : tile->chroma) chroma.push_back(bands_of(&plane[corner], survey.width, gain));
  }
  const auto deviation = [&](double variance) {
    return std::sqrt(std::max(0.0, variance - survey.level * survey.level / 12));
  };
  const Floor bright = find_floor(std::move(luma));
  if (survey.is_grey) return {deviation(bright.variance), deviation(bright.variance)};

  // Chroma has far less texture than luma. But cameras and codecs smooth it, so luma is believed if it can
  // only be noise.
  const double in_each = deviation(
      std::min(find_floor(std::move(chroma)).variance, bright.variance / (luma_share * luma_share)));
  const double in_luma = deviation(bright.variance);
  if (bright.is_white && in_luma > in_each) return {in_luma, in_luma};
  return {in_each, luma_share * in_each};
}

}  // namespace srgrad::sr
