#include "sr/cli/contest.h"

#include <fmt/format.h>

namespace srgrad::cli {
namespace {

bool is_present(const Path& path) {
  std::error_code error;
  return std::filesystem::exists(path, error);
}

// "LABEL=MODEL", or a model that is labelled by its name. Every run's weights have one name, so those take
// their folder's.
Entrant entrant_of(const std::string& text) {
  const size_t equals = text.find('=');
  if (equals != std::string::npos && !is_present(text)) {
    SRGRAD_REQUIRE(equals > 0 && equals + 1 < text.size(), "expected LABEL=MODEL, got '{}'", text);
    return {text.substr(0, equals), text.substr(equals + 1)};
  }
  if (sr::is_preset(text)) return {text, text};
  const Path file = std::filesystem::absolute(text).lexically_normal();
  return {(file.stem() == "model" ? file.parent_path().filename() : file.stem()).string(), text};
}

}  // namespace

std::vector<std::string> split_list(const std::string& text) {
  std::vector<std::string> parts;
  for (size_t begin = 0; begin <= text.size(); begin += parts.back().size() + 1) {
    std::string part = text.substr(begin, text.find(',', begin) - begin);
    for (size_t end = begin + part.size(); end < text.size();) {
      end = text.find(',', end + 1);
      const std::string longer = text.substr(begin, end - begin);
      if (is_present(longer) || (part.contains('=') && is_present(longer.substr(part.find('=') + 1))))
        part = longer;
    }
    SRGRAD_REQUIRE(!part.empty(), "expected values with one comma between them, got '{}'", text);
    parts.push_back(part);
  }
  return parts;
}

sr::Evaluation ContestOptions::evaluation(Index scale) const {
  const Tensor kernel = DegradationOptions{scale, degradation.kernel}.kernel_tensor();
  return {kernel.defined() ? sr::Protocol::classical : sr::Protocol::bicubic, scale, kernel,
          degradation.noise_level()};
}

void add_contest(const Command& command, ContestOptions& options) {
  command
      .value("--models", "[LABEL=]MODEL,...", "Presets with shipped weights, or .safetensors or .pth files",
             [&options](const std::string& text) {
               for (const std::string& part : split_list(text)) options.entrants.push_back(entrant_of(part));
             })
      .required();
  command.text("--kernel", "SPEC", options.degradation.kernel,
               "The blur, as degrade takes it, under eval's protocol classical (default bicubic)");
  command.number<double>("--noise", options.degradation.noise, 0, 255,
                         "The noise's standard deviation, in 8-bit steps (default 0)");
  add_seed(command, options.seed);
}

std::vector<std::vector<Contender>> load_contenders(const ContestOptions& options,
                                                    const std::vector<Index>& scales) {
  std::vector<std::vector<Contender>> by_scale(scales.size());
  for (const Entrant& entrant : options.entrants) {
    std::optional<Index> only;
    if (!sr::is_preset(entrant.model)) only = sr::read_model(entrant.model).model->fixed_scale();
    SRGRAD_REQUIRE(!only || std::ranges::contains(scales, *only), "{}: these weights are for x{}, not x{}",
                   entrant.model, only.value_or(0), fmt::join(scales, " or x"));
    for (size_t i = 0; i < scales.size(); ++i) {
      if (only.value_or(scales[i]) != scales[i]) continue;
      by_scale[i].push_back({&entrant, sr::load_model(entrant.model, scales[i])});
    }
  }
  for (size_t i = 0; i < scales.size(); ++i)
    SRGRAD_REQUIRE(!by_scale[i].empty(), "none of the models is for x{}", scales[i]);
  return by_scale;
}

}  // namespace srgrad::cli
