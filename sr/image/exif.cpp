#include "sr/image/exif.h"

#include <libexif/exif-data.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>

#include "sr/image/codec.h"

namespace srgrad::sr {
namespace {

constexpr Index max_block_bytes = 65'527;  // What a JPEG segment holds after the signature.

std::vector<ExifEntry*> entries_of(const ExifContent* directory) {
  return {directory->entries, directory->entries + directory->count};
}

ExifEntry* find(const ExifData* data, ExifIfd directory, ExifTag tag, ExifFormat format) {
  ExifEntry* entry = exif_content_get_entry(data->ifd[directory], tag);
  return entry != nullptr && entry->format == format && entry->size >= exif_format_get_size(format) ? entry
                                                                                                    : nullptr;
}

ExifByteOrder order_of(const ExifEntry* entry) { return exif_data_get_byte_order(entry->parent->parent); }

// The standard asks for a short, but some programs write a long.
Index whole_number(const ExifData* data, ExifTag tag, Index otherwise) {
  if (const ExifEntry* entry = find(data, EXIF_IFD_0, tag, EXIF_FORMAT_SHORT))
    return exif_get_short(entry->data, order_of(entry));
  if (const ExifEntry* entry = find(data, EXIF_IFD_0, tag, EXIF_FORMAT_LONG))
    return exif_get_long(entry->data, order_of(entry));
  return otherwise;
}

double fraction(const ExifEntry* entry) {
  if (entry == nullptr) return 0;
  const ExifRational value = exif_get_rational(entry->data, order_of(entry));
  return value.denominator == 0 ? 0 : static_cast<double>(value.numerator) / value.denominator;
}

void set_fraction(ExifEntry* entry, double value) {
  if (entry == nullptr) return;
  value = std::min(value, 4e9);
  double denominator = 1;
  while (value * denominator < 4e8 && denominator < 1e9 &&
         std::abs(std::remainder(value * denominator, 1)) > 1e-9) {
    denominator *= 10;
  }
  exif_set_rational(
      entry->data, order_of(entry),
      {static_cast<ExifLong>(std::round(value * denominator)), static_cast<ExifLong>(denominator)});
}

void add(ExifContent* directory, ExifTag tag, ExifFormat format, std::string_view value) {
  const std::unique_ptr<ExifEntry, decltype(&exif_entry_unref)> entry(exif_entry_new(), exif_entry_unref);
  if (entry == nullptr) throw std::bad_alloc();
  entry->tag = tag;
  entry->format = format;
  entry->size = value.size();
  entry->components = value.size() / exif_format_get_size(format);
  entry->data = static_cast<unsigned char*>(std::malloc(value.size()));
  if (entry->data == nullptr) throw std::bad_alloc();
  std::memcpy(entry->data, value.data(), value.size());
  exif_content_add_entry(directory, entry.get());
}

void update_number(ExifData* data, ExifIfd directory, ExifTag tag, Index value) {
  ExifEntry* old = exif_content_get_entry(data->ifd[directory], tag);
  if (old == nullptr) return;
  exif_content_remove_entry(data->ifd[directory], old);
  std::array<unsigned char, 4> bytes{};
  const ExifFormat format = tag == EXIF_TAG_ORIENTATION ? EXIF_FORMAT_SHORT : EXIF_FORMAT_LONG;
  if (format == EXIF_FORMAT_SHORT) exif_set_short(bytes.data(), exif_data_get_byte_order(data), value);
  if (format == EXIF_FORMAT_LONG) exif_set_long(bytes.data(), exif_data_get_byte_order(data), value);
  add(data->ifd[directory], tag, format, as_text(bytes.data(), exif_format_get_size(format)));
}

// tifffile and OME describe the array that a TIFF holds here, and their readers trust it.
bool describes_storage(const ExifEntry& entry) {
  const std::string_view text = as_text(entry.data, entry.size);
  return entry.tag == EXIF_TAG_IMAGE_DESCRIPTION &&
         (text.starts_with("{\"shape\"") || text.find("<OME") != text.npos);
}

// Of the main and the EXIF directory. The list says what may stay, so that XMP, IPTC and the private fields
// of phones and editors, which can all hold a location, go.
bool is_descriptive(int tag) {
  // clang-format off
  static constexpr std::array<std::pair<int, int>, 22> ranges{{
      {0x010d, 0x0110},                    // Document's name, description, make, model
      {0x0112, 0x0112},                    // Orientation
      {0x011a, 0x011b}, {0x0128, 0x0128},  // Resolution
      {0x0131, 0x0132}, {0x013b, 0x013c},  // Software, date, artist, computer
      {0x013e, 0x013f}, {0x0213, 0x0213},  // White point, primaries, chroma's position
      {0x4746, 0x4746}, {0x4749, 0x4749},  // Rating
      {0x8298, 0x829d},                    // Copyright, exposure time, f-number
      {0x8822, 0x8822}, {0x8824, 0x8824}, {0x8827, 0x8835},  // Program, sensitivity
      {0x9000, 0x9012}, {0x9101, 0x9102},  // Version, dates, components
      {0x9201, 0x9214}, {0x9286, 0x9292},  // Exposure, subject, comment, fractions of seconds
      {0x9400, 0x9405},                    // Temperature and the like
      {0x9c9b, 0x9c9f},                    // Windows' title, comment, author, keywords and subject
      {0xa000, 0xa003}, {0xa20b, 0xa500},  // Colour space, size, sensor, settings, lens
  }};
  // clang-format on
  return std::ranges::any_of(ranges, [&](auto range) { return range.first <= tag && tag <= range.second; });
}

bool is_kept(ExifIfd directory, int tag, bool keep_location) {
  if (directory == EXIF_IFD_1) return false;
  if (directory == EXIF_IFD_GPS || tag == EXIF_TAG_MAKER_NOTE) return keep_location;
  if (directory == EXIF_IFD_INTEROPERABILITY) return tag <= EXIF_TAG_INTEROPERABILITY_VERSION;
  return is_descriptive(tag);
}

// The directories of a TIFF. libexif reads only the first 64 KiB, and libtiff only the fields that it knows.
class Directories {
 public:
  using Read = std::function<std::string(Index offset, Index count)>;
  struct Field {
    ExifTag tag;
    ExifFormat format;
    Index count;
    std::string place;  // The value if it fits, or else its offset.
  };

