#include "sr/cli/files.h"

#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <map>
#include <set>

#include "sr/cli/terminal.h"

namespace srgrad::cli {
namespace {

namespace fs = std::filesystem;
using sr::ImageFormat;

struct Task {
  Path input;
  Path output;
};

bool is_folder(const Path& path) {
  std::error_code absent;
  return !is_standard_stream(path) && fs::is_directory(path, absent);
}

bool is_taken(const Path& output) {
  std::error_code absent;
  return !is_standard_stream(output) && fs::exists(fs::symlink_status(output, absent));
}

// The same for every name, link and descriptor of one file.
using Identity = std::pair<dev_t, ino_t>;
std::optional<Identity> identity_of(const Path& path, int standard_stream) {
  struct stat status{};
  const int failed = is_standard_stream(path) ? fstat(standard_stream, &status) : stat(path.c_str(), &status);
  if (failed != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return Identity{status.st_dev, status.st_ino};
}

void require_inputs_survive(const std::vector<Task>& tasks, std::vector<Path> inputs) {
  for (const Task& task : tasks) inputs.push_back(task.input);
  std::set<std::optional<Identity>> identities;
  for (const Path& input : inputs) identities.insert(identity_of(input, STDIN_FILENO));
  for (const Task& task : tasks) {
    const auto identity = identity_of(task.output, STDOUT_FILENO);
    SRGRAD_REQUIRE(!identity || !identities.contains(identity),
                   "{} is an input: choose another name for the output", task.output.string());
  }
}

void require_replaceable(const Path& output, bool force) {
  if (is_standard_stream(output)) {
    SRGRAD_REQUIRE(isatty(STDOUT_FILENO) == 0, "standard output is a terminal: redirect it, or name a file");
    return;
  }
  const std::string name = output;
  SRGRAD_REQUIRE(!is_folder(output), "{} is a folder: name a file for the output", name);
  SRGRAD_REQUIRE(force || !is_taken(output), "{} exists: pass --force to replace it", name);
  const Path folder = output.has_parent_path() ? output.parent_path() : ".";
  SRGRAD_REQUIRE(fs::is_directory(folder), "cannot write {}: there is no folder {}", name, folder.string());
  SRGRAD_REQUIRE(access(folder.c_str(), W_OK) == 0, "cannot write {}: its folder is read-only", name);
}

// Only the file system knows which names it takes for one: many ignore case, and some the form of accents.
// So each is tried, in a scratch folder beside the outputs.
void require_distinct_outputs(const std::vector<Task>& tasks, const Path& folder) {
  const DeferredInterrupt interrupt;
  std::string trial = folder / ".srgrad-XXXXXX";
  SRGRAD_REQUIRE(mkdtemp(trial.data()) != nullptr, "cannot write in {}: {}", folder.string(),
                 std::generic_category().message(errno));
  std::map<Identity, const Task*> owners;
  std::string clash;
  for (const Task& task : tasks) {
    const Path name = trial / task.output.filename();
    Stream(std::fopen(name.c_str(), "a")).reset();
    const auto identity = identity_of(name, STDOUT_FILENO);
    if (!identity) continue;  // A name that cannot be made fails in its turn.
    const auto [owner, is_new] = owners.emplace(*identity, &task);
    if (is_new) continue;
    clash = fmt::format("{} and {} would both become {}: rename one", owner->second->input.string(),
                        task.input.string(), task.output.string());
    break;
  }
  fs::remove_all(trial);
  if (!clash.empty()) throw Error(clash);
}

Path output_in_folder(const FileOptions& files, const Path& input) {
  Path name = input.filename();
  if (files.same_format) return files.output / name;
  // In "scan 1.5" and the like, the dot begins no extension.
  if (sr::has_image_extension(name)) name.replace_extension();
  return files.output / name.concat(sr::extension_of(files.writing.format.value_or(ImageFormat::png)));
}

// --format and --quality are never silently ignored.
void require_consistent(const FileOptions& files, bool into_folder) {
  const auto named = into_folder ? std::nullopt : sr::format_for_name(files.output);
  const std::optional<ImageFormat>& chosen = files.writing.format;
  if (named && (files.same_format || chosen.value_or(*named) != *named))
    throw UsageError(fmt::format("{} names its own format: leave out --format", files.output));
  const ImageFormat format = chosen.value_or(named.value_or(ImageFormat::png));
  if (files.writing.quality && !files.same_format && format != ImageFormat::jpeg &&
      format != ImageFormat::webp)
    throw UsageError("--quality is for JPEG and WebP, and the output is neither");
}

std::vector<Task> tasks_for_folder(const FileOptions& files) {
  if (is_standard_stream(files.output) || (!is_folder(files.output) && sr::format_for_name(files.output)))
    throw UsageError(fmt::format("{} is a folder, so the output must be one too", files.input));
  std::error_code absent;
  SRGRAD_REQUIRE(is_folder(files.output) || !is_taken(files.output), "{} is not a folder", files.output);
  SRGRAD_REQUIRE(!fs::equivalent(files.input, files.output, absent),
                 "{} is an input: choose another folder for the output", files.output);
  std::vector<Task> tasks;
  for (const Path& input : sr::list_images(files.input))
    tasks.push_back({input, output_in_folder(files, input)});
  return tasks;
}

// Each folder that it makes is removed again at the end of the scope, if it is still empty.
class OutputFolder {
 public:
  explicit OutputFolder(const Path& folder) {
    for (Path at = folder; !at.empty() && !is_taken(at); at = at.parent_path()) made_.push_back(at);
    std::error_code error;
    fs::create_directories(folder, error);
    SRGRAD_REQUIRE(!error, "cannot make the folder {}: {}", folder.string(), error.message());
  }
  ~OutputFolder() {
    for (const Path& folder : made_) rmdir(folder.c_str());
  }
  OutputFolder(const OutputFolder&) = delete;
  OutputFolder& operator=(const OutputFolder&) = delete;

 private:
  std::vector<Path> made_;
};

// An output is written while it is computed, so Ctrl-C cannot wait for it: it deletes the unfinished file.
void abandon_outputs_on_signals() {
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE}) {
    const auto abandon = [](int received) {
      OutputFile::abandon_all();
      std::signal(received, SIG_DFL);
      std::raise(received);
    };
    if (std::signal(number, abandon) == SIG_IGN) std::signal(number, SIG_IGN);  // As under nohup.
  }
}

void run_task(const Task& task, const FileOptions& files, const std::function<void(Job&)>& work) {
  if (files.skip_existing && is_taken(task.output) && !is_folder(task.output))
    return fmt::print("{}: exists, skipped\n", task.output.string());
  require_replaceable(task.output, files.force);
  Job job(task.input, task.output, files);
  work(job);
}

// Whether it succeeded.
bool run_and_report(const Task& task, const FileOptions& files, const std::function<void(Job&)>& work) {
  std::string cause;
  try {
    run_task(task, files, work);
    return true;
  } catch (const UsageError&) {
    throw;
  } catch (const std::bad_alloc&) {
    cause = "out of memory";
  } catch (const std::runtime_error& error) {
    cause = error.what();
  }
  const bool is_named = cause.find(task.input.string()) != cause.npos;
  say(is_named ? fmt::format("srgrad: {}", cause)
               : fmt::format("srgrad: {}: {}", task.input.string(), cause));
  return false;
}

}  // namespace

