#include "sr/train/checkpoint.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "tensor/io/tensor_file.h"

namespace srgrad::sr {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(RunRecord, steps_done, ranks, seconds, images, data_digest,
                                                val_digest, best_step, best_psnr, started_from,
                                                earlier_training)

namespace {

using Json = nlohmann::json;

constexpr const char* version_key = "srgrad_checkpoint";
constexpr const char* format_version = "1";
constexpr std::string_view best_prefix = "best.";

// File names need not be valid UTF-8.
std::string to_text(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

Json values_of(const Settings& settings) {
  Json json = Json::object();
  for (const Setting& setting : settings) {
    if (!setting.is_in_use()) continue;
    std::visit([&](const auto* value) { json[setting.key] = *value; }, setting.target);
  }
  return json;
}

// A run must find its files again, so a name that JSON cannot hold is kept as a list of its bytes.
Json with_exact_names(Json values) {
  for (Json& value : values) {
    if (!value.is_string() || Json::parse(to_text(value)) == value) continue;
    const auto name = value.get<std::string>();
    value = std::vector<char>(name.begin(), name.end());
  }
  return values;
}

RunRecord parse_record(const std::string& text) {
  const Json json = Json::parse(text);
  auto record = json.get<RunRecord>();
  Json values = json.at("settings");
  for (const char* key : {"data", "minutes"}) {
    if (json.contains(key)) values[key] = json[key];  // The first checkpoints have these a level higher.
  }
  const Settings settings = settings_of(record.options);
  for (const auto& item : values.items()) {
    SRGRAD_REQUIRE(std::ranges::contains(settings, item.key(), &Setting::key),
                   "its setting '{}' needs a newer srgrad", item.key());
    if (item.value().is_array()) {
      const auto bytes = item.value().get<std::vector<char>>();
      item.value() = std::string(bytes.begin(), bytes.end());
    }
    std::visit([&](auto* value) { item.value().get_to(*value); }, find_setting(settings, item.key()).target);
  }
  record.options.settings = resolve(record.options.settings);
  require_within("a count of steps done", record.steps_done, 0, record.options.settings.steps);
  return record;
}

}  // namespace

std::string describe_training(RunRecord record, Device device) {
  RunOptions& options = record.options;
  Json json = values_of(settings_of(options.settings));
  json["steps_done"] = record.steps_done;
  json["data"] = options.data.empty() ? "dead leaves" : options.data.filename().string();
  json["images"] = record.images;
  json["device"] = device.name();
  json["precision"] = precision_names.at(static_cast<size_t>(device.precision()));
  if (record.ranks > 1) json["ranks"] = record.ranks;
  if (options.minutes > 0) json["minutes"] = options.minutes;
  if (!options.val.empty()) json["val"] = options.val.filename().string();
  if (record.best_step > 0 && record.best_step == record.steps_done) json["val_psnr"] = record.best_psnr;
  if (!record.started_from.empty()) json["started_from"] = record.started_from;
  const Json earlier = Json::parse(record.earlier_training, nullptr, /*allow_exceptions=*/false);
  if (earlier.is_object()) json["earlier_training"] = earlier;
  return to_text(json);
}

std::string encode_checkpoint(const Checkpoint& checkpoint) {
  RunOptions options = checkpoint.record.options;
  Json json = checkpoint.record;
  json["settings"] = with_exact_names(values_of(settings_of(options)));
  TensorFile file{checkpoint.state, {{version_key, format_version}, {"run", to_text(json)}}};
  for (const auto& [name, tensor] : checkpoint.best) file.tensors[std::string(best_prefix) + name] = tensor;
  return encode_safetensors(file);
}

Checkpoint decode_checkpoint(std::string_view bytes) {
  TensorFile file = decode_safetensors(bytes);
  SRGRAD_REQUIRE(file.metadata[version_key] == format_version,
                 "expected a checkpoint of format {}, got format '{}'", format_version,
                 file.metadata[version_key]);
  Checkpoint checkpoint;
  try {
    checkpoint.record = parse_record(file.metadata["run"]);
  } catch (const Json::exception& error) {
    fail("its record of the run is damaged: {}", error.what());
  }
  for (const auto& [name, tensor] : file.tensors) {
    if (name.starts_with(best_prefix)) {
      checkpoint.best[name.substr(best_prefix.size())] = tensor;
    } else {
      checkpoint.state[name] = tensor;
    }
  }
  return checkpoint;
}

}  // namespace srgrad::sr