  explicit Directories(Read read) : read_(std::move(read)) {
    const std::string header = read_(0, 16);
    order = header.starts_with("MM") ? ByteOrder::big : ByteOrder::little;
    word_ = number_at(header, 2, 2, order) == 43 ? 8 : 4;  // BigTIFF's offsets have 64 bits.
    first = number_at(header, word_, word_, order);
  }

  std::vector<Field> fields(Index offset) const {
    const std::string table = read_(offset + count_size(), field_count(offset) * field_size());
    std::vector<Field> fields;
    for (Index at = 0; at + field_size() <= std::ssize(table); at += field_size()) {
      fields.push_back({static_cast<ExifTag>(number_at(table, at, 2, order)),
                        static_cast<ExifFormat>(std::min<Index>(number_at(table, at + 2, 2, order), 15)),
                        number_at(table, at + 4, word_, order), table.substr(at + 4 + word_, word_)});
    }
    return fields;
  }

  // The fields are followed by the offset of the next directory.
  Index end_of(Index offset) const {
    return offset + count_size() + field_count(offset) * field_size() + word_;
  }

  Index offset_in(const Field& field) const {
    const bool is_narrow = field.format == EXIF_FORMAT_LONG || field.format == 13;  // 13 is IFD, of 32 bits.
    return number_at(field.place, 0, is_narrow ? 4 : word_, order);
  }

  // Empty if it is damaged, or too large for a block.
  std::string value(const Field& field) const {
    const Index size = std::min(field.count, max_block_bytes) * exif_format_get_size(field.format);
    if (size <= word_) return field.place.substr(0, size);
    std::string bytes = size < max_block_bytes ? read_(number_at(field.place, 0, word_, order), size) : "";
    return std::ssize(bytes) == size ? bytes : "";
  }

  ByteOrder order;
  Index first;

 private:
  Index count_size() const { return word_ == 8 ? 8 : 2; }
  Index field_size() const { return 4 + 2 * word_; }
  Index field_count(Index offset) const {
    const std::string count = read_(offset, count_size());
    return std::ssize(count) < count_size() ? 0
                                            : std::min<Index>(number_at(count, 0, count_size(), order), 4096);
  }

