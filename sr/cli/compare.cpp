#include <nlohmann/json.hpp>

#include "sr/cli/command.h"
#include "sr/cli/scores.h"
#include "sr/image/image.h"

namespace srgrad::cli {
namespace {

struct CompareOptions {
  std::string first;
  std::string second;
  sr::Channel channel = sr::Channel::y;
  Index crop = 0;
  bool json = false;
};

void run_compare(const CompareOptions& options) {
  const sr::Image first = sr::read_image(options.first);
  const sr::Image second = sr::read_image(options.second);
  SRGRAD_REQUIRE(first.height() == second.height() && first.width() == second.width(),
                 "expected images of one size, but {} is {} x {} and {} is {} x {}", options.first,
                 first.width(), first.height(), options.second, second.width(), second.height());
  const sr::Score score = sr::score(first.rgb(), second.rgb(), options.channel, options.crop);
  const std::string_view channel = options.channel == sr::Channel::y ? "y" : "rgb";
  if (!options.json) return fmt::print("{}  (channel {})\n", describe(score), channel);
  print_json({{"psnr", score.psnr}, {"ssim", score.ssim}, {"channel", channel}, {"crop", options.crop}});
}

}  // namespace

void add_compare(Program& program) {
  static CompareOptions options;
  const Command command = program.add("compare", "Print the PSNR and SSIM of two images",
                                      "  srgrad compare original.png restored.png --crop 4\n"
                                      "  srgrad compare original.png restored.png --channel rgb --json");
  command.text("A", "FILE", options.first, "An image").required();
  command.text("B", "FILE", options.second, "Another, of the same size").required();
  command.choice<sr::Channel>("--channel", options.channel,
                              {{"y", sr::Channel::y}, {"rgb", sr::Channel::rgb}},
                              "Score luma (default), as most papers do, or all three colours");
  command.number<Index>("--crop", options.crop, 0, 1e6, "Pixels to leave out on each side (default 0)");
  command.flag("--json", options.json, "Print JSON");
  command.on_run([](Device /*device*/) { run_compare(options); });
}

}  // namespace srgrad::cli
