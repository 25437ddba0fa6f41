// What an image format has to provide. A new format is one file, and one entry in codec.cpp.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <csetjmp>
#include <memory>
#include <span>

#include "sr/image/raster.h"

namespace srgrad::sr {

static_assert(std::endian::native == std::endian::little, "the codecs know the byte order of a Raster");

// Making one reads the file's header.
class Decoder {
 public:
  virtual ~Decoder() = default;
  virtual void decode(const Raster& raster) = 0;  // Called once, with a contiguous raster of `info`.

  ImageInfo info;            // As stored, which may not be upright.
  Index working_memory = 0;  // What decode() allocates, in bytes, where that is more than a few rows.
};

// Making one writes the file's header.
class Encoder {
 public:
  virtual ~Encoder() = default;
  virtual void write_row(std::uint8_t* row) = 0;  // As in a Raster, from the top down. It may be overwritten.
  virtual void finish() = 0;
};

// `info` is of a kind that the format holds, and its metadata is up to date.
struct Encoding {
  const OutputFile& file;
  ImageInfo info;
  std::optional<int> quality;
};

struct Codec {
  ImageFormat format;
  std::string_view name;
  std::vector<std::string_view> extensions;
  Index max_side;
  int max_bits;
  std::vector<Index> channel_counts;           // 1 is grey, 2 grey and alpha, 3 RGB, 4 RGB and alpha.
  bool (*recognizes)(std::string_view start);  // Given the first 32 bytes, or all if there are fewer.
  std::unique_ptr<Decoder> (*open)(const InputFile& file);
  std::unique_ptr<Encoder> (*create)(const Encoding& encoding);
  // What an Encoder allocates, in bytes. Null where that is only a few rows.
  Index (*working_memory)(const ImageInfo& info, std::optional<int> quality);

  bool holds(Index channels) const { return std::ranges::contains(channel_counts, channels); }
};

template <class Base, class Derived, class Argument>
std::unique_ptr<Base> construct(const Argument& argument) {
  return std::make_unique<Derived>(argument);
}

const Codec& png_codec();
const Codec& jpeg_codec();
const Codec& bmp_codec();
const Codec& tiff_codec();
const Codec& webp_codec();

const Codec& codec_of(ImageFormat format);
const Codec* find_codec(const InputFile& file);  // By content. Null if there is none.
const Codec& codec_for_content(const InputFile& file);
const Codec& codec_for_output(const Path& path, const WriteOptions& options);

constexpr Index max_image_side = 1'000'000;
void require_within_limits(const ImageInfo& info);

// The most that is read of a profile or any other block of metadata.
constexpr Index max_metadata_bytes = 32 << 20;

enum class ByteOrder : std::uint8_t { little, big };

// The unsigned number in `size` bytes at `offset`. It is an error if `bytes` ends before them.
Index number_at(std::string_view bytes, size_t offset, size_t size, ByteOrder order);

inline const std::uint8_t* as_bytes(std::string_view text) {
  return reinterpret_cast<const std::uint8_t*>(text.data());
}
inline std::string_view as_text(const void* bytes, size_t size) {
  return {static_cast<const char*>(bytes), size};
}

// libpng and libjpeg report an error by longjmp, which must cross no destructor. So the calls into them are
// made in a `work` that has only trivial locals, and the jump becomes an Error here.
struct ErrorTrap {
  std::string_view failure;  // How the Error's message begins.
  std::jmp_buf landing{};
  std::array<char, 256> message{};

  template <class Work>
  void run(const Work& work) {
    if (setjmp(landing) != 0) fail("{}: {}", failure, message.data());
    work();
  }
  [[noreturn]] void spring(const char* cause) {
    std::snprintf(message.data(), message.size(), "%s", cause);
    std::longjmp(landing, 1);
  }
};

}  // namespace srgrad::sr
