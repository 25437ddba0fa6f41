#include "sr/models/config.h"

#include <fmt/format.h>

#include <algorithm>

#include "tensor/filter.h"

namespace srgrad::sr {
namespace {

struct Preset {
  std::string_view name;
  ModelConfig config;
};

constexpr std::array<Index, 4> tiny_widths = {16, 32, 64, 64};

constexpr std::array<Preset, 7> presets = {{
    {"bicubic", BicubicConfig{}},
    {"msraffn", MsraffnConfig{}},
    {"msraffn-small", MsraffnConfig{.blocks = 2, .branches = 4, .width = 32}},
    {"usrnet", UsrnetConfig{}},
    {"usrnet-tiny", UsrnetConfig{.stages = 6, .hidden = 32, .widths = tiny_widths}},
    {"attention-usrnet", UsrnetConfig{.attention = Attention::ca}},
    {"attention-usrnet-tiny",
     UsrnetConfig{.stages = 6, .hidden = 32, .widths = tiny_widths, .attention = Attention::ca}},
}};

}  // namespace

void validate(const ModelConfig& config) {
  constexpr Index max_width = 1024;
  constexpr Index max_repeats = 256;
  if (const auto* msraffn = std::get_if<MsraffnConfig>(&config)) {
    require_within("MSRAFFN's scale", msraffn->scale, 2, max_scale);
    require_within("MSRAFFN's blocks", msraffn->blocks, 1, max_repeats);
    require_within("MSRAFFN's branches", msraffn->branches, 1, Filter::max_concatenated);
    require_within("MSRAFFN's width", msraffn->width, 1, max_width);
  } else if (const auto* usrnet = std::get_if<UsrnetConfig>(&config)) {
    require_within("USRNet's stages", usrnet->stages, 1, max_repeats);
    require_within("USRNet's hidden width", usrnet->hidden, 1, max_width);
    for (const Index width : usrnet->widths) require_within("USRNet's widths", width, 3, max_width);
  } else if (const auto* sizes = std::get_if<RivalConfig>(&config)) {
    SRGRAD_REQUIRE(sizes->rival != nullptr, "expected a rival's configuration to name one");
    const Rival& rival = *sizes->rival;
    if (sizes->scale != 0 || rival.kind != Rival::enlarges_first) {
      require_within(fmt::format("{}'s scale", rival.name), sizes->scale, 2, max_scale);
    }
    // A file's metadata gives these sizes, so they bound what it can ask for: 16 times the paper's weights.
    require_within(fmt::format("{}'s width", rival.name), sizes->width, 5, 4 * rival.width);
    const Index most = 16 * rival.blocks * rival.width * rival.width / (sizes->width * sizes->width);
    require_within(fmt::format("{}'s blocks, at this width,", rival.name), sizes->blocks, 1,
                   rival.blocks == 1 ? 1 : std::min(most, max_repeats));
  }
}

bool uses_degradation(const ModelConfig& config) {
  const auto* sizes = std::get_if<RivalConfig>(&config);
  return sizes != nullptr ? sizes->rival->kind == Rival::is_told_degradation
                          : std::holds_alternative<UsrnetConfig>(config);
}

void require_within(std::string_view name, Index value, Index least, Index most) {
  SRGRAD_REQUIRE(least <= value && value <= most, "expected {} from {} to {}, got {}", name, least, most,
                 value);
}

std::vector<std::string> preset_names() {
  std::vector<std::string> names;
  names.reserve(presets.size() + all_rivals().size());
  for (const Preset& entry : presets) names.emplace_back(entry.name);
  for (const Rival& rival : all_rivals()) names.emplace_back(rival.name);
  return names;
}

bool is_preset(std::string_view name) { return std::ranges::contains(preset_names(), name); }

ModelConfig preset(std::string_view name, Index scale) {
  SRGRAD_REQUIRE(is_preset(name), "there is no preset '{}'; there are {}", name,
                 fmt::join(preset_names(), ", "));
  for (const Rival& rival : all_rivals()) {
    if (rival.name == name) return RivalConfig{&rival, scale, rival.width, rival.blocks};
  }
  ModelConfig config = std::ranges::find(presets, name, &Preset::name)->config;
  if (auto* msraffn = std::get_if<MsraffnConfig>(&config)) msraffn->scale = scale;
  return config;
}

}  // namespace srgrad::sr
