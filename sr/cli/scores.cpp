#include "sr/cli/scores.h"

#include <cmath>
#include <nlohmann/json.hpp>

namespace srgrad::cli {

sr::Dataset checked_dataset(const Path& folder, const sr::Evaluation& evaluation,
                            std::set<std::string>& notes) {
  const Index pair_scale = evaluation.protocol == sr::Protocol::bicubic ? evaluation.scale : 0;
  sr::Dataset dataset =
      sr::find_dataset(folder, pair_scale, [&](const std::string& note) { notes.insert(note); });
  sr::for_each_example(
      dataset, sr::least_side(evaluation), [](size_t, const sr::Example&) {},
      [](const std::string& fault) { throw Error(fault); });
  return dataset;
}

std::string ssim_text(double ssim) { return std::isnan(ssim) ? "n/a" : fmt::format("{:.4f}", ssim); }

std::string describe(const sr::Score& score) {
  return fmt::format("PSNR {:.2f} dB  SSIM {}", score.psnr, ssim_text(score.ssim));
}

void print_json(const Json& json) {
  fmt::print("{}\n", json.dump(2, ' ', false, Json::error_handler_t::replace));
}

}  // namespace srgrad::cli
