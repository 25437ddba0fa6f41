#include "sr/image/image_file.h"

#include <algorithm>

#include "sr/image/codec.h"
#include "sr/image/exif.h"
#include "tensor/profile.h"

namespace srgrad::sr {
namespace {

// A codec's tables, its window and the rows that it keeps.
Index least_working_memory(const ImageInfo& info) {
  return (2 << 20) + std::min<Index>(64, 16 + info.height) * info.row_bytes();
}

// Viewers ignore, or reject, a profile for another kind of samples. Its header names the kind.
void drop_unfitting_profile(ImageInfo& info) {
  std::string& profile = info.color_space.icc_profile;
  if (profile.size() < 128 || profile.substr(16, 4) != (info.grey ? "GRAY" : "RGB ")) profile.clear();
}

std::unique_ptr<Decoder> open_decoder(const Codec& codec, const InputFile& file) {
  std::unique_ptr<Decoder> decoder = codec.open(file);
  require_within_limits(decoder->info);
  return decoder;
}

ImageInfo upright_info(ImageInfo info) {
  info.transparent = info.has_alpha;
  drop_unfitting_profile(info);
  const Exif exif(info.metadata.exif);
  std::optional<Resolution>& resolution = info.metadata.resolution;
  if (!resolution) resolution = exif.resolution();
  if (exif.is_sideways()) {
    std::swap(info.height, info.width);
    if (resolution) std::swap(resolution->x, resolution->y);
  }
  return info;
}

// A view of H x W x ... `pixels`.
Tensor upright(const Tensor& pixels, int orientation) {
  // clang-format off
  switch (orientation) {
    case 2: return pixels.flip(1);
    case 3: return pixels.flip(0).flip(1);
    case 4: return pixels.flip(0);
    case 5: return pixels.transpose(0, 1);
    case 6: return pixels.transpose(0, 1).flip(1);
    case 7: return pixels.transpose(0, 1).flip(0).flip(1);
    case 8: return pixels.transpose(0, 1).flip(0);
    default: return pixels;
  }
  // clang-format on
}

ImageInfo as_held_by(const Codec& codec, ImageInfo info) {
  info.bits = std::min(info.bits, codec.max_bits);
  info.has_alpha = info.has_alpha && codec.holds(4);
  info.grey = info.grey && codec.holds(info.channels());
  drop_unfitting_profile(info);
  return info;
}

const Codec& checked_codec(const Path& path, const ImageInfo& info, const WriteOptions& options) {
  return *naming_file(is_standard_stream(path) ? "standard output" : path, [&] {
    const Codec& codec = codec_for_output(path, options);
    require_within_pixel_limit(info.height, info.width);
    SRGRAD_REQUIRE(std::max(info.height, info.width) <= codec.max_side,
                   "{} holds at most {} pixels a side, got {} x {}", codec.name, codec.max_side, info.width,
                   info.height);
    SRGRAD_REQUIRE(codec.holds(4) || !info.transparent,
                   "{} cannot hold the image's transparency: write a .png", codec.name);
    const int quality = options.quality.value_or(100);
    SRGRAD_REQUIRE(1 <= quality && quality <= 100, "expected a quality from 1 to 100, got {}", quality);
    return &codec;
  });
}

ImageInfo ready_to_write(const Path& path, const ImageInfo& given, const WriteOptions& options) {
  SRGRAD_REQUIRE(given.height > 0 && given.width > 0, "expected at least one pixel, got {} x {}", given.width,
                 given.height);
  ImageInfo info = as_held_by(checked_codec(path, given, options), given);
  Metadata& metadata = info.metadata;
  Exif exif(metadata.exif);
  exif.keep_descriptive_fields(options.keep_location);
  const double scale_down = metadata.scale * metadata.stretch;
  exif.describe(info.height, info.width, {metadata.scale, scale_down});
  metadata.exif = exif.bytes();
  if (metadata.resolution) {
    metadata.resolution->x *= metadata.scale;
    metadata.resolution->y *= scale_down;
  }
  metadata.scale = metadata.stretch = 1;
  return info;
}

// A full disk is named as such, rather than in the words of the library that met it.
template <class Work>
void encoding(const OutputFile& file, const Work& work) {
  const Timed timed = Timed::op(Device::cpu(), "encode image");
  try {
    work();
  } catch (const Error& error) {
    file.require_no_error();
    fail("{}: {}", file.name(), error.what());
  }
}

}  // namespace

ImageReader::ImageReader(const Path& path) : file_(path) {
  naming_file(name(), [&] {
    codec_ = &codec_for_content(file_);
    const auto decoder = open_decoder(*codec_, file_);
    const ImageInfo& stored = decoder->info;
    info_ = upright_info(stored);
    memory_ = stored.height * stored.row_bytes() + decoder->working_memory + least_working_memory(stored);
  });
}

ImageFormat ImageReader::format() const { return codec_->format; }

Raster ImageReader::decode() const {
  const Timed timed = Timed::op(Device::cpu(), "decode image");
  return naming_file(name(), [&] {
    const auto decoder = open_decoder(*codec_, file_);
    const Raster stored = Raster::empty(decoder->info);
    decoder->decode(stored);
    Raster raster{upright_info(stored.info),
                  upright(stored.bytes, Exif(stored.info.metadata.exif).orientation())};
    raster.info.transparent = stored.has_transparency();
    return raster;
  });
}

ImageWriter::ImageWriter(const Path& path, const ImageInfo& info, const WriteOptions& options)
    : info_(ready_to_write(path, info, options)), file_(path) {
  encoding(file_,
           [&] { encoder_ = codec_for_output(path, options).create({file_, info_, options.quality}); });
}

ImageWriter::~ImageWriter() = default;

void ImageWriter::append(const Image& strip) {
  encoding(file_, [&] {
    strip.require_valid();
    SRGRAD_REQUIRE(strip.width() == info_.width && rows_written_ + strip.height() <= info_.height,
                   "expected at most {} more rows of {} pixels, got {} of {}", info_.height - rows_written_,
                   info_.width, strip.height(), strip.width());
    // A few rows at a time, which stay in the cache.
    const Index step = std::clamp<Index>((256 << 10) / info_.row_bytes(), 1, strip.height());
    const Raster rows = Raster::empty({step, info_.width, info_.grey, info_.has_alpha, false, info_.bits});
    for (Index top = 0; top < strip.height(); top += step) {
      const Index bottom = std::min(top + step, strip.height());
      const Tensor alpha = strip.alpha.defined() ? strip.alpha.slice(2, top, bottom) : Tensor();
      rows.store(0, {strip.color.slice(2, top, bottom), alpha});
      for (Index y = 0; y < bottom - top; ++y) encoder_->write_row(rows.row(y));
    }
    rows_written_ += strip.height();
  });
}

void ImageWriter::finish() {
  encoding(file_, [&] {
    SRGRAD_REQUIRE(rows_written_ == info_.height, "expected {} rows, got {}", info_.height, rows_written_);
    encoder_->finish();
  });
  file_.commit();
}

Index memory_to_write(const Path& path, const ImageInfo& info, const WriteOptions& options) {
  ImageInfo any_alpha = info;
  any_alpha.transparent = false;  // A header cannot tell.
  const Codec& codec = checked_codec(path, any_alpha, options);
  const ImageInfo held = as_held_by(codec, info);
  return least_working_memory(held) +
         (codec.working_memory != nullptr ? codec.working_memory(held, options.quality) : 0);
}

}  // namespace srgrad::sr
