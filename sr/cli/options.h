// Options that several commands share.
#pragma once

#include <optional>

#include "sr/cli/command.h"
#include "sr/tiles/rect.h"
#include "sr/train/setting.h"
#include "tensor/io/file.h"
#include "tensor/tensor.h"

namespace srgrad::cli {

constexpr std::string_view kernel_help =
    "bicubic, gaussian:SIGMA, gaussian:ALONG,ACROSS,DEGREES, disk:RADIUS or\n"
    "motion:LENGTH,DEGREES, in high-resolution pixels; or a .npy, .mat, image or\n"
    "text file, with :N after its name for the Nth of several kernels";

// How an image was, or is to be, degraded.
struct DegradationOptions {
  Index scale = 4;
  std::optional<std::string> kernel;
  std::optional<double> noise;  // In 8-bit steps.

  Tensor kernel_tensor() const;  // Undefined for none and for `bicubic`, which is every command's default.
  double noise_level() const { return noise.value_or(0) / 255; }
};

void add_degradation(const Command& command, DegradationOptions& degradation, const std::string& scale_help);

template <class Target>
Option add_seed(const Command& command, Target& seed) {
  return command.number<Index>("--seed", seed, 0, 9e18, "Of the random numbers (default 0)");
}

void add_crop(const Command& command, std::optional<sr::Rect>& crop, const std::string& help);

// Empty parts are kept, so that a stray comma is noticed.
std::vector<std::string> split_at_commas(const std::string& text);

// Numbers with commas between them.
template <class Number>
void add_list(const Command& command, const std::string& name, std::vector<Number>& list,
              sr::Setting::Range range, const std::string& help) {
  command.value(name, std::is_integral_v<Number> ? "N,..." : "X,...", help,
                [&list, range](const std::string& text) {
                  for (const std::string& part : split_at_commas(text))
                    sr::Setting{.target = &list.emplace_back(), .accepts = range}.set(part);
                });
}

}  // namespace srgrad::cli