  Read read_;
  Index word_;
};

std::optional<ExifIfd> directory_under(ExifIfd parent, ExifTag tag) {
  if (parent == EXIF_IFD_0 && tag == EXIF_TAG_EXIF_IFD_POINTER) return EXIF_IFD_EXIF;
  if (parent == EXIF_IFD_0 && tag == EXIF_TAG_GPS_INFO_IFD_POINTER) return EXIF_IFD_GPS;
  if (parent == EXIF_IFD_EXIF && tag == EXIF_TAG_INTEROPERABILITY_IFD_POINTER)
    return EXIF_IFD_INTEROPERABILITY;
  return std::nullopt;
}

void copy_directory(const Directories& from, Index offset, ExifData* to, ExifIfd directory) {
  ExifContent* content = to->ifd[directory];
  std::map<ExifIfd, Index> children;
  for (const Directories::Field& field : from.fields(offset)) {
    if (const auto child = directory_under(directory, field.tag)) {
      children[*child] = from.offset_in(field);
    } else if (is_kept(directory, field.tag, true) && exif_content_get_entry(content, field.tag) == nullptr) {
      if (const std::string value = from.value(field); !value.empty())
        add(content, field.tag, field.format, value);
    }
  }
  for (const auto& [child, child_offset] : children) copy_directory(from, child_offset, to, child);
}

Directories directories_of(const InputFile& file) {
  return Directories([&file](Index offset, Index count) { return file.read(offset, count); });
}

Directories directories_of(std::string_view block) {
  return Directories([block](Index offset, Index count) {
    return offset < std::ssize(block) ? std::string(block.substr(offset, count)) : "";
  });
}

}  // namespace

Exif::Exif(std::string_view block) : data_(exif_data_new(), exif_data_unref) {
  if (data_ == nullptr) throw std::bad_alloc();
  exif_data_unset_option(data_.get(), EXIF_DATA_OPTION_FOLLOW_SPECIFICATION);  // It would invent fields.
  exif_data_unset_option(data_.get(), EXIF_DATA_OPTION_IGNORE_UNKNOWN_TAGS);
  if (block.starts_with(exif_signature)) block.remove_prefix(exif_signature.size());
  const std::string whole = std::string(exif_signature).append(block);
  if (!block.empty()) exif_data_load_data(data_.get(), as_bytes(whole), whole.size());
}

Exif Exif::of_tiff(const InputFile& file) {
  const Directories directories = directories_of(file);
  Exif exif("");
  exif_data_set_byte_order(exif.data_.get(), directories.order == ByteOrder::big ? EXIF_BYTE_ORDER_MOTOROLA
                                                                                 : EXIF_BYTE_ORDER_INTEL);
  copy_directory(directories, directories.first, exif.data_.get(), EXIF_IFD_0);
  return exif;
}

int Exif::orientation() const {
  const Index orientation = whole_number(data_.get(), EXIF_TAG_ORIENTATION, 1);
  return 1 <= orientation && orientation <= 8 ? static_cast<int>(orientation) : 1;
}

std::optional<Resolution> Exif::resolution() const {
  const double x = fraction(find(data_.get(), EXIF_IFD_0, EXIF_TAG_X_RESOLUTION, EXIF_FORMAT_RATIONAL));
  const double y = fraction(find(data_.get(), EXIF_IFD_0, EXIF_TAG_Y_RESOLUTION, EXIF_FORMAT_RATIONAL));
  const Index unit = whole_number(data_.get(), EXIF_TAG_RESOLUTION_UNIT, Resolution::inch);
  if (x <= 0 || y <= 0 || unit < Resolution::unstated || unit > Resolution::centimetre) return std::nullopt;
  return Resolution{x, y, static_cast<Resolution::Unit>(unit)};
}

std::map<int, std::string> Exif::texts() const {
  std::map<int, std::string> texts;
  for (const ExifEntry* entry : entries_of(data_->ifd[EXIF_IFD_0])) {
    if (entry->format == EXIF_FORMAT_ASCII) texts[entry->tag] = as_text(entry->data, entry->size);
  }
  return texts;
}

void Exif::keep_descriptive_fields(bool keep_location) {
  for (ExifContent* content : data_->ifd) {
    const ExifIfd directory = exif_content_get_ifd(content);
    for (ExifEntry* entry : entries_of(content)) {
      const bool is_size = entry->tag == EXIF_TAG_IMAGE_WIDTH || entry->tag == EXIF_TAG_IMAGE_LENGTH;
      const bool stays =
          (is_size && directory == EXIF_IFD_0) || is_kept(directory, entry->tag, keep_location);
      if (!stays || describes_storage(*entry)) exif_content_remove_entry(content, entry);
    }
  }
  std::free(data_->data);  // The thumbnail.
  data_->data = nullptr;
  data_->size = 0;
}

void Exif::describe(Index height, Index width, std::array<double, 2> scales) {
  ExifData* data = data_.get();
  const bool sideways = is_sideways();
  const bool reshaped = orientation() != 1 || scales[0] != scales[1];
  for (const ExifIfd directory : {EXIF_IFD_0, EXIF_IFD_EXIF}) {
    for (const ExifTag tag : {EXIF_TAG_IMAGE_WIDTH, EXIF_TAG_PIXEL_X_DIMENSION})
      update_number(data, directory, tag, width);
    for (const ExifTag tag : {EXIF_TAG_IMAGE_LENGTH, EXIF_TAG_PIXEL_Y_DIMENSION})
      update_number(data, directory, tag, height);
    update_number(data, directory, EXIF_TAG_ORIENTATION, 1);

    for (const ExifTag x_tag : {EXIF_TAG_X_RESOLUTION, EXIF_TAG_FOCAL_PLANE_X_RESOLUTION}) {
      ExifEntry* x = find(data, directory, x_tag, EXIF_FORMAT_RATIONAL);
      ExifEntry* y = find(data, directory, static_cast<ExifTag>(x_tag + 1), EXIF_FORMAT_RATIONAL);
      const std::array old{fraction(x), fraction(y)};
      const bool swaps = sideways && x != nullptr && y != nullptr;
      set_fraction(x, scales[0] * old[swaps ? 1 : 0]);
      set_fraction(y, scales[1] * old[swaps ? 0 : 1]);
    }

    // These are in pixels of the picture as it was stored.
    for (const ExifTag tag : {EXIF_TAG_SUBJECT_AREA, EXIF_TAG_SUBJECT_LOCATION}) {
      ExifEntry* entry = find(data, directory, tag, EXIF_FORMAT_SHORT);
      if (entry == nullptr) continue;
      for (unsigned char* at = entry->data; at + 2 <= entry->data + entry->size; at += 2) {
        const double scaled = std::min(scales[0] * exif_get_short(at, order_of(entry)), 65535.0);
        exif_set_short(at, order_of(entry), std::lround(scaled));
      }
      if (reshaped) exif_content_remove_entry(entry->parent, entry);
    }
  }
}

std::string Exif::bytes() {
  std::vector<ExifEntry*> entries;
  for (const ExifContent* content : data_->ifd) entries.append_range(entries_of(content));
  std::ranges::sort(entries, {}, &ExifEntry::size);
  for (; !entries.empty(); entries.pop_back()) {
    unsigned char* saved = nullptr;
    unsigned int size = 0;
    exif_data_save_data(data_.get(), &saved, &size);
    const std::unique_ptr<unsigned char, decltype(&std::free)> owner(saved, std::free);
    if (size < exif_signature.size()) throw std::bad_alloc();
    const std::string_view block = as_text(saved, size).substr(exif_signature.size());
    if (block.size() <= max_block_bytes) return std::string(block);
    exif_content_remove_entry(entries.back()->parent, entries.back());
  }
  return {};
}

bool has_whole_directory(const InputFile& file) {
  const Directories directories = directories_of(file);
  return directories.end_of(directories.first) <= file.size();
}

std::map<int, Index> subdirectories(std::string_view block) {
  std::map<int, Index> offsets;
  const Directories directories = directories_of(block);
  for (const Directories::Field& field : directories.fields(directories.first)) {
    if (directory_under(EXIF_IFD_0, field.tag)) offsets[field.tag] = directories.offset_in(field);
  }
  return offsets;
}

}  // namespace srgrad::sr
