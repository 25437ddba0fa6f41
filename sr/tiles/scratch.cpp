#include "sr/tiles/scratch.h"

#include <fcntl.h>
#include <unistd.h>

#ifdef __linux__
#include <linux/magic.h>
#include <sys/vfs.h>
#endif

#include <cerrno>
#include <cstdlib>
#include <cstring>

namespace srgrad::sr {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view advice = "set TMPDIR to a folder on a disk with room, or allow more memory";

bool is_in_memory([[maybe_unused]] const fs::path& folder) {
#ifdef __linux__
  struct statfs system{};
  return statfs(folder.c_str(), &system) == 0 &&
         (system.f_type == TMPFS_MAGIC || system.f_type == RAMFS_MAGIC);
#else
  return false;
#endif
}

int open_nameless(const fs::path& folder) {
#ifdef O_TMPFILE
  if (const int file = open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600); file >= 0) return file;
#endif
  std::string name = folder / "srgrad-XXXXXX";
  const int file = mkstemp(name.data());
  if (file >= 0) unlink(name.c_str());
  return file;
}

}  // namespace

fs::path scratch_folder(Index bytes) {
  const char* chosen = std::getenv("TMPDIR");
  const bool is_chosen = chosen != nullptr && *chosen != '\0';
  fs::path folder = is_chosen ? chosen : "/tmp";
  const auto is_writable = [&] { return access(folder.c_str(), W_OK | X_OK) == 0; };
  SRGRAD_REQUIRE(!is_chosen || is_writable(), "cannot write scratch files in {}: {}", folder.string(),
                 advice);
  for (const char* other : {"/var/tmp", "."}) {
    if (!is_writable() || is_in_memory(folder)) folder = other;
  }
  SRGRAD_REQUIRE(is_writable() && !is_in_memory(folder), "there is no disk for scratch files: {}", advice);
  const auto free = static_cast<Index>(fs::space(folder).available);
  SRGRAD_REQUIRE(bytes <= free, "scratch files need {} MB and {} has {} MB free: {}", bytes >> 20,
                 folder.string(), free >> 20, advice);
  return folder;
}

ScratchFile::ScratchFile(Shape shape, DType dtype)
    : shape_(std::move(shape)),
      dtype_(dtype),
      folder_(scratch_folder()),
      descriptor_(open_nameless(folder_)) {
  if (descriptor_ < 0) report_errno();
}

ScratchFile::~ScratchFile() { close(descriptor_); }

void ScratchFile::report_errno() const {
  fail("scratch file in {}: {}: {}", folder_.string(), std::strerror(errno), advice);
}

// The file is N x H x W x C, like `rows`. It is not mapped, as mapped pages count as the process's memory.
template <class Transfer>
void ScratchFile::for_each_row(const Rect& rect, const Tensor& rows, const Transfer& transfer) const {
  const Index pixel = shape_[1] * size_of(dtype_);
  for (Index image = 0; image < shape_[0]; ++image) {
    for (Index y = rect.top; y < rect.bottom(); ++y) {
      Index offset = ((image * shape_[2] + y) * shape_[3] + rect.left) * pixel;
      auto* next = static_cast<std::byte*>(rows.raw_data()) +
                   (image * rows.stride(0) + (y - rect.top) * rows.stride(1)) * size_of(dtype_);
      for (const std::byte* end = next + rect.width * pixel; next < end;) {
        errno = EIO;  // For a file that ends early.
        const ssize_t moved = transfer(descriptor_, next, end - next, offset);
        if (moved < 0 && errno == EINTR) continue;
        if (moved <= 0) report_errno();
        next += moved;
        offset += moved;
      }
    }
  }
}

void ScratchFile::write(const Rect& rect, const Tensor& tile) const {
  Tensor rows = tile.to(Device::cpu()).permute({0, 2, 3, 1});
  // Rows that are dense in themselves go out from where they lie.
  if (!rows.select(0, 0).select(0, 0).is_contiguous()) rows = rows.contiguous();
  for_each_row(rect, rows, pwrite);
}

Tensor ScratchFile::read(const Rect& rect) const {
  const Tensor rows = Tensor::empty({shape_[0], rect.height, rect.width, shape_[1]}, dtype_);
  for_each_row(rect, rows, pread);
  return rows.permute({0, 3, 1, 2});
}

}  // namespace srgrad::sr
