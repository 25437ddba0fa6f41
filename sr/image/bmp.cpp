// BMP. stb_image unpacks the pixels, but it takes a truncated file for black, knows neither grey nor run
// lengths nor profiles, and misreads some headers. So it is given a few rows at a time, under a header of
// ours. Writing needs no more than that header before the rows.
#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_STATIC
#define STBI_ONLY_BMP
#include <stb/stb_image.h>

#include <algorithm>

#include "sr/image/codec.h"

namespace srgrad::sr {
namespace {

constexpr Index file_header_size = 14;
constexpr Index os2_header_size = 12;
constexpr Index plain_header_size = 40;
constexpr Index v5_header_size = 124;
constexpr std::string_view embedded_profile = "DEBM";  // Names of colour spaces are stored backwards.

enum Compression : std::uint8_t {
  none = 0,
  runs_of_8_bits = 1,
  runs_of_4_bits = 2,
  masked = 3,
  alpha_masked = 6
};

using Masks = std::array<Index, 4>;  // Of red, green, blue and alpha.
constexpr Masks bgra{0xff0000, 0xff00, 0xff, 0xff000000};

// How rows are stored.
struct Layout {
  Index width = 0;
  Index depth = 0;      // Bits for each pixel.
  Masks masks{};        // For depths 16 and 32.
  std::string palette;  // For depths up to 8: blue, green, red and a spare byte for each colour.

  Index stride() const { return (width * depth + 31) / 32 * 4; }
};

// All that precedes the rows, which run upwards unless `height` is negative. A profile follows them.
std::string header(const Layout& layout, Index height, std::array<Index, 2> per_metre = {},
                   Index profile_size = 0) {
  const bool has_masks = layout.depth == 16 || layout.depth == 32;
  const Index size = has_masks || profile_size > 0 ? v5_header_size : plain_header_size;
  const Index start = file_header_size + size + std::ssize(layout.palette);
  const Index end = start + std::abs(height) * layout.stride();
  std::string bytes = "BM";
  const auto put = [&](std::initializer_list<Index> numbers) {
    for (const Index number : numbers) bytes += as_text(&number, 4);
  };
  put({end + profile_size, 0, start, size, layout.width, height, 1 + (layout.depth << 16),
       has_masks ? masked : none, end - start, per_metre[0], per_metre[1], std::ssize(layout.palette) / 4,
       0});
  if (size == v5_header_size) {
    constexpr Index perceptual = 4;
    put({layout.masks[0], layout.masks[1], layout.masks[2], layout.masks[3]});
    bytes.append(profile_size > 0 ? embedded_profile : "BGRs").append(48, '\0');
    put({perceptual, profile_size > 0 ? end - file_header_size : 0, profile_size, 0});
  }
  return bytes + layout.palette;
}

// One byte for each pixel, from pairs of a count and a value. A count of zero begins a command.
std::string expand_runs(std::string_view code, bool nibbles, const Layout& layout, Index height) {
  std::string rows(height * layout.stride(), '\0');
  size_t at = 0;
  const auto next = [&] { return number_at(code, at++, 1, ByteOrder::little); };
  Index x = 0;
  Index y = 0;
  const auto put = [&](Index byte, Index i) {
    SRGRAD_REQUIRE(y < height && x < layout.stride() + 8, "invalid BMP: a run lies outside the picture");
    if (x < layout.width)
      rows[y * layout.stride() + x] = static_cast<char>(!nibbles ? byte : i % 2 == 0 ? byte >> 4 : byte & 15);
    ++x;
  };
  for (;;) {
    const Index count = next();
    const Index value = next();
    if (count > 0) {
      for (Index i = 0; i < count; ++i) put(value, i);
    } else if (value == 0) {  // The end of a row.
      x = 0;
      ++y;
    } else if (value == 1) {  // The end of the picture.
      return rows;
    } else if (value == 2) {  // A jump.
      x += next();
      y += next();
    } else {  // Pixels as they are, padded to an even number of bytes.
      for (Index i = 0, byte = 0; i < value; ++i) put(byte = nibbles && i % 2 == 1 ? byte : next(), i);
      at += at % 2;
    }
  }
}

class BmpDecoder final : public Decoder {
 public:
  explicit BmpDecoder(const InputFile& file)
      : file_(file), head_(file.read(0, file_header_size + v5_header_size)) {
    const bool is_os2 = header_size() == os2_header_size;
    const Index height = is_os2 ? field(20, 2) : static_cast<std::int32_t>(field(22));
    top_down_ = height < 0;
    info.height = std::abs(height);
    info.width = layout_.width = field(18, is_os2 ? 2 : 4);
    require_within_limits(info);
    layout_.depth = field(is_os2 ? 24 : 28, 2);
    compression_ = is_os2 ? Index{none} : field(30);
    SRGRAD_REQUIRE(is_known_kind(), "a BMP of {} bits with compression {} is not supported", layout_.depth,
                   compression_);
    require_bytes(start(), has_runs() ? 2 : info.height * layout_.stride());

    if (layout_.depth <= 8) read_palette(is_os2 ? 3 : 4);
    if (layout_.depth == 16 || layout_.depth == 32) read_masks();
    if (!is_os2) read_metadata();
    if (has_runs()) {
      layout_.depth = 8;
      working_memory = file.size() + info.height * layout_.stride();
    }
  }

