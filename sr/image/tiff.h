// What reading and writing TIFF share: libtiff on a stream, with its complaints kept for an Error.
#pragma once

#include <tiffio.h>

#include "sr/image/codec.h"

namespace srgrad::sr {

class Tiff {
 public:
  Tiff(std::FILE* stream, const char* mode);
  Tiff(const Tiff&) = delete;
  Tiff& operator=(const Tiff&) = delete;

  TIFF* handle() const { return handle_.get(); }

  // Raises libtiff's first error since forget_errors(), if it has had one or `success` is false.
  void require(bool success) const;
  void forget_errors() { error_.clear(); }
  bool has_warned_of(std::string_view words) const { return warnings_.contains(words); }

  // The field's value, else its default, else `otherwise`.
  template <class T>
  T get(std::uint32_t tag, T otherwise = {}) const {
    TIFFGetFieldDefaulted(handle(), tag, &otherwise);
    return otherwise;
  }
  template <class... Values>
  void set(std::uint32_t tag, Values... values) const {
    require(TIFFSetField(handle(), tag, values...) != 0);
  }

 private:
  std::string_view failure_;
  std::string error_;
  std::string warnings_;
  std::unique_ptr<TIFF, void (*)(TIFF*)> handle_{nullptr, TIFFClose};
};

std::unique_ptr<Decoder> open_tiff(const InputFile& file);

}  // namespace srgrad::sr
