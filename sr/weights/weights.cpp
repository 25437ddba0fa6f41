#include "sr/weights/weights.h"

#include <fmt/format.h>
#include <sha2.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "sr/weights/recognize.h"
#include "tensor/io/tensor_file.h"
#include "tensor/ops.h"

namespace srgrad::sr {
namespace {

using Json = nlohmann::json;
using Metadata = std::map<std::string, std::string>;

constexpr const char* version_key = "srgrad_format";
constexpr const char* format_version = "1";
constexpr std::array<const char*, 3> attention_names = {"none", "se", "ca"};

std::optional<Attention> attention_named(std::string_view name) {
  for (size_t i = 0; i < attention_names.size(); ++i) {
    if (name == attention_names[i]) return static_cast<Attention>(i);
  }
  return std::nullopt;
}

// Beside "architecture", the keys are the arguments of the class in python/networks.py or rivals.py.
Json describe(const ModelConfig& config) {
  if (const auto* msraffn = std::get_if<MsraffnConfig>(&config)) {
    Json json = {{"architecture", "msraffn"},     {"scale", msraffn->scale}, {"blocks", msraffn->blocks},
                 {"branches", msraffn->branches}, {"width", msraffn->width}, {"shared", msraffn->shared}};
    if (!msraffn->fusion) json["fusion"] = false;  // Only an ablation's file names it.
    return json;
  }
  if (const auto* sizes = std::get_if<RivalConfig>(&config)) {
    return {{"architecture", sizes->rival->name},
            {"scale", sizes->scale},
            {"width", sizes->width},
            {"blocks", sizes->blocks}};
  }
  const auto* usrnet = std::get_if<UsrnetConfig>(&config);
  SRGRAD_REQUIRE(usrnet != nullptr, "bicubic has no weights");
  return {{"architecture", "usrnet"},
          {"stages", usrnet->stages},
          {"hidden", usrnet->hidden},
          {"widths", usrnet->widths},
          {"attention", attention_names.at(static_cast<size_t>(usrnet->attention))}};
}

// A rival's scale and recursions need not show in its tensors, so they are taken as stated.
std::optional<RivalConfig> stated_rival(const Json& stated) {
  for (const Rival& rival : all_rivals()) {
    if (stated.value("architecture", Json()) != rival.name) continue;
    const auto size = [&](const char* key) {
      SRGRAD_REQUIRE(stated.value(key, Json()).is_number_integer(), "its metadata does not state the {}",
                     key);
      return stated[key].get<Index>();
    };
    return RivalConfig{&rival, size("scale"), size("width"), size("blocks")};
  }
  return std::nullopt;
}

// The tensors decide every size of the two networks, so metadata cannot ask for more memory than the file
// justifies.
ModelConfig config_of(const nn::State& tensors, Metadata& metadata, std::optional<Attention> attention,
                      const Path& file) {
  SRGRAD_REQUIRE(!metadata.contains("srgrad_checkpoint"),
                 "expected weights, got a training checkpoint; the run's weights are in model.safetensors");
  const auto plainly_named = [&](const RivalConfig& config) {
    SRGRAD_REQUIRE(!attention, "it holds {}, which takes no se: or ca: before its name", config.rival->name);
    return config;
  };
  if (!metadata.contains(version_key)) {
    const std::optional<RivalConfig> rival = recognize_rival(tensors, file.stem().string());
    return rival ? plainly_named(*rival) : recognize(tensors, attention);
  }
  SRGRAD_REQUIRE(metadata[version_key] == format_version,
                 "expected weights of format {}, got format {}, which needs a newer srgrad", format_version,
                 metadata[version_key]);
  Json stated = Json::parse(metadata["config"], nullptr, /*allow_exceptions=*/false);
  SRGRAD_REQUIRE(stated.is_object(), "its metadata has no readable configuration");
  if (const std::optional<RivalConfig> rival = stated_rival(stated)) return plainly_named(*rival);
  if (!attention && stated.contains("attention") && stated["attention"].is_string()) {
    attention = attention_named(stated["attention"].get<std::string>());
  }
  const ModelConfig config = recognize(tensors, attention);
  SRGRAD_REQUIRE(describe(config) == stated, "its metadata says {}, but it reads as {}", stated.dump(),
                 describe(config).dump());
  return config;
}

Path shipped_file(const Path& folder, std::string_view name, Index scale) {
  const bool has_scale = !std::holds_alternative<UsrnetConfig>(preset(name, scale));
  return folder /
         (has_scale ? fmt::format("{}-x{}.safetensors", name, scale) : fmt::format("{}.safetensors", name));
}

std::vector<Index> shipped_scales(const Path& folder, std::string_view name) {
  std::vector<Index> scales;
  for (Index scale = 1; scale <= max_scale; ++scale) {
    std::error_code error;
    if (std::filesystem::exists(shipped_file(folder, name, scale), error)) scales.push_back(scale);
  }
  return scales;
}

Path find_shipped(const Path& folder, std::string_view name, std::optional<Index> scale) {
  const std::vector<Index> scales = shipped_scales(folder, name);
  if (!scales.empty() && (!scale || std::ranges::contains(scales, *scale))) {
    return shipped_file(folder, name, scale.value_or(scales.back()));
  }
  std::string choices = "bicubic";
  for (const std::string& other : preset_names()) {
    const std::vector<Index> others = shipped_scales(folder, other);
    if (!others.empty()) choices += fmt::format(", {} (x{})", other, fmt::join(others, ", x"));
  }
  fail("no weights are shipped for {}{}; there are {}", name, scale ? fmt::format(" at x{}", *scale) : "",
       choices);
}

}  // namespace

LoadedModel read_model(std::string_view file) {
  std::optional<Attention> attention;
  if (file.starts_with("se:") || file.starts_with("ca:")) {
    attention = attention_named(file.substr(0, 2));
    file.remove_prefix(3);
  }
  std::error_code error;
  SRGRAD_REQUIRE(std::filesystem::exists(file, error), "{}: no such weights file; the presets are {}", file,
                 fmt::join(preset_names(), ", "));
  TensorFile contents = read_tensor_file(file);
  return naming_file(file, [&] {
    const nn::State tensors = without_wrapper(contents.tensors);
    LoadedModel loaded{make_model(config_of(tensors, contents.metadata, attention, file), Random(0)), file};
    const nn::State weights = loaded.model->state();
    nn::load_state(weights, tensors);
    for (const auto& [name, weight] : weights) {
      SRGRAD_REQUIRE(std::isfinite(sum(weight).item()), "the tensor {} has a value that is not finite", name);
    }
    if (contents.metadata.contains(version_key)) loaded.training = contents.metadata["training"];
    return loaded;
  });
}

LoadedModel load_model(std::string_view name, std::optional<Index> scale, const Path& shipped,
                       Device device) {
  if (name == "bicubic") return {make_model(BicubicConfig{}, Random(0))};
  LoadedModel loaded =
      is_preset(name) ? read_model(find_shipped(shipped, name, scale).string()) : read_model(name);
  const std::optional<Index> built_for = loaded.model->fixed_scale();
  if (scale && built_for && *scale != *built_for) {
    fail("{}: these weights are for x{}, not x{}", loaded.file.string(), *built_for, *scale);
  }
  loaded.model->to(device);
  return loaded;
}

bool is_shipped(std::string_view preset, Index scale) {
  return std::ranges::contains(shipped_scales(shipped_weights(), preset), scale);
}

std::string sha256_of(const Path& file) {
  std::array<char, SHA256_DIGEST_STRING_LENGTH> digits{};
  SRGRAD_REQUIRE(SHA256File(file.c_str(), digits.data()) != nullptr, "cannot read {}", file.string());
  return digits.data();
}

void save_weights(const Path& file, const ModelConfig& config, const nn::State& weights,
                  const std::string& training) {
  TensorFile contents{weights, {{version_key, format_version}, {"config", describe(config).dump()}}};
  if (!training.empty()) contents.metadata["training"] = training;
  write_safetensors(file, contents);
}

void save_model(const Path& file, const Model& model, const std::string& training) {
  save_weights(file, model.config(), model.state(), training);
}

}  // namespace srgrad::sr
