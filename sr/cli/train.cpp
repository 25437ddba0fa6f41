#include <algorithm>
#include <thread>
#include <utility>

#include "sr/cli/options.h"
#include "sr/cli/terminal.h"
#include "sr/train/processes.h"
#include "sr/train/recipe.h"
#include "sr/train/run.h"
#include "sr/train/toml_file.h"
#include "sr/weights/weights.h"

namespace srgrad::cli {
namespace {

struct TrainCommand {
  // From the command line.
  sr::SettingValues flags;
  std::string config;
  std::string folder;
  bool resume = false;

  sr::SettingValues given;  // The flags, over the file's keys.
  sr::RunOptions options;
  std::unique_ptr<sr::Processes> processes;

  void gather(const Hardware& hardware, bool names_device);
  void settle(Hardware& hardware);
  void run(Device device);
};

void TrainCommand::gather(const Hardware& hardware, bool names_device) {
  if (!folder.empty() && (!resume || !flags.emplace("out", folder).second)) {
    throw UsageError(fmt::format("unexpected '{}' (see --help)", folder));
  }
  if (hardware.threads) flags["threads"] = std::to_string(*hardware.threads);
  if (names_device) flags["device"] = hardware.device;
  if (hardware.precision)
    flags["precision"] = sr::precision_names.at(static_cast<size_t>(*hardware.precision));
  if (!config.empty()) given = as_usage([&] { return sr::read_settings(config); });
  if (flags.contains("steps")) given.erase("minutes");
  for (const auto& [key, value] : flags) given[key] = value;

  if (!given.contains("out"))
    throw UsageError(resume ? "--resume needs the run's folder" : "--out is required");
  if (!resume && !given.contains("model")) throw UsageError("--model is required");
  for (const auto& [key, value] : given) {
    if (resume && !sr::may_change_on_resume(key)) {
      throw UsageError(
          fmt::format("--resume keeps the run's own settings: leave out {}", sr::Setting{key}.flag()));
    }
  }
}

// Works out the options, and from them the hardware.
void TrainCommand::settle(Hardware& hardware) {
  processes = std::make_unique<sr::Processes>();
  // mpirun may leave several processes to share the same cores.
  const Index fair_share = std::max<Index>(std::thread::hardware_concurrency() / processes->local_count(), 1);
  if (resume) {
    options = sr::recorded_options(given["out"], processes->hosts());
    if (given.contains("device")) options.precision.clear();
    // Rounding depends on the thread count, so the run keeps its own.
    if (options.threads > fair_share && !given.contains("threads") && processes->hosts().leads()) {
      say(fmt::format("keeping the run's {} threads for equal results; --threads {} would be faster here",
                      options.threads, fair_share));
    }
    sr::set_values(sr::settings_of(options), given);
  } else {
    options = as_usage([&] { return sr::configure(given, processes->hosts().size()); });
    if (sr::is_preset(options.init) && options.init != "bicubic") {
      const auto scale = options.settings.scale > 0 ? std::optional(options.settings.scale) : std::nullopt;
      options.init = sr::load_model(options.init, scale).file.string();
    }
  }

  hardware.threads = options.threads > 0 ? options.threads : std::min<Index>(thread_count(), fair_share);
  if (!options.device.empty()) hardware.device = processes->own_device(options.device);
  const auto* precision = std::ranges::find(sr::precision_names, options.precision);
  if (precision != sr::precision_names.end()) {
    hardware.precision = static_cast<Precision>(precision - sr::precision_names.begin());
  }
}

void TrainCommand::run(Device device) {
  const DeferredInterrupt interrupt;
  nn::Group& group = processes->on(device);
  Progress progress;
  Index tenths_logged = 0;
  const auto report = [&](const sr::TrainProgress& now) {
    std::string state = fmt::format("step {} of {}, loss {:.5f}", now.step, now.steps, now.loss);
    if (!std::isnan(now.val_psnr)) state += fmt::format(", validation {:.2f} dB", now.val_psnr);
    const double fraction = static_cast<double>(now.step) / static_cast<double>(now.steps);
    progress.show(state, fraction, now.seconds_left);
    // A log file gets a line for each tenth of the run.
    const Index tenths = 10 * now.step / now.steps;
    if (!is_terminal() && tenths > std::exchange(tenths_logged, tenths)) say(state);
  };
  const sr::RunObserver observer{report, say, DeferredInterrupt::is_pending};
  const auto start = Clock::now();
  const sr::TrainProgress last = resume ? sr::resume(options.out, given, device, observer, group)
                                        : sr::train(options, device, observer, group);
  group.leave();
  if (!group.leads()) return;
  if (last.step < last.steps) {
    return say(fmt::format("stopped at step {} of {}; to go on: srgrad train --resume {}", last.step,
                           last.steps, options.out.string()));
  }
  say(fmt::format("finished in {}; its curves are in {}", describe_duration(seconds_since(start)),
                  (options.out / "report.html").string()));
  fmt::print("{}\n", (options.out / "model.safetensors").string());
}

// Each value is checked as it is read, and kept as text until the recipe is known.
void add_settings(const Command& command, sr::SettingValues& flags) {
  static sr::RunOptions scratch;
  const sr::Settings hardware = sr::hardware_settings_of(scratch);
  for (const sr::Setting& setting : sr::settings_of(scratch)) {
    if (std::ranges::contains(hardware, setting.key, &sr::Setting::key)) continue;  // Every command has them.
    const bool has_default = setting.has_value() && setting.key != "model";
    const std::string help = setting.help + (has_default ? fmt::format(" (default {})", setting.text()) : "");
    command.value(setting.flag(), setting.kind(), help, [setting, &flags](const std::string& text) {
      setting.set(text);
      flags[setting.key] = text;
    });
  }
  command.option("--minutes").excludes("--steps");
}

}  // namespace

void add_train(Program& program) {
  static TrainCommand train;
  const Command command =
      program.add("train", "Train a model on a folder of images",
                  "  srgrad train --model msraffn-small --data photos --out runs/x4 --minutes 10\n"
                  "  srgrad train --model msraffn-small --data photos --out runs/x2 --scale 2 \\\n"
                  "      --init runs/x4/model.safetensors --val held-out\n"
                  "  srgrad train --config runs/x4/settings.toml --out runs/again --seed 1\n"
                  "  srgrad train --resume runs/x4\n"
                  "  mpirun -n 4 srgrad train --model msraffn --recipe paper --data DIV2K --out runs/paper");
  command.text("RUN", "DIR", train.folder, "With --resume: the run's folder");
  command.flag("--resume", train.resume, "Go on from RUN's checkpoint, with the settings that it records");
  command.text("--config", "FILE", train.config, "TOML with a key for any option below; flags win over it");
  add_settings(command, train.flags);
  command.on_run([](Device device) { train.run(device); },
                 [command](Hardware& hardware) {
                   train.gather(hardware, command.option("--device").is_given());
                   train.settle(hardware);
                 });
}

}  // namespace srgrad::cli
