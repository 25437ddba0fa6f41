#include "sr/cli/restoration.h"

#include <cmath>

#include "sr/cli/options.h"
#include "sr/degrade/kernel_spec.h"
#include "sr/estimate/examine.h"

namespace srgrad::cli {
namespace {

std::string default_model(bool is_clean_and_sharp, Index scale) {
  if (!is_clean_and_sharp) return "attention-usrnet-tiny";
  if (scale == 1) return "bicubic";  // There is nothing to mend, so nothing is changed.
  return sr::is_shipped("msraffn", scale) ? "msraffn" : "msraffn-small";
}

}  // namespace

std::vector<Path> RestorationOptions::files() const {
  std::vector<Path> paths{sr::KernelFile(kernel.value_or("")).path};
  if (model)
    paths.emplace_back(model->substr(model->starts_with("se:") || model->starts_with("ca:") ? 3 : 0));
  return paths;
}

void add_restoration(const Command& command, RestorationOptions& options) {
  command.text("--model", "NAME|FILE", options.model,
               "A preset's shipped weights, or a .safetensors or .pth file. Default: MSRAFFN for a\n"
               "clean, sharp image; attention-usrnet-tiny for others, or with --kernel or --noise");
  command.text("--kernel", "SPEC|auto", options.kernel,
               fmt::format("The blur, or auto to estimate a Gaussian. Default: that, if it is evident.\n{}",
                           kernel_help));
  command.value("--noise", "X|auto", "The noise's standard deviation, in 8-bit steps. Default: auto",
                [&options](const std::string& text) {
                  options.auto_noise = text == "auto";
                  if (options.auto_noise) return;
                  double level = NAN;
                  const char* end = std::from_chars(text.data(), text.data() + text.size(), level).ptr;
                  SRGRAD_REQUIRE(end == text.data() + text.size() && level >= 0 && level <= 255,
                                 "expected auto or a number from 0 to 255, got '{}'", text);
                  options.noise = level;
                });
}

Restoration choose_restoration(const RestorationOptions& options, const sr::ImageView& image, Index scale,
                               Device device) {
  const auto& [model, kernel, noise, auto_noise] = options;
  const bool is_kernel_given = kernel && kernel != "auto";
  const bool is_asked = kernel || noise || auto_noise;
  Restoration result{.noise = noise.value_or(0) / 255};
  if (is_kernel_given) result.kernel = DegradationOptions{scale, kernel}.kernel_tensor();
  if (model) result.loaded = sr::load_model(*model, scale, sr::shipped_weights(), device);
  const bool may_be_told = !model || result.loaded.model->uses_degradation();
  if (is_asked && !may_be_told) {
    throw UsageError(fmt::format("model {} cannot use {}: leave out --model, or name a USRNet", *model,
                                 kernel ? "--kernel" : "--noise"));
  }

  std::string found;
  const auto note = [&](const std::string& text) { found += (found.empty() ? "" : ", ") + text; };
  result.white = sr::white_level(image);
  if (result.white < 1) note(fmt::format("white level {:.0f}", 65535 * result.white));
  bool is_clean_and_sharp = false;
  if (may_be_told && !(is_kernel_given && noise)) {
    const sr::Findings findings = sr::examine(image, result.white, scale);
    is_clean_and_sharp = !is_asked && !model && findings.is_clean_and_sharp();
    if (is_clean_and_sharp) note(findings.may_be_aliased() ? "clean, perhaps aliased" : "clean and sharp");
    if (!is_clean_and_sharp && !is_kernel_given) {
      const std::optional<sr::Gaussian> blur = kernel ? findings.likely_blur() : findings.evident_blur();
      if (blur) result.kernel = sr::gaussian_kernel(*blur, scale);
      note("kernel " + (blur ? sr::spec_of(*blur) : "bicubic"));
    }
    if (!is_clean_and_sharp && !noise) {
      result.noise = is_asked ? findings.noise_to_remove() : findings.cautious_noise();
      note(findings.describe_noise(result.noise));
    }
    if (!is_asked && !model) result.strength = findings.strength();
  }

  const std::string name = model ? *model : default_model(is_clean_and_sharp, scale);
  if (!model) result.loaded = sr::load_model(name, scale, sr::shipped_weights(), device);
  result.summary = found.empty() ? name : fmt::format("{} (found: {})", name, found);
  return result;
}

}  // namespace srgrad::cli
