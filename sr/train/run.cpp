// Getting a run ready for its first step, whether it is new or resumed.
#include "sr/train/run.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "sr/train/loop.h"
#include "sr/train/recipe.h"
#include "sr/weights/weights.h"

namespace srgrad::sr {
namespace {

namespace fs = std::filesystem;

// So that a run resumes from any working directory. A path that does not exist is left for its reader to
// name.
void make_absolute(RunOptions& options) {
  const auto resolved = [](const Path& path) { return fs::exists(path) ? fs::canonical(path) : path; };
  for (Path* path : {&options.data, &options.val, &options.out}) *path = resolved(*path);
  options.init = resolved(options.init).string();
}

Checkpoint from_leader(Checkpoint checkpoint, nn::Group& group) {
  if (group.size() == 1) return checkpoint;
  std::string bytes = group.leads() ? encode_checkpoint(checkpoint) : "";
  group.broadcast(bytes);
  return group.leads() ? checkpoint : decode_checkpoint(bytes);
}

// Copies into `model` the file's tensors whose names and shapes fit.
void start_from(const std::string& file, const Model& model, RunRecord& record, const Note& note) {
  const LoadedModel source = read_model(file);
  nn::State fresh = model.state();
  const size_t wanted = fresh.size();
  std::vector<std::string> unused;
  for (const auto& [name, tensor] : source.model->state_for(model.config())) {
    const auto target = fresh.find(name);
    if (target == fresh.end() || target->second.shape() != tensor.shape()) {
      unused.push_back(name);
    } else {
      target->second.copy_from(tensor);
      fresh.erase(target);
    }
  }
  SRGRAD_REQUIRE(2 * fresh.size() < wanted, "{} is another model than {}: only {} of {} tensors fit", file,
                 record.options.settings.model, wanted - fresh.size(), wanted);
  if (!unused.empty()) note(fmt::format("not using from {}: {}", file, fmt::join(unused, ", ")));
  if (!fresh.empty())
    note(fmt::format("{} of the model's {} tensors start from random values", fresh.size(), wanted));
  record.started_from = source.file.filename().string();
  record.earlier_training = source.training;
}

// Another count of processes takes over the same samples, by accumulating more or less.
void adapt_to(Index ranks, RunRecord& record) {
  Index& accumulate = record.options.settings.accumulate;
  const Index passes = accumulate * record.ranks;
  SRGRAD_REQUIRE(passes % ranks == 0, "a step of this run has {} batches, which {} processes cannot share",
                 passes, ranks);
  accumulate = passes / ranks;
  record.ranks = ranks;
}

class Run {
 public:
  Run(Device device, RunObserver observer, nn::Group& group)
      : device_(device), observer_(std::move(observer)), group_(group) {
    if (!observer_.note || !group.leads()) observer_.note = [](const std::string&) {};
    if (!observer_.progress || !group.leads()) observer_.progress = [](const TrainProgress&) {};
    if (!observer_.should_stop) observer_.should_stop = [] { return false; };
  }

  // `folder` is null but in the leader, and only the leader's `start` counts.
  TrainProgress go(RunFolder* folder, Checkpoint start) {
    record_ = from_leader({start.record}, group_).record;
    RunOptions& options = record_.options;
    const bool is_new = group_.any(group_.leads() && start.state.empty() ? 1 : 0) != 0;
    std::unique_ptr<Model> model = starting_model(options.settings, options.recompute);
    if (is_new && group_.leads() && !options.init.empty())
      start_from(options.init, *model, record_, observer_.note);

    // USRNet must know an input's kernel, which a pair does not tell.
    const Index pair_scale = model->uses_degradation() ? 0 : options.settings.scale;
    const Dataset data = training_data(pair_scale);
    const Dataset val =
        options.val.empty() || !group_.leads() ? Dataset() : read_validation(pair_scale, data);
    const ImagePool pool = read_pool(data);
    if (is_new && options.minutes > 0) fit_steps_to_minutes(*model, pool);
    for (const std::string& line : recipe_notes(options.settings, group_.size())) observer_.note(line);

    Trainer trainer(std::move(model), pool, options.settings, group_);
    start.record = record_;
    if (is_new) start.state = trainer.state();
    if (record_.best_step == 0) start.best.clear();
    start = from_leader(std::move(start), group_);
    naming_file(options.out / RunFolder::checkpoint,
                [&] { trainer.restore(start.state, record_.steps_done); });

    std::optional<Keeper> keeper;
    if (folder != nullptr) {
      folder->keep();
      keeper.emplace(*folder, std::exchange(start, {}), validation_,
                     sample_crops(validation_ ? val : data, options.settings), device_);
    }
    return run_steps(trainer, record_, keeper ? &*keeper : nullptr, observer_, group_);
  }

