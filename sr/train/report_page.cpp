#include "sr/train/report_page.h"

#include <algorithm>

#include "sr/page/chart.h"
#include "sr/page/html.h"

namespace srgrad::sr {
namespace {

constexpr std::string_view style =
    R"(.panels { display: flex; justify-content: space-around; opacity: .7; font-size: 13px; }
dl { display: grid; grid-template-columns: max-content 1fr; gap: 0 1.5rem; font-family: monospace; }
dd { margin: 0; }
)";

// A column's finite values. A long run's are averaged in groups, so the page stays small.
std::vector<ChartPoint> curve_of(const std::vector<LogRow>& rows, double LogRow::* column) {
  std::vector<ChartPoint> all;
  for (const LogRow& row : rows) {
    if (std::isfinite(row.*column)) all.push_back({row.step, row.*column});
  }
  const size_t count = std::min<size_t>(all.size(), 300);
  std::vector<ChartPoint> points;
  for (size_t i = 0; i < count; ++i) {
    const size_t begin = i * all.size() / count;
    const size_t end = (i + 1) * all.size() / count;
    double sum = 0;
    for (size_t k = begin; k < end; ++k) sum += all[k].y;
    points.push_back({all[end - 1].x, sum / static_cast<double>(end - begin)});
  }
  return points;
}

std::string summary(const RunRecord& record) {
  const TrainSettings& settings = record.options.settings;
  std::string text =
      fmt::format("{}, step {} of {}, after {:.1f} minutes on {} image{}.", settings.model, record.steps_done,
                  settings.steps, record.seconds / 60, record.images, record.images == 1 ? "" : "s");
  if (record.best_step > 0) {
    text += fmt::format(" The best validation is {:.2f} dB, at step {}.", record.best_psnr, record.best_step);
  }
  return text;
}

}  // namespace

std::string report_page(RunRecord record, const std::vector<LogRow>& rows,
                        const std::vector<Picture>& pictures) {
  std::string page =
      fmt::format("<p>{}</p>\n<h2>Curves, by step</h2>\n<section>\n", escaped(summary(record)));
  for (const auto& [title, column] : {std::pair("Training loss", &LogRow::loss),
                                      {"Validation PSNR, dB", &LogRow::val_psnr},
                                      {"Validation SSIM", &LogRow::val_ssim},
                                      {"Discriminator loss", &LogRow::discriminator_loss},
                                      {"Learning rate, as a share of its peak", &LogRow::rate_factor}}) {
    page += chart(title, curve_of(rows, column), "step", record.options.settings.steps);
  }
  page += fmt::format("</section>\n<h2>Crops of the {} images, by model.safetensors</h2>\n<section>\n",
                      record.options.val.empty() ? "training" : "validation");
  for (const Picture& picture : pictures) {
    page += figure(embedded_image(picture.pixels, "Input, output and truth") +
                       R"(<div class="panels"><span>input</span><span>output</span><span>truth</span></div>)",
                   escaped(picture.caption));
  }
  page += "</section>\n<h2>Settings</h2>\n<dl>\n";
  for (const Setting& setting : settings_of(record.options)) {
    if (!setting.is_in_use()) continue;
    // People pass the page on, so of a path it shows only the last part.
    const std::string value = Path(setting.text()).filename().string();
    page += fmt::format("<dt>{}</dt><dd>{}</dd>\n", setting.key, escaped(value));
  }
  return html_page(record.options.out.filename().string(), style, page + "</dl>\n");
}

}  // namespace srgrad::sr