  void decode(const Raster& raster) override {
    const std::string expanded = has_runs()
                                     ? expand_runs(file_.read(start(), file_.size()),
                                                   compression_ == runs_of_4_bits, layout_, info.height)
                                     : "";
    const Index stride = layout_.stride();
    const Index step = 1 + (64 << 10) / info.width;
    for (Index first = 0; first < info.height; first += step) {
      const Index count = std::min(step, info.height - first);
      const std::string strip =
          header(layout_, -count) + (has_runs() ? expanded.substr(first * stride, count * stride)
                                                : file_.read(start() + first * stride, count * stride));
      int ignored = 0;
      std::array<int, 2> size{};
      const std::unique_ptr<stbi_uc, decltype(&stbi_image_free)> pixels(
          stbi_load_from_memory(as_bytes(strip), static_cast<int>(strip.size()), &size[0], &size[1], &ignored,
                                static_cast<int>(info.channels())),
          stbi_image_free);
      SRGRAD_REQUIRE(pixels != nullptr, "invalid BMP: {}", stbi_failure_reason());
      for (Index y = first; y < first + count; ++y) {
        std::copy_n(pixels.get() + (y - first) * info.row_bytes(), info.row_bytes(),
                    raster.row(top_down_ ? y : info.height - 1 - y));
      }
    }
  }

 private:
  Index field(size_t offset, size_t size = 4) const {
    return number_at(head_, offset, size, ByteOrder::little);
  }
  Index start() const { return field(10); }
  Index header_size() const { return field(14); }
  bool has_runs() const { return compression_ == runs_of_8_bits || compression_ == runs_of_4_bits; }

  bool is_known_kind() const {
    const Index depth = layout_.depth;
    if (has_runs()) return depth == (compression_ == runs_of_8_bits ? 8 : 4);
    if (depth == 16 || depth == 32)
      return compression_ == none || compression_ == masked || compression_ == alpha_masked;
    return compression_ == none && (depth == 1 || depth == 4 || depth == 8 || depth == 24);
  }

  void require_bytes(Index offset, Index count) const {
    SRGRAD_REQUIRE(offset >= file_header_size + header_size(), "invalid BMP: its parts overlap");
    SRGRAD_REQUIRE(offset + count <= file_.size(), "invalid BMP: the file is truncated");
  }

  // Colours that the file leaves out are black.
  void read_palette(Index entry_size) {
    const Index offset = file_header_size + header_size();
    const std::string stored = file_.read(offset, std::min(start() - offset, entry_size << layout_.depth));
    SRGRAD_REQUIRE(std::ssize(stored) >= entry_size, "invalid BMP: it has no palette");
    info.grey = true;
    for (Index at = 0; at + entry_size <= std::ssize(stored); at += entry_size) {
      layout_.palette.append(stored, at, 3).push_back('\0');
      info.grey = info.grey && stored[at] == stored[at + 1] && stored[at] == stored[at + 2];
    }
    layout_.palette.resize(4 * 256);
  }

