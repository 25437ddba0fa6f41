#include "sr/image/codec.h"

#include <algorithm>
#include <cctype>

#include "sr/image/image_file.h"

namespace srgrad::sr {
namespace {

auto codecs() { return std::array{&png_codec(), &jpeg_codec(), &bmp_codec(), &tiff_codec(), &webp_codec()}; }

bool has_extension(const Path& path, const std::vector<std::string_view>& extensions) {
  std::string extension = path.extension();
  for (char& c : extension) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return std::ranges::contains(extensions, extension);
}

}  // namespace

const Codec& codec_of(ImageFormat format) {
  const auto all = codecs();
  return **std::ranges::find(all, format, &Codec::format);
}

const Codec* find_codec(const InputFile& file) {
  const std::string start = file.read(0, 32);
  for (const Codec* codec : codecs()) {
    if (codec->recognizes(start)) return codec;
  }
  return nullptr;
}

const Codec& codec_for_content(const InputFile& file) {
  SRGRAD_REQUIRE(file.size() > 0, "the file is empty");
  const Codec* codec = find_codec(file);
  SRGRAD_REQUIRE(codec != nullptr, "not a PNG, JPEG, BMP, TIFF or WebP image");
  return *codec;
}

std::optional<ImageFormat> format_for_name(const Path& path) {
  for (const Codec* codec : codecs()) {
    if (has_extension(path, codec->extensions)) return codec->format;
  }
  return std::nullopt;
}

std::string_view extension_of(ImageFormat format) { return codec_of(format).extensions.front(); }

const Codec& codec_for_output(const Path& path, const WriteOptions& options) {
  if (options.format) return codec_of(*options.format);
  if (is_standard_stream(path)) return png_codec();
  if (const auto format = format_for_name(path)) return codec_of(*format);
  fail("expected a name that ends in .png, .jpg, .bmp, .tif or .webp");
}

bool has_image_extension(const Path& path) {
  return format_for_name(path) || has_extension(path, {".avif", ".gif", ".heic", ".heif", ".jxl"});
}

void require_within_limits(const ImageInfo& info) {
  SRGRAD_REQUIRE(info.height > 0 && info.width > 0, "the image has no pixels");
  require_within_pixel_limit(info.height, info.width);
  SRGRAD_REQUIRE(std::max(info.height, info.width) <= max_image_side,
                 "{} x {} pixels is over the limit of {} a side", info.width, info.height, max_image_side);
}

Index number_at(std::string_view bytes, size_t offset, size_t size, ByteOrder order) {
  SRGRAD_REQUIRE(offset + size <= bytes.size(), "the file is truncated");
  std::uint64_t number = 0;
  for (size_t i = 0; i < size; ++i) {
    number = number << 8 | as_bytes(bytes)[offset + (order == ByteOrder::big ? i : size - 1 - i)];
  }
  return static_cast<Index>(number & ~(std::uint64_t{3} << 62));  // Two of them can be added.
}

}  // namespace srgrad::sr
