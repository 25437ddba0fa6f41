// The papers' kind of figure: an image with a square marked, and beside it that square from each model.
#include <stb/stb_easy_font.h>

#include <cmath>

#include "autograd/ops.h"
#include "sr/cli/contest.h"
#include "sr/cli/files.h"
#include "sr/cli/scores.h"
#include "sr/degrade/kernel_file.h"
#include "sr/degrade/resize.h"
#include "sr/tiles/ops.h"
#include "tensor/ops.h"

namespace srgrad::cli {
namespace {

using sr::Rect;

struct FigureOptions {
  FileOptions files;
  ContestOptions contest;
  Index scale = 4;
  std::optional<Rect> crop;
  Index columns = 4;
};

constexpr Index default_crop = 64;
constexpr Index least_panel = 256;  // Pixels across.
constexpr Index gap = 8;
constexpr Index font_zoom = 2;
constexpr Index line_height = 12 * font_zoom;

struct Panel {
  std::string label;
  std::string scores;
  Tensor pixels;
};

// Where shrinking and enlarging again loses most, models differ most.
Rect most_detailed_square(const Tensor& truth, Index scale) {
  constexpr Index step = 8;
  const Index side = std::min({default_crop, truth.size(2), truth.size(3)});
  const Index factor = std::max<Index>(scale, 2);
  const sr::FeatureMap image{Variable(truth)};
  const sr::FeatureMap small =
      sr::resize_bicubically(image, ceil_divide(truth.size(2), factor), ceil_divide(truth.size(3), factor));
  const Variable lost = image.whole() - sr::resize_bicubically(small, truth.size(2), truth.size(3)).whole();
  const Tensor sums = average_pool(sum(square(lost), {1}), side, step).value();
  const std::vector<float> values = sums.to_vector<float>();
  const Index best = std::ranges::max_element(values) - values.begin();
  return {best / sums.size(3) * step, best % sums.size(3) * step, side, side};
}

// The font has printable ASCII alone. Any other character becomes a question mark.
std::string printable(const std::string& text) {
  std::string letters;
  for (const unsigned char c : text) {
    if ((c & 0xC0) != 0x80) letters += c >= ' ' && c < 127 ? static_cast<char>(c) : '?';
  }
  return letters;
}

// Centred in a line of `width`. Too long a text loses its middle, as names often differ only at the end.
void draw_text(const Tensor& canvas, const std::string& text, Index top, Index left, Index width) {
  const std::string whole = printable(text);
  std::string shown = whole;
  const auto length = [&] { return font_zoom * stb_easy_font_width(shown.data()); };
  for (size_t half = std::min<size_t>(whole.size() / 2, width); length() > width && half > 0; --half) {
    shown = whole.substr(0, half - 1) + "..." + whole.substr(whole.size() - half + 1);
  }
  using Quad = std::array<std::array<float, 4>, 4>;  // Each corner has x, y, z and a colour.
  std::vector<Quad> quads(16 * shown.size());
  quads.resize(stb_easy_font_print(0, 0, shown.data(), nullptr, quads.data(),
                                   static_cast<int>(quads.size() * sizeof(Quad))));
  left += (width - length()) / 2;
  for (const Quad& quad : quads) {
    const auto at = [&](size_t corner, size_t axis) { return font_zoom * std::lround(quad[corner][axis]); };
    canvas.slice(2, top + at(0, 1), top + at(2, 1)).slice(3, left + at(0, 0), left + at(2, 0)).fill(0);
  }
}

// The whole image at this height, or less if it is very wide, with a red frame on `crop`.
Tensor overview(const Tensor& truth, const Rect& crop, Index height) {
  const double zoom =
      static_cast<double>(height) / static_cast<double>(std::max(truth.size(2), truth.size(3) / 2));
  const auto zoomed = [&](Index pixels) { return std::lround(zoom * static_cast<double>(pixels)); };
  const auto side = [&](int axis) { return std::max<Index>(zoomed(truth.size(axis)), 1); };
  const Tensor plain =
      sr::resize_bicubically(sr::FeatureMap(Variable(truth)), side(2), side(3)).whole().value();
  Tensor framed = plain.clone();
  const auto grown = [&](const Tensor& image, Index by) {
    const auto cut = [&](const Tensor& x, int axis, Index begin, Index end) {
      begin = std::clamp<Index>(zoomed(begin) - by, 0, side(axis));
      return x.slice(axis, begin, std::clamp<Index>(zoomed(end) + by, begin, side(axis)));
    };
    return cut(cut(image, 2, crop.top, crop.bottom()), 3, crop.left, crop.right());
  };
  grown(framed, 2).copy_from(Tensor::from(std::vector<float>{1, 0, 0}, {3, 1, 1}));
  grown(framed, -1).copy_from(grown(plain, -1));
  return framed;
}

Tensor draw(const Tensor& truth, const std::string& title, const Rect& crop, const std::vector<Panel>& panels,
            Index most_columns) {
  const Rect panel = crop.zoomed(ceil_divide(least_panel, std::max(crop.width, crop.height)));
  const Index rows = ceil_divide(std::ssize(panels), most_columns);
  const Index columns = ceil_divide(std::ssize(panels), rows);
  const Index caption = gap + 2 * line_height;
  const Index cell_width = std::max(panel.width, least_panel);
  const Index cell_height = panel.height + caption + gap;
  const Tensor whole = overview(truth, crop, rows * cell_height - caption - gap);
  const Index whole_width = std::max(whole.size(3), least_panel);
  const Shape shape{1, 3, gap + rows * cell_height, 2 * gap + whole_width + columns * (cell_width + gap)};
  sr::require_within_pixel_limit(shape[2], shape[3]);

  Tensor canvas = Tensor::full(shape, 1);
  const auto place = [&](const Panel& what, Index top, Index left, Index width) {
    const Rect rect{top, left + (width - what.pixels.size(3)) / 2, what.pixels.size(2), what.pixels.size(3)};
    rect.of(canvas).copy_from(what.pixels);
    draw_text(canvas, what.label, rect.bottom() + gap, left, width);
    draw_text(canvas, what.scores, rect.bottom() + gap + line_height, left, width);
  };
  place({title, "", whole}, gap, gap, whole_width);
  for (Index i = 0; i < std::ssize(panels); ++i) {
    Panel zoomed = panels[i];  // By repeating pixels, which adds no blur of its own.
    zoomed.pixels =
        resize(Variable(zoomed.pixels), panel.height, panel.width, Interpolation::nearest).value();
    place(zoomed, gap + i / columns * cell_height, 2 * gap + whole_width + i % columns * (cell_width + gap),
          cell_width);
  }
  return canvas;
}

void run_figure(const FigureOptions& options, Device device) {
  const Path input = options.files.input;
  std::vector<Path> other_inputs{sr::KernelFile(options.contest.degradation.kernel.value_or("")).path};
  const auto contenders = std::move(load_contenders(options.contest, {options.scale})[0]);
  for (const Contender& contender : contenders) other_inputs.push_back(contender.loaded.file);
  require_free_output(options.files, other_inputs);

  const sr::Evaluation evaluation = options.contest.evaluation(options.scale);
  const Tensor image = sr::read_rgb8(input) / 255;
  SRGRAD_REQUIRE(std::min(image.size(2), image.size(3)) >= sr::least_side(evaluation),
                 "{}: expected at least {} pixels a side, got {} x {}", input.string(),
                 sr::least_side(evaluation), image.size(3), image.size(2));
  const auto attempt = [&](const sr::Model& model) {
    return sr::run_trial(model, image, {}, evaluation,
                         sr::noise_source(options.contest.seed, input.filename().string()), device);
  };
  const Tensor truth =
      attempt(*sr::make_model(sr::BicubicConfig{}, Random(0))).truth;  // As the protocol crops it.
  const Rect crop = options.crop ? *options.crop : most_detailed_square(truth, options.scale);
  SRGRAD_REQUIRE(crop.bottom() <= truth.size(2) && crop.right() <= truth.size(3),
                 "expected --crop to lie within the {} x {} pixels that are scored", truth.size(3),
                 truth.size(2));

  std::vector<Panel> panels = {{"Original", "PSNR/SSIM", crop.of(truth)}};
  for (const auto& [entrant, loaded] : contenders) {
    loaded.model->to(device);
    const sr::Trial trial = attempt(*loaded.model);
    panels.push_back({entrant->label, fmt::format("{:.2f}/{}", trial.score.psnr, ssim_text(trial.score.ssim)),
                      crop.of(trial.restored).clone()});
  }
  const std::string title = fmt::format("{}, x{}", input.stem().string(), options.scale);
  sr::write_image(options.files.output, {draw(truth, title, crop, panels, options.columns)});
}

}  // namespace

void add_figure(Program& program) {
  static FigureOptions options;
  const Command command = program.add(
      "figure", "Draw one crop of an image as several models restore it",
      "  srgrad figure butterfly.png figure.png --models bicubic,PAN=PANx4_DF2K.pth,msraffn-small\n"
      "  srgrad figure bird.png figure.png --models bicubic,msraffn-small --scale 3 --crop 90,60,48");
  command
      .text("IMAGE", "FILE", options.files.input,
            "A high-resolution image, which is degraded as eval does it")
      .required();
  command.text("OUT", "FILE", options.files.output, "The figure").required();
  add_contest(command, options.contest);
  command.number<Index>("--scale", options.scale, 1, sr::max_scale, "1 to 4 (default 4)");
  add_crop(command, options.crop, "Default: the 64 x 64 pixels with most detail");
  command.number<Index>("--columns", options.columns, 1, 100, "The most crops in a row (default 4)");
  command.flag("--force", options.files.force, "Replace OUT if it exists");
  command.on_run([](Device device) { run_figure(options, device); });
}

}  // namespace srgrad::cli