void add_files(const Command& command, FileOptions& files) {
  command.text("IN", "FILE|DIR|-", files.input, "A PNG, JPEG, BMP, TIFF or WebP image, or a folder of them")
      .required();
  command.text("OUT", "FILE|DIR|-", files.output, "A .png, .jpg, .bmp, .tif or .webp to write, or a folder")
      .required();
  command.flag("--force", files.force, "Replace an output that exists");
  command.flag("--skip-existing", files.skip_existing, "Leave out each image whose output exists")
      .excludes("--force");
  command.value("--format", "png|jpeg|bmp|tiff|webp|same",
                "For a folder or standard output (default png); same is each input's own",
                [&files](const std::string& word) {
                  files.same_format = word == "same";
                  files.writing.format = sr::format_for_name("name." + word);
                  SRGRAD_REQUIRE(files.same_format || files.writing.format,
                                 "expected png|jpeg|bmp|tiff|webp|same, got '{}'", word);
                });
  command.number<int>("--quality", files.writing.quality, 1, 100,
                      "Of JPEG (default 95) or WebP (default lossless)");
  command.flag("--keep-location", files.writing.keep_location, "Keep EXIF's GPS fields and maker note");
}

Job::Job(const Path& input, Path output, const FileOptions& files)
    : files_(files), input_(input), output_(std::move(output)), writing_(files.writing) {
  if (files.same_format) writing_.format = input_.format();
}

