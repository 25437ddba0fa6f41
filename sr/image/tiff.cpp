// TIFF through libtiff. Reading, which meets many more kinds of file than writing makes, is in
// tiff_decoder.cpp.
#include "sr/image/tiff.h"

#include <sys/stat.h>

#include <algorithm>

#include "sr/image/exif.h"

namespace srgrad::sr {
namespace {

std::FILE* stream_of(thandle_t handle) { return static_cast<std::FILE*>(handle); }

tmsize_t read_bytes(thandle_t handle, void* bytes, tmsize_t size) {
  return static_cast<tmsize_t>(std::fread(bytes, 1, size, stream_of(handle)));
}
tmsize_t write_bytes(thandle_t handle, void* bytes, tmsize_t size) {
  return static_cast<tmsize_t>(std::fwrite(bytes, 1, size, stream_of(handle)));
}
toff_t seek(thandle_t handle, toff_t offset, int origin) {
  return fseeko(stream_of(handle), static_cast<off_t>(offset), origin) == 0 ? ftello(stream_of(handle)) : -1;
}
toff_t size_of_file(thandle_t handle) {
  struct stat status{};
  return fstat(fileno(stream_of(handle)), &status) == 0 ? status.st_size : 0;
}
int leave_open(thandle_t /*handle*/) { return 0; }

int append_message(TIFF* /*tiff*/, void* messages, const char* /*module*/, const char* format,
                   va_list values) {
  std::array<char, 256> message{};
  std::vsnprintf(message.data(), message.size(), format, values);
  auto& text = *static_cast<std::string*>(messages);
  if (!text.contains(message.data()) && text.size() < 1 << 16) text.append(message.data()).push_back('\n');
  return 1;  // Nothing is printed.
}

class TiffEncoder final : public Encoder {
 public:
  explicit TiffEncoder(const Encoding& encoding)
      : tiff_(encoding.file.stream(), encoding.info.metadata.exif.starts_with("MM") ? "wb" : "wl"),
        row_bytes_(encoding.info.row_bytes()),
        strip_rows_(std::clamp<Index>((256 << 10) / row_bytes_, 1, encoding.info.height)) {
    describe_samples(encoding.info);
    describe_picture(encoding.info);
    if (!encoding.info.metadata.exif.empty()) write_exif(encoding.file, encoding.info.metadata.exif);
  }

  void write_row(std::uint8_t* row) override {
    strip_ += as_text(row, row_bytes_);
    if (std::ssize(strip_) == strip_rows_ * row_bytes_) write_strip();
  }
  void finish() override {
    if (!strip_.empty()) write_strip();
    tiff_.require(TIFFWriteDirectory(tiff_.handle()) != 0);
  }

 private:
  void describe_samples(const ImageInfo& info) const {
    tiff_.set(TIFFTAG_IMAGELENGTH, static_cast<std::uint32_t>(info.height));
    tiff_.set(TIFFTAG_IMAGEWIDTH, static_cast<std::uint32_t>(info.width));
    tiff_.set(TIFFTAG_ROWSPERSTRIP, static_cast<std::uint32_t>(strip_rows_));
    tiff_.set(TIFFTAG_BITSPERSAMPLE, info.bits);
    tiff_.set(TIFFTAG_SAMPLESPERPIXEL, static_cast<int>(info.channels()));
    tiff_.set(TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
    tiff_.set(TIFFTAG_PHOTOMETRIC, info.grey ? PHOTOMETRIC_MINISBLACK : PHOTOMETRIC_RGB);
    const std::uint16_t straight_alpha = EXTRASAMPLE_UNASSALPHA;
    if (info.has_alpha) tiff_.set(TIFFTAG_EXTRASAMPLES, 1, &straight_alpha);
    tiff_.set(TIFFTAG_COMPRESSION, COMPRESSION_ADOBE_DEFLATE);
    tiff_.set(TIFFTAG_PREDICTOR, PREDICTOR_HORIZONTAL);
    tiff_.set(TIFFTAG_ZIPQUALITY, 1);  // Photos gain little from a longer search.
  }

  void describe_picture(const ImageInfo& info) const {
    if (const std::string& profile = info.color_space.icc_profile; !profile.empty())
      tiff_.set(TIFFTAG_ICCPROFILE, static_cast<std::uint32_t>(profile.size()), profile.data());
    if (const std::optional<Resolution>& resolution = info.metadata.resolution) {
      tiff_.set(TIFFTAG_XRESOLUTION, resolution->x);
      tiff_.set(TIFFTAG_YRESOLUTION, resolution->y);
      tiff_.set(TIFFTAG_RESOLUTIONUNIT, static_cast<int>(resolution->unit));
    }
  }

  // An EXIF block is a small TIFF. Laid over the start of the file, it keeps its offsets, and the file's main
  // directory need only point at those within it. Its own main directory is left unused.
  void write_exif(const OutputFile& file, std::string_view block) const {
    constexpr Index header_size = 8;
    file.write_at(header_size, block.substr(header_size));
    for (const auto& [tag, offset] : subdirectories(block))
      tiff_.set(tag, static_cast<std::uint64_t>(offset));
    for (const auto& [tag, text] : Exif(block).texts()) {
      const TIFFField* field = TIFFFindField(tiff_.handle(), tag, TIFF_ASCII);
      if (field != nullptr && TIFFFieldPassCount(field) == 0) tiff_.set(tag, text.c_str());
    }
  }

  void write_strip() {
    tiff_.require(TIFFWriteEncodedStrip(tiff_.handle(), strips_++, strip_.data(), std::ssize(strip_)) >= 0);
    strip_.clear();
  }

  Tiff tiff_;
  Index row_bytes_;
  Index strip_rows_;
  std::string strip_;
  std::uint32_t strips_ = 0;
};

bool recognizes(std::string_view start) {
  using namespace std::string_view_literals;
  return std::ranges::contains(std::array{"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv}, start.substr(0, 4));
}

}  // namespace

Tiff::Tiff(std::FILE* stream, const char* mode)
    : failure_(mode[0] == 'r' ? "invalid TIFF" : "cannot encode TIFF") {
  const std::unique_ptr<TIFFOpenOptions, decltype(&TIFFOpenOptionsFree)> options(TIFFOpenOptionsAlloc(),
                                                                                 TIFFOpenOptionsFree);
  if (options == nullptr) throw std::bad_alloc();
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), append_message, &error_);
  TIFFOpenOptionsSetWarningHandlerExtR(options.get(), append_message, &warnings_);
  handle_.reset(TIFFClientOpenExt("the file", mode, stream, read_bytes, write_bytes, seek, leave_open,
                                  size_of_file, nullptr, nullptr, options.get()));
  if (handle_ == nullptr) require(false);
}

void Tiff::require(bool success) const {
  SRGRAD_REQUIRE(success && error_.empty(), "{}: {}", failure_,
                 error_.empty() ? "its data are corrupt" : error_.substr(0, error_.find('\n')));
}

const Codec& tiff_codec() {
  static const Codec codec{.format = ImageFormat::tiff,
                           .name = "TIFF",
                           .extensions = {".tif", ".tiff"},
                           .max_side = max_image_side,
                           .max_bits = 16,
                           .channel_counts = {1, 2, 3, 4},
                           .recognizes = recognizes,
                           .open = open_tiff,
                           .create = construct<Encoder, TiffEncoder>};
  return codec;
}

}  // namespace srgrad::sr
