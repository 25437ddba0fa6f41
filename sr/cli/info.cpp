#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "sr/cli/command.h"
#include "sr/inspect/summary.h"
#include "sr/weights/weights.h"

namespace srgrad::cli {
namespace {

using Json = nlohmann::json;

struct InfoOptions {
  std::string model;
  std::optional<Index> scale;
  Index size = 24;
};

// A preset has layers to list whether or not it has weights.
sr::LoadedModel open_model(const InfoOptions& options, Device device) {
  const Index scale = options.scale.value_or(sr::max_scale);
  if (!sr::is_preset(options.model) || sr::is_shipped(options.model, scale))
    return sr::load_model(options.model, options.scale, sr::shipped_weights(), device);
  sr::LoadedModel untrained{
      as_usage([&] { return sr::make_model(sr::preset(options.model, scale), Random(0)); })};
  untrained.model->to(device);
  return untrained;
}

std::string grouped(Index number) { return fmt::format("{}", fmt::group_digits(number)); }

void print_layers(const std::vector<sr::LayerSummary>& layers) {
  size_t longest = 5;
  for (const sr::LayerSummary& layer : layers) longest = std::max(longest, layer.name.size());
  const auto print_row = [&](const auto&... cells) {
    fmt::print("{1:{0}}  {2:16}{3:14}{4:>11}{5:>6}{6:>17}\n", longest, cells...);
  };
  print_row("layer", "weight", "output", "parameters", "uses", "multiply-adds");
  for (const auto& [name, weight, output, parameters, uses, multiply_adds] : layers) {
    const Shape one_image(output.begin() + (output.empty() ? 0 : 1), output.end());
    print_row(name, fmt::format("{}", fmt::join(weight, "x")), fmt::format("{}", fmt::join(one_image, "x")),
              grouped(parameters), uses > 0 ? grouped(uses) : "", uses > 0 ? grouped(multiply_adds) : "");
  }
}

// The record comes from a file, so its text is printed with JSON's escapes: no control character gets
// through.
std::string printable(const Json& value) {
  const std::string text = value.dump();
  return value.is_string() ? text.substr(1, text.size() - 2) : text;
}

void print_training(const sr::LoadedModel& loaded) {
  if (loaded.file.empty()) return fmt::print("No weights are shipped for it.\n");
  fmt::print("Weights: {}\nSHA-256: {}\n", loaded.file.string(), sr::sha256_of(loaded.file));
  const auto is_shallow = [](int depth, Json::parse_event_t, const Json&) { return depth < 100; };
  Json run = Json::parse(loaded.training, is_shallow, /*allow_exceptions=*/false);
  if (!run.is_object()) return fmt::print("The file does not say how they were trained.\n");
  for (const char* heading = "Trained with"; run.is_object();
       heading = "From weights that were trained with") {
    fmt::print("\n{}\n", heading);
    Json earlier;
    for (const auto& [key, value] : run.items()) {
      if (key == "earlier_training")
        earlier = value;
      else
        fmt::print("  {:16} {}\n", printable(key), printable(value));
    }
    run = std::move(earlier);
  }
}

void run_info(const InfoOptions& options, Device device) {
  const sr::LoadedModel loaded = open_model(options, device);
  const sr::Model& model = *loaded.model;
  const Index scale = model.fixed_scale().value_or(options.scale.value_or(sr::max_scale));
  const std::vector<sr::LayerSummary> layers = sr::summarize(model, scale, options.size, device);
  if (layers.empty()) return fmt::print("{} has no layers and no weights.\n", options.model);

  fmt::print("{0} at x{1}{2}, on {3} x {3} pixels\n\n", options.model, scale,
             model.fixed_scale() ? "" : " (it takes any scale)", options.size);
  print_layers(layers);
  double multiply_adds = 0;
  for (const sr::LayerSummary& layer : layers) multiply_adds += static_cast<double>(layer.multiply_adds);
  const double per_pixel = multiply_adds / std::pow(static_cast<double>(scale * options.size), 2);
  fmt::print("\n{} parameters\n{} multiply-adds for each output pixel, or {:.1f} G for 1280 x 720\n\n",
             grouped(model.parameter_count()), grouped(std::llround(per_pixel)),
             per_pixel * 1280 * 720 * 1e-9);
  print_training(loaded);
}

}  // namespace

void add_info(Program& program) {
  static InfoOptions options;
  const Command command =
      program.add("info", "List a model's layers, parameters and operations, and its training",
                  "  srgrad info msraffn-small --scale 2\n"
                  "  srgrad info runs/mine/model.safetensors");
  command.text("MODEL", "NAME|FILE", options.model, "A preset, or a .safetensors or .pth file").required();
  command.number<Index>("--scale", options.scale, 1, sr::max_scale,
                        "1 to 4. Default: the model's own, or else 4");
  command.number<Index>("--size", options.size, 8, 128,
                        "The side of the input that the shapes are for (default 24)");
  command.on_run([](Device device) { run_info(options, device); });
}

}  // namespace srgrad::cli