Index Job::memory_to_write(const sr::ImageInfo& info) const {
  return sr::memory_to_write(output_, info, writing_);
}

sr::ImageWriter& Job::start(const sr::ImageInfo& info, double white) {
  sr::ImageWriter& writer = writer_.emplace(output_, info, writing_);
  if (writer.info().bits == info.bits) return writer;
  SRGRAD_REQUIRE(
      white == 1,
      "{} would be nearly black in 8 bits, as the samples stay below {:.0f} of 65535: write PNG or TIFF",
      output_.string(), 65535 * white + 1);
  say(fmt::format("{} will have 8 bits of the {}: PNG and TIFF keep them all", output_.string(), info.bits));
  return writer;
}

void Job::finish(std::string_view remark) {
  SRGRAD_REQUIRE(writer_.has_value(), "finish: expected an output that was started");
  require_replaceable(output_, files_.force);  // Another program may have made it meanwhile.
  writer_->finish();
  const sr::ImageInfo& info = writer_->info();
  const std::string size = fmt::format("{} x {}{}", info.width, info.height, remark);
  if (is_standard_stream(output_)) return say("standard output: " + size);
  fmt::print("{}: {}\n", output_.string(), size);
  std::fflush(stdout);
}

void for_each_image(const FileOptions& files, const std::vector<Path>& other_inputs,
                    const std::function<void(Job&)>& work) {
  const bool is_batch = is_folder(files.input);
  const bool into_folder = is_batch || is_folder(files.output) || files.output.ends_with('/');
  require_consistent(files, into_folder);
  if (is_standard_stream(files.input)) {
    if (into_folder) throw UsageError("standard input has no name: name a file for the output");
    if (isatty(STDIN_FILENO) != 0) throw UsageError("standard input is a terminal: pipe an image into it");
  }

  const Task only_task{files.input, into_folder ? output_in_folder(files, files.input) : Path(files.output)};
  const std::vector<Task> tasks = is_batch ? tasks_for_folder(files) : std::vector<Task>(1, only_task);
  require_inputs_survive(tasks, other_inputs);
  std::optional<OutputFolder> folder;
  if (into_folder) folder.emplace(files.output);
  if (is_batch) require_distinct_outputs(tasks, files.output);

  abandon_outputs_on_signals();
  if (!is_batch) return run_task(tasks.front(), files, work);
  Index failures = 0;
  for (const Task& task : tasks) failures += run_and_report(task, files, work) ? 0 : 1;
  SRGRAD_REQUIRE(failures == 0, "{} of {} images failed", failures, tasks.size());
}

void require_free_output(const FileOptions& files, const std::vector<Path>& other_inputs) {
  require_inputs_survive({{files.input, files.output}}, other_inputs);
  require_replaceable(files.output, files.force);
  abandon_outputs_on_signals();
}

}  // namespace srgrad::cli
