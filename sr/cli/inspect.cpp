#include "sr/cli/files.h"
#include "sr/cli/options.h"
#include "sr/cli/restoration.h"
#include "sr/estimate/detail.h"
#include "sr/inspect/inspection_page.h"
#include "tensor/ops.h"

namespace srgrad::cli {
namespace {

// Of the output, in pixels. Every feature map is kept, and the page holds dozens of pictures.
constexpr Index usual_side = 384;
constexpr Index longest_side = 768;

struct InspectOptions {
  FileOptions files;
  RestorationOptions restoration;
  std::string truth;
  std::optional<Index> scale;
  std::optional<sr::Rect> crop;
};

// What a viewer would show. Colours that transparency hides stay out of a page that is passed on.
Tensor shown_part(const sr::Raster& raster, const sr::Rect& rect, double white) {
  const sr::Image part = raster.crop(rect.top, rect.bottom(), rect.left, rect.right());
  const Tensor rgb = part.rgb() / white;
  return part.alpha.defined() ? (rgb - 1) * part.alpha + 1 : rgb;
}

Index scale_of(const InspectOptions& options, const sr::ImageInfo& input) {
  if (options.truth.empty()) {
    const std::optional<std::string>& model = options.restoration.model;
    if (options.scale || !model) return options.scale.value_or(4);
    return sr::load_model(*model, {}).model->fixed_scale().value_or(4);
  }
  // Shrinking first crops an image to a multiple of the scale.
  const sr::ImageInfo truth = sr::ImageReader(options.truth).info();
  const Index scale = options.scale.value_or(std::clamp<Index>(truth.width / input.width, 1, sr::max_scale));
  SRGRAD_REQUIRE(truth.width / scale == input.width && truth.height / scale == input.height,
                 "expected {} to be {} times the input's {} x {} pixels, got {} x {}", options.truth,
                 options.scale ? std::to_string(scale) : "1, 2, 3 or 4", input.width, input.height,
                 truth.width, truth.height);
  return scale;
}

sr::Rect part_to_inspect(const InspectOptions& options, const sr::ImageView& image, Index scale) {
  if (!options.crop) return sr::detailed_part(image, usual_side / scale);
  const sr::Rect& crop = *options.crop;
  SRGRAD_REQUIRE(crop.bottom() <= image.height && crop.right() <= image.width,
                 "expected --crop to lie within the image's {} x {} pixels", image.width, image.height);
  SRGRAD_REQUIRE(std::max(crop.height, crop.width) <= longest_side / scale,
                 "expected --crop to have sides of at most {} pixels at scale {}", longest_side / scale,
                 scale);
  return crop;
}

// People pass the page on, so of a path it shows only the last part.
std::vector<std::string> notes_on(const InspectOptions& options, const Restoration& restoration,
                                  const sr::ImageInfo& input, const sr::Rect& part, Index scale) {
  const std::string& model = options.restoration.model.value_or("");
  const std::string summary = Path(model).filename().string() + restoration.summary.substr(model.size());
  std::vector<std::string> notes = {
      fmt::format("{} × {} pixels, at scale {}, by {}.", input.width, input.height, scale, summary)};
  if (part != sr::Rect{0, 0, input.height, input.width}) {
    notes.push_back(fmt::format(
        "This page is about a crop: {} × {} pixels, {} from the left and {} from the top. The model saw only "
        "that, so its edges and any attention weights differ from the whole image's. --crop chooses another.",
        part.width, part.height, part.left, part.top));
  }
  if (input.transparent) notes.emplace_back("The image has transparency, and was laid on white first.");
  if (restoration.strength < 1) {
    notes.push_back(
        fmt::format("For this image srgrad upscale would mix the model's output with {:.0f}% of bicubic's.",
                    100 * (1 - restoration.strength)));
  }
  return notes;
}

void run_inspect(const InspectOptions& options, Device device) {
  const FileOptions& files = options.files;
  if (sr::has_image_extension(files.output))
    throw UsageError(
        fmt::format("{} is an image's name, and the report is a page: end it in .html", files.output));
  if (is_standard_stream(options.truth)) throw UsageError("--truth takes a file, not standard input");
  std::vector<Path> other_inputs = options.restoration.files();
  other_inputs.emplace_back(options.truth);
  require_free_output(files, other_inputs);

  const sr::ImageReader input(files.input);
  const Index scale = scale_of(options, input.info());
  const sr::Raster raster = input.decode();
  const sr::ImageView image(raster);
  const sr::Rect part = part_to_inspect(options, image, scale);
  RestorationOptions asked = options.restoration;
  // At scale 1 a flawless image would otherwise meet no network, and leave nothing to look at.
  if (scale == 1 && !asked.model && !asked.noise) asked.auto_noise = true;
  const Restoration restoration = choose_restoration(asked, image, scale, device);

  Tensor truth;
  if (!options.truth.empty()) {
    const sr::Raster whole = sr::ImageReader(options.truth).decode();
    truth =
        shown_part(whole, part.zoomed(scale), whole.info.bits == raster.info.bits ? restoration.white : 1);
  }
  const sr::Inspection inspection =
      sr::inspect(*restoration.loaded.model, shown_part(raster, part, restoration.white).to(device),
                  {scale, restoration.kernel, restoration.noise});
  write_file(files.output, sr::inspection_page(inspection, truth, Path(input.name()).filename().string(),
                                               notes_on(options, restoration, raster.info, part, scale)));
  if (is_standard_stream(files.output)) return;
  fmt::print("{}: {} x {} of {} x {} pixels, by {}\n", files.output, part.width, part.height, image.width,
             image.height, restoration.summary);
}

}  // namespace

void add_inspect(Program& program) {
  static InspectOptions options;
  const Command command =
      program.add("inspect", "Write a web page that shows what a model does to an image, step by step",
                  "  srgrad inspect photo.jpg report.html\n"
                  "  srgrad inspect soft.png report.html --kernel gaussian:1.6 --noise 5 --truth sharp.png");
  command.text("IMAGE", "FILE|-", options.files.input, "A PNG, JPEG, BMP, TIFF or WebP image").required();
  command.text("REPORT", "FILE|-", options.files.output, "The .html file to write").required();
  command.flag("--force", options.files.force, "Replace a report that exists");
  command.text("--truth", "FILE", options.truth, "The image before it was degraded, to measure PSNR against");
  command.number<Index>("--scale", options.scale, 1, sr::max_scale,
                        "1 to 4. Default: that of the truth or the model, or else 4");
  add_restoration(command, options.restoration);
  add_crop(command, options.crop,
           "The part of the input to work on. Default: a detailed one, if it is large");
  command.on_run([](Device device) { run_inspect(options, device); });
}

}  // namespace srgrad::cli
