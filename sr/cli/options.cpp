#include "sr/cli/options.h"

#include <ranges>

#include "sr/degrade/kernel_spec.h"
#include "sr/image/image.h"
#include "sr/models/config.h"

namespace srgrad::cli {

Tensor DegradationOptions::kernel_tensor() const {
  if (!kernel || *kernel == "bicubic") return {};
  const auto parse = [&] { return sr::parse_kernel(*kernel, scale); };
  return sr::is_named_kernel(*kernel) ? as_usage(parse) : parse();
}

void add_degradation(const Command& command, DegradationOptions& degradation, const std::string& scale_help) {
  command.number<Index>("--scale", degradation.scale, 1, sr::max_scale, scale_help);
  command.text("--kernel", "SPEC", degradation.kernel,
               fmt::format("The blur (default bicubic):\n{}", kernel_help));
  command.number<double>("--noise", degradation.noise, 0, 255,
                         "The noise's standard deviation, in 8-bit steps (default 0)");
}

std::vector<std::string> split_at_commas(const std::string& text) {
  if (text.empty()) return {""};
  return std::views::split(text, ',') | std::ranges::to<std::vector<std::string>>();
}

void add_crop(const Command& command, std::optional<sr::Rect>& crop, const std::string& help) {
  command.value("--crop", "LEFT,TOP,WIDTH[,HEIGHT]", help, [&crop](const std::string& text) {
    std::vector<Index> numbers;
    for (const std::string& part : split_at_commas(text)) {
      Index number = -1;
      const char* end = part.data() + part.size();
      const bool is_whole = std::from_chars(part.data(), end, number).ptr == end;
      numbers.push_back(is_whole && number <= sr::max_image_pixels ? number : -1);
    }
    SRGRAD_REQUIRE((numbers.size() == 3 || numbers.size() == 4) && std::ranges::min(numbers) >= 0 &&
                       numbers[2] > 0 && numbers.back() > 0,
                   "expected LEFT,TOP,SIDE or LEFT,TOP,WIDTH,HEIGHT in pixels, got '{}'", text);
    crop = {numbers[1], numbers[0], numbers.back(), numbers[2]};
  });
}

}  // namespace srgrad::cli