  void read_masks() {
    if (compression_ != none) {
      const bool has_fourth = compression_ == alpha_masked || header_size() >= 56;
      layout_.masks = {field(54), field(58), field(62), has_fourth ? field(66) : 0};
    } else if (layout_.depth == 16) {
      layout_.masks = {0x7c00, 0x03e0, 0x001f, 0};
    } else {
      layout_.masks = {bgra[0], bgra[1], bgra[2], uses_spare_byte() ? bgra[3] : 0};
    }
    info.has_alpha = layout_.masks[3] != 0;
  }

  // The fourth byte of a pixel is meant to be zero, but many programs keep alpha in it.
  bool uses_spare_byte() const {
    for (Index y = 0; y < info.height; ++y) {
      const std::string row = file_.read(start() + y * layout_.stride(), layout_.stride());
      for (size_t at = 3; at < row.size(); at += 4) {
        if (row[at] != 0) return true;
      }
    }
    return false;
  }

  void read_metadata() {
    if (field(38) > 0 && field(42) > 0) {
      info.metadata.resolution = {static_cast<double>(field(38)) / 100, static_cast<double>(field(42)) / 100,
                                  Resolution::centimetre};
    }
    if (header_size() == v5_header_size && head_.substr(70, 4) == embedded_profile && field(130) > 0) {
      require_bytes(file_header_size + field(126), field(130));
      info.color_space.icc_profile =
          file_.read(file_header_size + field(126), std::min(field(130), max_metadata_bytes));
    }
  }

  const InputFile& file_;
  std::string head_;
  Layout layout_;
  Index compression_ = none;
  bool top_down_ = false;
};

class BmpEncoder final : public Encoder {
 public:
  explicit BmpEncoder(const Encoding& encoding) : file_(encoding.file), info_(encoding.info) {
    Layout layout{info_.width, 8 * info_.channels(), info_.has_alpha ? bgra : Masks{}};
    for (int level = 0; info_.grey && level < 256; ++level)
      layout.palette.append(3, static_cast<char>(level)).push_back('\0');
    const std::optional<Resolution>& resolution = info_.metadata.resolution;
    const bool has_unit = resolution && resolution->unit != Resolution::unstated;
    const auto per_metre = has_unit ? resolution->rounded(1, 0x7fffffff) : std::nullopt;
    const std::string head = header(layout, info_.height, per_metre.value_or(std::array<Index, 2>{}),
                                    std::ssize(info_.color_space.icc_profile));
    file_.write(head);
    stride_ = layout.stride();
    free_ = stride_ * std::min(1 + (256 << 10) / stride_, info_.height);
    strip_.resize(free_);
    position_ = std::ssize(head) + info_.height * layout.stride();
    file_.write_at(position_, info_.color_space.icc_profile);
  }

  // The top row goes last in the file, so both the strip and the file fill backwards.
  void write_row(std::uint8_t* row) override {
    if (free_ == 0) finish();
    free_ -= stride_;
    const Index size = info_.row_bytes();
    const Index channels = info_.channels();
    for (Index at = 0; channels > 1 && at < size; at += channels) std::swap(row[at], row[at + 2]);
    std::copy_n(row, size, strip_.begin() + free_);
  }
  void finish() override {
    position_ -= std::ssize(strip_) - free_;
    file_.write_at(position_, std::string_view(strip_).substr(free_));
    free_ = std::ssize(strip_);
  }

 private:
  const OutputFile& file_;
  ImageInfo info_;
  Index stride_;
  std::string strip_;
  Index free_;  // Bytes at the strip's start.
  Index position_;
};

// Two letters are a weak signature, so the header's size must be a known one too.
bool recognizes(std::string_view start) {
  if (!start.starts_with("BM") || start.size() < 18) return false;
  const Index size = number_at(start, 14, 4, ByteOrder::little);
  return std::ranges::contains(
      std::array<Index, 6>{os2_header_size, plain_header_size, 52, 56, 108, v5_header_size}, size);
}

}  // namespace

const Codec& bmp_codec() {
  static const Codec codec{.format = ImageFormat::bmp,
                           .name = "BMP",
                           .extensions = {".bmp"},
                           .max_side = max_image_side,
                           .max_bits = 8,
                           .channel_counts = {1, 3, 4},
                           .recognizes = recognizes,
                           .open = construct<Decoder, BmpDecoder>,
                           .create = construct<Encoder, BmpEncoder>};
  return codec;
}

}  // namespace srgrad::sr
