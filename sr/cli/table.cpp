// The papers' kind of table: a row for each scale and model, with its size, its time and its scores.
#include <fmt/format.h>

#include <cmath>
#include <set>

#include "sr/cli/contest.h"
#include "sr/cli/scores.h"
#include "sr/cli/terminal.h"
#include "sr/infer/upscale.h"
#include "sr/train/validation.h"

namespace srgrad::cli {
namespace {

enum class Format : std::uint8_t { text, csv, latex };

struct TableOptions {
  std::vector<std::string> folders;
  std::vector<Index> scales;
  ContestOptions contest;
  Format format = Format::text;
};

constexpr Index timed_side = 480;  // Of the output. Every scale divides it.

struct Row {
  Index scale;
  std::string label;
  Index parameters;
  double seconds;
  std::vector<sr::Score> scores;  // For each folder.
};

struct Table {
  std::vector<std::string> sets;
  std::vector<Row> rows;
};

// The least of a few runs, as the first also touches new memory.
double seconds_to_upscale(const sr::Model& model, const sr::Evaluation& evaluation, Device device) {
  const Index side = timed_side / evaluation.scale;
  const Tensor low = Random(0).uniform({1, 3, side, side}, 0, 1, DType::float32, device);
  double least = INFINITY;
  const auto first = Clock::now();
  for (int run = 0; run < 2 || (run < 10 && seconds_since(first) < 0.3); ++run) {
    const auto start = Clock::now();
    sr::upscale(model, low, {evaluation.scale, evaluation.kernel, evaluation.noise, sr::Border::periodic});
    device.synchronize();
    least = std::min(least, seconds_since(start));
  }
  return least;
}

sr::Score mean_score(const sr::Model& model, const sr::Dataset& dataset, const sr::Evaluation& evaluation,
                     Device device, Index seed) {
  sr::Score mean;
  const auto count = static_cast<double>(dataset.names.size());
  for (size_t i = 0; i < dataset.names.size(); ++i) {
    const sr::Score score =
        sr::try_example(model, dataset.read(i), dataset.names[i], evaluation, device, seed).score;
    mean.psnr += score.psnr / count;
    mean.ssim += score.ssim / count;
  }
  return mean;
}

Table measure(const TableOptions& options, Device device) {
  const auto contenders = load_contenders(options.contest, options.scales);
  std::vector<std::vector<sr::Dataset>> datasets;
  std::vector<sr::Evaluation> evaluations;
  std::set<std::string> notes;
  double total = 0;
  for (size_t i = 0; i < contenders.size(); ++i) {
    std::vector<sr::Dataset>& of_scale = datasets.emplace_back();
    const sr::Evaluation& evaluation =
        evaluations.emplace_back(options.contest.evaluation(options.scales[i]));
    for (const std::string& folder : options.folders) {
      of_scale.push_back(checked_dataset(folder, evaluation, notes));
    }
    total += static_cast<double>(contenders[i].size());
  }
  for (const std::string& note : notes) say(note);

  Table table;
  for (const std::string& folder : options.folders) {
    table.sets.push_back(
        (std::filesystem::absolute(folder) / "").lexically_normal().parent_path().filename().string());
  }
  Progress progress;
  const auto start = Clock::now();
  for (size_t i = 0; i < contenders.size(); ++i) {
    const sr::Evaluation& evaluation = evaluations[i];
    for (const auto& [entrant, loaded] : contenders[i]) {
      sr::Model& model = *loaded.model;
      model.to(device);
      Row& row = table.rows.emplace_back(Row{evaluation.scale, entrant->label, model.parameter_count(),
                                             seconds_to_upscale(model, evaluation, device)});
      for (const sr::Dataset& dataset : datasets[i]) {
        row.scores.push_back(mean_score(model, dataset, evaluation, device, options.contest.seed));
      }
      progress.show_share("scoring", static_cast<double>(table.rows.size()) / total, start);
    }
  }
  return table;
}

std::string on_one_line(std::string text) {
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' ' || c == 127; }, ' ');
  return text;
}

