// JPEG rounds each cosine coefficient of its 8 x 8 blocks to a multiple of a step. On the right grid of
// blocks the coefficients still lie near those multiples.
#include "sr/estimate/compression.h"

#include <algorithm>
#include <numeric>

#include "sr/estimate/cosine.h"

namespace srgrad::sr {
namespace {

using Spectra = std::vector<JpegTransform::Block>;

// Goes through 0 to count - 1 out of order, since the factor is a prime above any count here.
size_t scatter(size_t i, size_t count) { return i * 1'000'003 % count; }

struct Grid {
  Index top;  // Of its first block in the image, 0 to 7.
  Index left;
};

// Some hundreds of the grid's blocks, in [0, 1] units: either those with clipped samples, or the others.
Spectra spectra_on(const Survey& survey, Grid grid, bool clipped) {
  static const JpegTransform transform;
  std::vector<std::pair<const Survey::Tile*, Index>> places;
  for (const Survey::Tile& tile : survey.tiles) {
    for (Index y = wrap(grid.top - tile.top, 8); y + 8 <= survey.height; y += 8) {
      for (Index x = wrap(grid.left - tile.left, 8); x + 8 <= survey.width; x += 8) {
        places.emplace_back(&tile, y * survey.width + x);
      }
    }
  }
  Spectra spectra;
  for (size_t i = 0; i < places.size() && spectra.size() < 256; ++i) {
    const auto [tile, corner] = places[scatter(i, places.size())];
    if ((survey.clipped_share(*tile, corner, 8) > 0) != clipped || !survey.is_visible(*tile, corner, 8))
      continue;
    spectra.push_back(transform.forward(&tile->luma[corner], survey.width));
    spectra.back()[0] -= 8 * 128.0F / 255;
  }
  return spectra;
}

struct Lattice {
  int step = 0;
  double evidence = 0;  // The log of the likelihood over that of values spread evenly.
};

// `sizes` are in 8-bit levels. Rounding the pixels moved them off the multiples a little, and clipping did so
// in proportion to the step. A tenth may be anywhere.
Lattice best_lattice(const std::vector<float>& sizes, bool clipped) {
  Lattice best;
  const int largest = sizes.empty() ? 0 : std::min(255, static_cast<int>(std::ranges::max(sizes) + 1));
  for (int step = clipped ? 6 : 2; step <= largest; step += clipped ? 1 + step / 32 : 1) {
    const auto spacing = static_cast<float>(step);
    const float deviation = clipped ? 0.12F * spacing : 0.35F;
    double evidence = 0;
    for (size_t i = 0; i < sizes.size() && evidence > -8; ++i) {
      if (sizes[i] < 3.5F * deviation) continue;  // Zero is a multiple of anything.
      const float miss =
          std::min(5.0F, std::abs(sizes[i] - spacing * std::nearbyint(sizes[i] / spacing)) / deviation);
      evidence +=
          miss == 5 ? -2.3F : std::log(0.1F + 0.36F * spacing / deviation * std::exp(-miss * miss / 2));
    }
    if (evidence > best.evidence) best = {step, evidence};
  }
  return best;
}

// For each frequency that shows a step, its ratio to the standard one.
std::vector<double> find_steps(Spectra spectra, bool clipped) {
  // A drawing repeats its blocks, and a value that is repeated is no further evidence.
  std::ranges::sort(spectra, [](const auto& a, const auto& b) { return a < b; });
  spectra.erase(std::unique(spectra.begin(), spectra.end()), spectra.end());
  std::vector<double> ratios;
  for (size_t frequency = 0; frequency < standard_steps.size(); ++frequency) {
    std::vector<float> sizes;
    for (size_t i = 0; i < spectra.size(); ++i) {
      const float size = 255 * std::abs(spectra[scatter(i, spectra.size())][frequency]);
      if (size > 1.2F && sizes.size() < (clipped ? 128 : 64)) sizes.push_back(size);
    }
    const Lattice lattice = best_lattice(sizes, clipped);
    if (lattice.evidence > 10) ratios.push_back(lattice.step / standard_steps[frequency]);
  }
  return ratios;
}

// Block boundaries bend the picture. This is the first pixel after them, along rows or down columns.
Index boundary_phase(const Survey& survey, bool along_rows) {
  const Index next = along_rows ? 1 : survey.width;
  const Index length = along_rows ? survey.width : survey.height;
  const Index line_step = survey.tiles.size() > 16 ? 5 : 1;
  std::array<double, 8> bends{};
  std::array<double, 8> counts{};
  for (const Survey::Tile& tile : survey.tiles) {
    const Index lines = along_rows ? survey.height : survey.width;
    for (Index line = 0; line < lines; line += line_step) {
      const float* pixel = &tile.luma[line * (along_rows ? survey.width : 1)];
      for (Index i = 2; i + 1 < length; ++i) {
        const float* at = pixel + i * next;
        const float bend = std::abs(at[next] - 3 * at[0] + 3 * at[-next] - at[-2 * next]);
        if (std::isnan(bend)) continue;
        const Index phase = (i + (along_rows ? tile.left : tile.top)) % 8;
        bends[phase] += bend / (bend + 4.0F / 255);  // The picture's own edges count no more than a boundary.
        counts[phase] += 1;
      }
    }
  }
  for (size_t phase = 0; phase < 8; ++phase) bends[phase] /= std::max(counts[phase], 1.0);
  return std::ranges::max_element(bends) - bends.begin();
}

std::optional<Compression> detect_on(const Survey& survey, Grid grid, bool clipped) {
  std::vector<double> ratios = find_steps(spectra_on(survey, grid, clipped), clipped);
  if (ratios.size() < 3) return std::nullopt;
  // Halfway between the blocks the picture is much as it was before. What shows there too is its own.
  const Spectra between = spectra_on(survey, {grid.top + 4, grid.left + 4}, clipped);
  if (between.empty() || 3 * find_steps(between, clipped).size() > ratios.size()) return std::nullopt;

  std::ranges::sort(ratios);
  const double coarseness = ratios[ratios.size() / 2];
  double squares = 0;
  for (const auto& spectrum : between) {
    const auto kept = quantise(spectrum, coarseness);
    for (size_t i = 0; i < kept.size(); ++i) squares += (kept[i] - spectrum[i]) * (kept[i] - spectrum[i]);
  }
  const double error = std::sqrt(squares / static_cast<double>(64 * between.size()));
  const double squared_steps =
      std::inner_product(standard_steps.begin(), standard_steps.end(), standard_steps.begin(), 0.0);
  const double most = coarseness / 255 * std::sqrt(squared_steps / 64 / 12);
  return Compression{coarseness, error, std::min(error / most, 1.0)};
}

}  // namespace

int Compression::quality() const {
  return std::max(1, static_cast<int>(std::lround(coarseness < 1 ? 100 - 50 * coarseness : 50 / coarseness)));
}

std::optional<Compression> detect_compression(const Survey& survey) {
  // The grid starts at a corner of the image, whichever way that was turned, unless it was cropped.
  const Survey::Tile& last = survey.tiles.back();
  std::vector<Grid> grids{{0, 0}, {boundary_phase(survey, false), boundary_phase(survey, true)}};
  const Grid far{(last.top + survey.height) % 8, (last.left + survey.width) % 8};
  if (far.top != 0) grids.push_back({far.top, 0});
  if (far.left != 0) grids.push_back({0, far.left});
  if (far.top != 0 && far.left != 0) grids.push_back(far);

  // On a white or black ground, every block with an edge in it is clipped.
  for (const bool clipped : {false, true}) {
    for (const Grid grid : grids) {
      if (const auto found = detect_on(survey, grid, clipped)) return found;
    }
  }
  return std::nullopt;
}

}  // namespace srgrad::sr
