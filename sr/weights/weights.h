// Weights files. A file alone determines its model.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "sr/models/model.h"
#include "sr/weights/shipped.h"

namespace srgrad::sr {

struct LoadedModel {
  std::unique_ptr<Model> model;
  std::filesystem::path file;  // Empty for `bicubic`.
  std::string training;        // How srgrad trained it, as a JSON object; empty for others' files.
};

// Reads a safetensors or .pth file onto the CPU. Ours state their configuration; others' are recognised
// by their tensors' names and shapes. Those cannot tell `se` from `ca`, so such a file is named as
// "se:FILE" or "ca:FILE". A missing or unused tensor is an error.
LoadedModel read_model(std::string_view file);

// What `--model` means: a preset's weights in the folder `shipped`, or else a file as read_model takes it.
// A model built for another scale than `scale` is an error. With no scale, a preset means its largest.
LoadedModel load_model(std::string_view name, std::optional<Index> scale,
                       const std::filesystem::path& shipped = shipped_weights(),
                       Device device = Device::cpu());

bool is_shipped(std::string_view preset, Index scale);

std::string sha256_of(const std::filesystem::path& file);  // As sha256sum prints it.

// Writes safetensors, whole or not at all, with the configuration and `training` in the metadata.
void save_weights(const std::filesystem::path& file, const ModelConfig& config, const nn::State& weights,
                  const std::string& training = {});
void save_model(const std::filesystem::path& file, const Model& model, const std::string& training = {});

}  // namespace srgrad::sr
