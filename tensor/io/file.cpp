#include "tensor/io/file.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstring>
#include <random>

namespace srgrad {
namespace {

namespace fs = std::filesystem;

// The temporary files that are being written. A signal handler reads this, so it takes no lock.
std::array<std::atomic<const char*>, 64> unfinished;

void replace_unfinished(const char* old_name, const char* new_name) {
  for (auto& slot : unfinished) {
    if (const char* expected = old_name; slot.compare_exchange_strong(expected, new_name)) return;
  }
}

Path temporary_in(const Path& folder) {
  return folder / fmt::format(".srgrad-{}-{:08x}.part", getpid(), std::random_device()());
}

// It has no name, so it goes with the process.
Stream open_scratch() {
  std::error_code error;
  const Path folder = fs::temp_directory_path(error);
  SRGRAD_REQUIRE(!error, "cannot make a scratch file in $TMPDIR: {}", error.message());
  std::string name = folder / "srgrad-XXXXXX";
  const int descriptor = mkstemp(name.data());
  SRGRAD_REQUIRE(descriptor >= 0, "cannot make a scratch file in {}: {}", folder.string(),
                 std::strerror(errno));
  unlink(name.c_str());
  return Stream(fdopen(descriptor, "w+b"));
}

template <class Take>
void for_each_block(std::FILE* stream, const Take& take) {
  std::array<char, 1 << 16> block{};
  while (const size_t count = std::fread(block.data(), 1, block.size(), stream)) {
    take(std::string_view(block.data(), count));
  }
}

bool put(std::FILE* stream, std::string_view bytes) {
  return bytes.empty() || std::fwrite(bytes.data(), bytes.size(), 1, stream) == 1;
}

void require_readable(bool success, const std::string& name) {
  SRGRAD_REQUIRE(success, "cannot read {}: {}", name, std::strerror(errno));
}

std::string name_as_input(const Path& path) {
  return is_standard_stream(path) ? "standard input" : path.string();
}

Stream open_to_read(const Path& path) {
  Stream stream(is_standard_stream(path) ? fdopen(dup(STDIN_FILENO), "rb") : std::fopen(path.c_str(), "rb"));
  require_readable(stream != nullptr, name_as_input(path));
  return stream;
}

// A pipe has no size until it has been read.
bool has_size(const Path& path) { return !is_standard_stream(path) && fs::is_regular_file(path); }

Index checked_size(std::uintmax_t size, const Path& path) {
  SRGRAD_REQUIRE(size <= max_file_bytes, "{}: larger than the limit of {} GiB", name_as_input(path),
                 max_file_bytes >> 30);
  return static_cast<Index>(size);
}

}  // namespace

InputFile::InputFile(const Path& path) : name_(name_as_input(path)), stream_(open_to_read(path)) {
  if (has_size(path)) {
    size_ = checked_size(fs::file_size(path), path);
    return;
  }
  Stream copy = open_scratch();
  for_each_block(stream_.get(), [&](std::string_view block) {
    size_ = checked_size(size_ + block.size(), path);
    SRGRAD_REQUIRE(put(copy.get(), block) && std::fflush(copy.get()) == 0,
                   "cannot copy {} to a scratch file: {}", name_, std::strerror(errno));
  });
  require_readable(std::ferror(stream_.get()) == 0, name_);
  stream_ = std::move(copy);
}

std::FILE* InputFile::stream_at(Index offset) const {
  require_readable(fseeko(stream_.get(), offset, SEEK_SET) == 0, name_);
  return stream_.get();
}

std::string InputFile::read(Index offset, Index count) const {
  if (offset < 0 || offset >= size_) return {};
  std::string bytes(std::clamp<Index>(count, 0, size_ - offset), '\0');
  bytes.resize(std::fread(bytes.data(), 1, bytes.size(), stream_at(offset)));
  require_readable(std::ferror(stream_.get()) == 0, name_);
  return bytes;
}

OutputFile::OutputFile(const Path& path) : name_(is_standard_stream(path) ? "standard output" : path) {
  if (is_standard_stream(path)) {
    stream_ = open_scratch();
    return;
  }
  std::error_code error;
  const fs::file_status old = fs::status(path, error);
  SRGRAD_REQUIRE(fs::status_known(old), "cannot write {}: {}", name_, error.message());
  SRGRAD_REQUIRE(!fs::exists(old) || fs::is_regular_file(old), "cannot write {}: not a regular file", name_);
  // A link stays a link, even one to a file that is not there yet. Links in a ring were refused above.
  Path end = path;
  while (fs::is_symlink(end)) end = end.parent_path() / fs::read_symlink(end);
  target_ = fs::weakly_canonical(end);
  temporary_ = temporary_in(target_.parent_path());  // Only a rename within one file system is atomic.
  replace_unfinished(nullptr, temporary_.c_str());
  stream_.reset(std::fopen(temporary_.c_str(), "w+bx"));
  if (stream_ == nullptr) replace_unfinished(temporary_.c_str(), nullptr);
  require(stream_ != nullptr);
  if (fs::exists(old)) fs::permissions(temporary_, old.permissions(), error);  // A private file stays so.
}

OutputFile::~OutputFile() {
  if (temporary_.empty()) return;
  std::remove(temporary_.c_str());
  replace_unfinished(temporary_.c_str(), nullptr);
}

void OutputFile::require(bool success) const {
  SRGRAD_REQUIRE(success, "cannot write {}: {}", name_, std::strerror(errno));
}

void OutputFile::write(std::string_view bytes) const { require(put(stream(), bytes)); }

void OutputFile::write_at(Index offset, std::string_view bytes) const {
  require(fseeko(stream(), offset, SEEK_SET) == 0 && put(stream(), bytes));
}

void OutputFile::require_no_error() const { require(std::ferror(stream()) == 0); }

void OutputFile::commit() {
  require(std::fflush(stream()) == 0);
  require_no_error();
  if (target_.empty()) {
    require(std::fseek(stream(), 0, SEEK_SET) == 0);
    for_each_block(stream(), [&](std::string_view block) { require(put(stdout, block)); });
    return require(std::ferror(stream()) == 0 && std::fflush(stdout) == 0);
  }
  require(fsync(fileno(stream())) == 0 && std::rename(temporary_.c_str(), target_.c_str()) == 0);
  replace_unfinished(temporary_.c_str(), nullptr);
  temporary_.clear();
}

void OutputFile::abandon_all() {
  for (const auto& slot : unfinished) {
    if (const char* name = slot.load()) unlink(name);
  }
}

std::string read_file(const Path& path) {
  const Stream stream = open_to_read(path);
  std::string bytes;
  if (has_size(path)) bytes.reserve(checked_size(fs::file_size(path), path));
  for_each_block(stream.get(), [&](std::string_view block) {
    checked_size(bytes.size() + block.size(), path);
    bytes += block;
  });
  require_readable(std::ferror(stream.get()) == 0, name_as_input(path));
  return bytes;
}

void write_file(const Path& path, std::string_view bytes) {
  OutputFile file(path);
  file.write(bytes);
  file.commit();
}

}  // namespace srgrad