 private:
  Dataset training_data(Index pair_scale) const {
    const RunOptions& options = record_.options;
    if (!options.data.empty()) return find_dataset(options.data, pair_scale, observer_.note);
    observer_.note("training on generated dead leaves, as there is no --data");
    return dead_leaves(options.settings.patch);
  }

  Dataset read_validation(Index pair_scale, const Dataset& data) {
    const Path& folder = record_.options.val;
    Dataset val = find_dataset(folder, pair_scale, observer_.note);
    const std::uint64_t digest = validation_.emplace(val, record_.options.settings, observer_.note).digest();
    const std::set<Path> trained_on(data.names.begin(), data.names.end());
    if (std::ranges::any_of(val.names, [&](const Path& name) { return trained_on.contains(name); })) {
      observer_.note("the validation images are also trained on, so their scores will flatter the model");
    }
    if (std::exchange(record_.val_digest, digest) != digest && std::exchange(record_.best_step, 0) > 0) {
      observer_.note(fmt::format(
          "the images in {} are not those that the run validated on, so the best weights are chosen anew",
          folder.string()));
    }
    return val;
  }

  ImagePool read_pool(const Dataset& data) {
    const RunOptions& options = record_.options;
    ImagePool pool(data, options.settings.patch, device_, {options.memory << 20, options.out},
                   observer_.note);
    if (data.pair_scale > 0)
      observer_.note("training on pairs, with the inputs in " + data.low_folder.string());
    if (pool.truths().streams()) {
      observer_.note(
          fmt::format("the images take more than {} MiB, so they stream from disk", options.memory));
    }
    if (record_.data_digest != 0 && pool.digest() != record_.data_digest) {
      observer_.note(
          fmt::format("the images in {} are not those that the run began with", options.data.string()));
    }
    record_.images = pool.image_count();
    record_.data_digest = pool.digest();

    std::string leaders_digest = std::to_string(pool.digest());
    group_.broadcast(leaders_digest);
    SRGRAD_REQUIRE(leaders_digest == std::to_string(pool.digest()),
                   "process {} finds other images in {} than process 0", group_.rank(),
                   options.data.string());
    return pool;
  }

  void fit_steps_to_minutes(Model& model, const ImagePool& pool) {
    RunOptions& options = record_.options;
    model.to(device_);
    const Stopwatch validating;
    if (validation_) validation_->score(model, device_);
    options.settings.steps = steps_in_minutes(options, pool, validating.seconds(), group_);
    observer_.note(fmt::format("{} steps fit in {:g} minutes", options.settings.steps, options.minutes));
  }

  Device device_;
  RunObserver observer_;
  nn::Group& group_;
  RunRecord record_;
  std::optional<Validation> validation_;
};

}  // namespace

TrainProgress train(const RunOptions& options, Device device, const RunObserver& observer, nn::Group& group) {
  Run run(device, observer, group);
  if (!group.leads()) return run.go(nullptr, {});
  SRGRAD_REQUIRE(options.minutes >= 0 && options.minutes <= 1e6,
                 "expected from 0 to a million minutes, got {}", options.minutes);
  Checkpoint start{{.options = options, .ranks = group.size()}};
  start.record.options.settings = resolve(options.settings);
  start.record.options.threads = thread_count();
  RunFolder folder(options.out, RunFolder::Mode::create);
  make_absolute(start.record.options);
  folder.save(start);  // The run can be resumed from here on, even if it is killed while it reads the images.
  return run.go(&folder, std::move(start));
}

TrainProgress resume(const Path& path, const SettingValues& changes, Device device,
                     const RunObserver& observer, nn::Group& group) {
  Run run(device, observer, group);
  if (!group.leads()) return run.go(nullptr, {});
  RunFolder folder(path, RunFolder::Mode::resume);
  Checkpoint start = read_checkpoint(path);
  RunOptions& options = start.record.options;
  for (const auto& [key, value] : changes) {
    SRGRAD_REQUIRE(may_change_on_resume(key), "a resumed run keeps its own {}", key);
  }
  if (changes.contains("device")) options.precision.clear();
  set_values(settings_of(options), changes);
  options.out = path;
  options.threads = thread_count();
  make_absolute(options);
  adapt_to(group.size(), start.record);
  return run.go(&folder, std::move(start));
}

RunOptions recorded_options(const Path& folder, nn::Group& group) {
  return from_leader({group.leads() ? read_checkpoint(folder).record : RunRecord()}, group).record.options;
}

}  // namespace srgrad::sr
