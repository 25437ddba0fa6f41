#include <nlohmann/json.hpp>
#include <set>

#include "sr/cli/options.h"
#include "sr/cli/scores.h"
#include "sr/cli/terminal.h"
#include "sr/degrade/kernel_file.h"
#include "sr/image/image.h"
#include "sr/train/validation.h"
#include "sr/weights/weights.h"

namespace srgrad::cli {
namespace {

struct EvalOptions {
  std::string folder;
  std::string model;
  std::vector<Index> scales;
  std::vector<double> noises;  // In 8-bit steps.
  std::optional<std::string> kernel;
  std::optional<std::string> kernels;
  std::optional<sr::Protocol> protocol;
  Index seed = 0;
  Path save;
  bool force = false;
  bool detail = false;
  bool json = false;
};

// One degradation, and the model's scores under it.
struct Case {
  sr::Evaluation evaluation;
  std::string kernel;
  double noise = 0;  // In 8-bit steps.
  Json images = Json::array();
};

// Scales and noise levels: each with each or, by default with --kernels, the rows of USRNet's Table 1.
std::vector<std::pair<Index, double>> rows_of(const EvalOptions& options) {
  if (options.scales.empty() && !options.kernels) throw UsageError("--scale is required");
  if (options.scales.empty() && options.noises.empty()) return {{2, 0}, {3, 0}, {3, 2.55}, {3, 7.65}, {4, 0}};
  std::vector<std::pair<Index, double>> rows;
  for (const Index scale : options.scales.empty() ? std::vector<Index>{2, 3, 4} : options.scales) {
    for (const double noise : options.noises.empty() ? std::vector{0.0} : options.noises) {
      rows.emplace_back(scale, noise);
    }
  }
  return rows;
}

// Row by row, with a column for each kernel.
std::vector<Case> cases_of(const EvalOptions& options) {
  Tensors kernels = options.kernels ? sr::KernelFile(*options.kernels).read_all() : Tensors();
  for (Tensor& kernel : kernels) {
    kernel = naming_file(options.kernels.value_or(""), [&] { return sr::normalise_kernel(kernel); });
  }
  std::vector<Case> cases;
  for (const auto& [scale, noise] : rows_of(options)) {
    if (!options.kernels) kernels = {DegradationOptions{scale, options.kernel}.kernel_tensor()};
    for (size_t i = 0; i < kernels.size(); ++i) {
      const sr::Protocol protocol =
          options.protocol.value_or(kernels[i].defined() ? sr::Protocol::classical : sr::Protocol::bicubic);
      if (protocol == sr::Protocol::bicubic && kernels[i].defined()) {
        throw UsageError("--protocol bicubic cannot use a kernel: use --protocol classical");
      }
      const std::string name =
          options.kernels ? fmt::format("k{:02}", i + 1) : options.kernel.value_or("bicubic");
      cases.push_back({{protocol, scale, kernels[i], noise / 255}, name, noise});
    }
  }
  return cases;
}

// What the cases of one scale share.
struct Stage {
  sr::Dataset dataset;
  sr::LoadedModel loaded;
  std::string sha256;
};

Path saved_name(const EvalOptions& options, const std::vector<Case>& cases, const Case& which,
                const Path& truth) {
  std::string name = truth.stem().string();
  if (cases.size() > 1) {
    name += fmt::format("-scale{}-noise{}{}", which.evaluation.scale, which.noise,
                        options.kernels ? "-" + which.kernel : "");
  }
  return options.save / (name + ".png");
}

void prepare_to_save(const EvalOptions& options, const std::vector<Case>& cases,
                     const std::map<Index, Stage>& stages) {
  std::error_code error;
  std::set<Path> names;
  for (const Case& which : cases) {
    const sr::Dataset& dataset = stages.at(which.evaluation.scale).dataset;
    for (const Path& inputs : {dataset.names[0].parent_path(), dataset.low_folder}) {
      SRGRAD_REQUIRE(!equivalent(options.save, inputs, error),
                     "{} holds the inputs: save into another folder", options.save.string());
    }
    for (const Path& truth : dataset.names) {
      const Path name = saved_name(options, cases, which, truth);
      SRGRAD_REQUIRE(names.insert(name).second, "two images would both be saved as {}", name.string());
      SRGRAD_REQUIRE(options.force || !exists(symlink_status(name)), "{} exists: pass --force to replace it",
                     name.string());
      SRGRAD_REQUIRE(!equivalent(name, truth, error), "{} is an input: save into another folder",
                     name.string());
    }
  }
  create_directories(options.save, error);
  SRGRAD_REQUIRE(!error, "cannot create {}: {}", options.save.string(), error.message());
}

std::map<Index, Stage> stages_of(const EvalOptions& options, const std::vector<Case>& cases, Device device) {
  std::set<std::string> notes;
  std::map<Index, Stage> stages;
  for (const Case& which : cases) {
    const sr::Evaluation& evaluation = which.evaluation;
    if (stages.contains(evaluation.scale)) continue;
    Stage& stage = stages[evaluation.scale];
    stage.dataset = checked_dataset(options.folder, evaluation, notes);
    stage.loaded = sr::load_model(options.model, evaluation.scale, sr::shipped_weights(), device);
    if (!stage.loaded.file.empty()) stage.sha256 = sr::sha256_of(stage.loaded.file);
  }
  if (!options.save.empty()) prepare_to_save(options, cases, stages);
  for (const std::string& note : notes) say(note);
  return stages;
}

double mean_of(const Json& rows, const char* key) {
  double sum = 0;
  for (const Json& row : rows) sum += row.at(key).get<double>() / static_cast<double>(rows.size());
  return sum;
}

Json with_means(const Json& rows) {
  Json means;
  for (const char* key : {"psnr", "ssim", "detail"}) {
    if (rows[0].contains(key)) means[key] = mean_of(rows, key);
  }
  return means;
}

// All that is needed to repeat it.
Json record_of(const Case& done, const Stage& stage, const EvalOptions& options, Device device) {
  const auto or_null = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
  Json record = with_means(done.images);
  record.update({{"model", options.model},
                 {"weights", or_null(stage.loaded.file.filename())},
                 {"sha256", or_null(stage.sha256)},
                 {"scale", done.evaluation.scale},
                 {"protocol", done.evaluation.protocol == sr::Protocol::bicubic ? "bicubic" : "classical"},
                 {"kernel", done.kernel},
                 {"kernels", or_null(options.kernels.value_or(""))},
                 {"noise", done.noise},
                 {"seed", options.seed},
                 {"truths", stage.dataset.names[0].parent_path()},
                 {"inputs", or_null(stage.dataset.low_folder)},
                 {"device", device.name()},
                 {"precision", sr::precision_names.at(static_cast<size_t>(device.precision()))},
                 {"version", SRGRAD_VERSION},
                 {"images", done.images}});
  return record;
}

std::string describe_row(const Json& row) {
  return describe(sr::Score{row["psnr"], row["ssim"]}) +
         (row.contains("detail") ? fmt::format("  detail {:.3f}", row["detail"].get<double>()) : "");
}

std::string text_at(const Json& record, const char* key) {
  return record[key].is_string() ? record[key].get<std::string>() : record[key].dump();
}

void print_images(const Json& record) {
  fmt::print("x{}, kernel {}, noise {:g}{}\n", text_at(record, "scale"), text_at(record, "kernel"),
             record["noise"].get<double>(),
             record["inputs"].is_null() ? "" : ", inputs from " + text_at(record, "inputs"));
  for (const Json& image : record["images"])
    fmt::print("{}  {}\n", describe_row(image), text_at(image, "name"));
}

void print_table(const Json& records, size_t columns) {
  fmt::print("PSNR, dB\nscale  noise");
  for (size_t i = 0; i < columns; ++i) fmt::print("  {:>5}", text_at(records[i], "kernel"));
  for (size_t i = 0; i < records.size(); ++i) {
    const Json& record = records[i];
    if (i % columns == 0)
      fmt::print("\n{:>5}  {:>5g}", "x" + text_at(record, "scale"), record["noise"].get<double>());
    fmt::print("  {:{}.2f}", record["psnr"].get<double>(),
               std::max<size_t>(text_at(record, "kernel").size(), 5));
  }
  fmt::print("\n");
}

void run_eval(const EvalOptions& options, Device device) {
  std::vector<Case> cases = cases_of(options);
  const std::map<Index, Stage> stages = stages_of(options, cases, device);
  Json records = Json::array();
  const auto start = Clock::now();
  for (Progress progress; Case& current : cases) {
    const Stage& stage = stages.at(current.evaluation.scale);
    const std::vector<Path>& names = stage.dataset.names;
    for (size_t i = 0; i < names.size(); ++i) {
      const sr::Trial trial = sr::try_example(*stage.loaded.model, stage.dataset.read(i), names[i],
                                              current.evaluation, device, options.seed);
      Json row = {{"name", names[i].filename()}, {"psnr", trial.score.psnr}, {"ssim", trial.score.ssim}};
      if (options.detail) row["detail"] = sr::detail_ratio(trial.restored, trial.truth);
      current.images.push_back(row);
      if (!options.save.empty())
        sr::write_image(saved_name(options, cases, current, names[i]), {trial.restored});

      const size_t count = records.size() * names.size() + i + 1;
      const double done = static_cast<double>(count) / static_cast<double>(cases.size() * names.size());
      progress.show(fmt::format("{} of {} images", count, cases.size() * names.size()), done,
                    seconds_since(start) * (1 - done) / done);
    }
    records.push_back(record_of(current, stage, options, device));
  }

  Json all = with_means(records);
  all["cases"] = records;
  if (options.json) return print_json(cases.size() == 1 ? records[0] : all);
  for (std::set<std::string> shown; const auto& [scale, stage] : stages) {
    if (stage.sha256.empty() || !shown.insert(stage.sha256).second) continue;
    fmt::print("weights {}, sha256 {}\n", stage.loaded.file.filename().string(), stage.sha256);
  }
  cases.size() == 1 ? print_images(records[0]) : print_table(records, cases.size() / rows_of(options).size());
  fmt::print("{}  mean, protocol {}, seed {}\n", describe_row(all), text_at(records[0], "protocol"),
             options.seed);
}

}  // namespace

void add_eval(Program& program) {
  static EvalOptions options;
  const Command command =
      program.add("eval", "Score a model on a folder of images, or of pairs",
                  "  srgrad eval Set5 --model msraffn-small --scale 4 --save restored\n"
                  "  srgrad eval Set5 --model attention-usrnet-tiny --scale 2 --protocol classical \\\n"
                  "      --kernel gaussian:1.6 --noise 2.55 --json\n"
                  "  srgrad eval Set5 --model usrnet_tiny.pth --kernels kernels_12.mat");
  command.text("DIR", "FOLDER", options.folder, "High-resolution images, or HR/ beside LR_bicubic/X4/")
      .required();
  command
      .text("--model", "NAME|FILE", options.model,
            "A preset's shipped weights, or a .safetensors or .pth file")
      .required();
  add_list(command, "--scale", options.scales, {1, sr::max_scale}, "1 to 4. Several give a table");
  add_list(command, "--noise", options.noises, {0, 255},
           "The noise's standard deviation, in 8-bit steps (default 0). Several give a table");
  command.text("--kernel", "SPEC", options.kernel, "The blur, as degrade takes it (default bicubic)");
  command
      .text("--kernels", "FILE", options.kernels,
            "A table with a column for each kernel in FILE, by default of USRNet's scales and\nnoise levels")
      .excludes("--kernel");
  command.choice<sr::Protocol>("--protocol", options.protocol,
                               {{"bicubic", sr::Protocol::bicubic}, {"classical", sr::Protocol::classical}},
                               "bicubic (default): MATLAB's resize, scored on luma.\n"
                               "classical (default with --kernel): periodic blur, scored on RGB");
  add_seed(command, options.seed);
  command.text("--save", "DIR", options.save, "Write the images that were scored into this folder");
  command.flag("--force", options.force, "Replace saved images that exist");
  command.flag("--detail", options.detail,
               "Also give the strength of the fine detail, as a share of the truth's");
  command.flag("--json", options.json, "Print JSON");
  command.on_run([](Device device) { run_eval(options, device); });
}

}  // namespace srgrad::cli
