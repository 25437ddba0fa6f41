// Image files in little memory: the header before the samples, and writing strip by strip.
#pragma once

#include <memory>

#include "sr/image/raster.h"

namespace srgrad::sr {

struct Codec;
class Encoder;

// Opening one reads its header alone.
class ImageReader {
 public:
  explicit ImageReader(const Path& path);

  const std::string& name() const { return file_.name(); }
  ImageFormat format() const;
  const ImageInfo& info() const { return info_; }
  Index memory_to_decode() const { return memory_; }  // Bytes at the peak, the result's included.

  Raster decode() const;

 private:
  InputFile file_;
  const Codec* codec_ = nullptr;
  ImageInfo info_;
  Index memory_ = 0;
};

// The file appears when finish() is called. Until then, and if it never is, `path` is left as it was.
class ImageWriter {
 public:
  ImageWriter(const Path& path, const ImageInfo& info, const WriteOptions& options = {});
  ~ImageWriter();

  // The next rows, any number of them, at the full width. They may be on any device, and RGB for a grey
  // image.
  void append(const Image& strip);
  void finish();

  const ImageInfo& info() const { return info_; }  // As the format holds it: JPEG has 8 bits, for one.

 private:
  ImageInfo info_;
  OutputFile file_;
  std::unique_ptr<Encoder> encoder_;
  Index rows_written_ = 0;
};

// The bytes that an ImageWriter holds at its peak. Only WebP's grow with the height. It raises what an
// ImageWriter would on account of the format, but for transparency.
Index memory_to_write(const Path& path, const ImageInfo& info, const WriteOptions& options);

// Also true of common formats that have no codec: reading such a file is an error, where leaving it out
// of a folder would silently change a mean score.
bool has_image_extension(const Path& path);

std::optional<ImageFormat> format_for_name(const Path& path);
std::string_view extension_of(ImageFormat format);  // Such as ".jpg".

}  // namespace srgrad::sr