// A spreadsheet would run a field that starts as a formula does, so such a one gets an apostrophe.
std::string as_csv(const std::string& text) {
  std::string field = on_one_line(text);
  const size_t first = field.find_first_not_of(' ');
  if (first != std::string::npos && field.find_first_of("=+-@") == first) field.insert(0, "'");
  if (field.find_first_of(",;\"") == std::string::npos) return field;
  std::string quoted = "\"";
  for (const char c : field) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

std::string as_latex(const std::string& text) {
  constexpr std::string_view named = "\\~^<>|";
  constexpr std::array names = {"backslash", "asciitilde", "asciicircum", "less", "greater", "bar"};
  std::string escaped;
  for (const char c : on_one_line(text)) {
    if (const size_t i = named.find(c); i != std::string_view::npos) {
      escaped += fmt::format("\\text{}{{}}", names.at(i));
      continue;
    }
    if (std::string_view("&%$#_{}").contains(c)) escaped += '\\';
    escaped += c;
  }
  return escaped;
}

void print_text(const Table& table) {
  size_t width = 5;
  for (const Row& row : table.rows) width = std::max(width, row.label.size());
  fmt::print("scale  {:{}}  parameters  time, ms", "model", width);
  for (const std::string& set : table.sets) fmt::print("  {:>12}", on_one_line(set));
  for (const Row& row : table.rows) {
    fmt::print("\nx{:<4}  {:{}}  {:10}  {:8.1f}", row.scale, on_one_line(row.label), width, row.parameters,
               1000 * row.seconds);
    for (size_t i = 0; i < row.scores.size(); ++i) {
      fmt::print("  {:>{}}", fmt::format("{:.2f}/{}", row.scores[i].psnr, ssim_text(row.scores[i].ssim)),
                 std::max<size_t>(12, table.sets[i].size()));
    }
  }
  fmt::print("\nScores are PSNR in dB / SSIM. The time is for an output of {0} x {0}.\n", timed_side);
}

void print_csv(const Table& table) {
  fmt::print("scale,model,parameters,milliseconds");
  for (const std::string& set : table.sets)
    fmt::print(",{},{}", as_csv(set + " PSNR"), as_csv(set + " SSIM"));
  for (const Row& row : table.rows) {
    fmt::print("\n{},{},{},{:.2f}", row.scale, as_csv(row.label), row.parameters, 1000 * row.seconds);
    for (const sr::Score& score : row.scores) {
      fmt::print(",{:.4f},{}", score.psnr, std::isnan(score.ssim) ? "" : fmt::format("{:.6f}", score.ssim));
    }
  }
  fmt::print("\n");
}

// As in the papers, the best of a scale is bold and the second best underlined.
std::string ranked(const Table& table, const Row& row, size_t set, double sr::Score::* measure,
                   const std::string& text) {
  const double own = row.scores[set].*measure;
  const auto better = std::ranges::count_if(table.rows, [&](const Row& other) {
    return other.scale == row.scale && other.scores[set].*measure > own;
  });
  if (better > 1 || std::isnan(own)) return text;
  return fmt::format("\\{}{{{}}}", better == 0 ? "textbf" : "underline", text);
}

void print_latex(const Table& table) {
  fmt::print("\\begin{{tabular}}{{clrr{}}}\n\\hline\nScale & Model & Parameters & Time (ms)",
             std::string(table.sets.size(), 'c'));
  for (const std::string& set : table.sets) fmt::print(" & {}", as_latex(set));
  fmt::print(" \\\\\n");
  for (Index scale = 0; const Row& row : table.rows) {
    if (std::exchange(scale, row.scale) != row.scale) fmt::print("\\hline\n");
    fmt::print("$\\times {}$ & {} & {} & {:.1f}", row.scale, as_latex(row.label), row.parameters,
               1000 * row.seconds);
    for (size_t i = 0; i < row.scores.size(); ++i) {
      fmt::print(" & {}/{}",
                 ranked(table, row, i, &sr::Score::psnr, fmt::format("{:.2f}", row.scores[i].psnr)),
                 ranked(table, row, i, &sr::Score::ssim, ssim_text(row.scores[i].ssim)));
    }
    fmt::print(" \\\\\n");
  }
  fmt::print("\\hline\n\\end{{tabular}}\n");
}

}  // namespace

void add_table(Program& program) {
  static TableOptions options;
  const Command command =
      program.add("table", "Print several models' scores, parameters and times",
                  "  srgrad table Set5,Set14 --models bicubic,msraffn-small,PAN=PANx4_DF2K.pth\n"
                  "  srgrad table Set5 --models bicubic,vdsr.safetensors --scale 2,3,4 --format latex");
  command
      .value("DIRS", "FOLDER,...", "Sets of images, as eval takes them",
             [](const std::string& text) { options.folders = split_list(text); })
      .required();
  add_contest(command, options.contest);
  add_list(command, "--scale", options.scales, {1, sr::max_scale},
           "1 to 4 (default 4). A file for one scale enters only that");
  command.choice<Format>("--format", options.format,
                         {{"text", Format::text}, {"csv", Format::csv}, {"latex", Format::latex}},
                         "Default: text");
  command.on_run([](Device device) {
    if (options.scales.empty()) options.scales = {sr::max_scale};
    std::set<Index> seen;
    std::erase_if(options.scales, [&](Index scale) { return !seen.insert(scale).second; });
    constexpr std::array printers = {print_text, print_csv, print_latex};
    printers.at(static_cast<size_t>(options.format))(measure(options, device));
  });
}

}  // namespace srgrad::cli
