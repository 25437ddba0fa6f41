// What the tensor formats share: element types as files name them, and bounds-checked reading.
#pragma once

#include <array>
#include <bit>
#include <string>
#include <string_view>

#include "tensor/io/file.h"
#include "tensor/tensor.h"

namespace srgrad::io {

static_assert(std::endian::native == std::endian::little, "the formats are copied to memory as they are");

// Takes bytes from the front of a text. Running past its end is an error.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  std::string_view take(std::uint64_t count);
  std::string_view take_line();
  template <class T>
  T take() {
    std::array<char, sizeof(T)> bytes{};
    take(sizeof(T)).copy(bytes.data(), sizeof(T));
    return std::bit_cast<T>(bytes);
  }
  std::string_view rest() const { return rest_; }

 private:
  std::string_view rest_;
};

template <class T>
std::string bytes_of(T value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

struct StoredType {
  std::string_view npy;  // Its name in each format, or nothing.
  std::string_view safetensors;
  std::string_view torch;
  Index size;
  DType dtype;                                    // What it is read as.
  void (*widen)(ByteReader from, const Tensor&);  // Null where the bytes are already those of `dtype`.
};

// stored_type(&StoredType::npy, "f4")
const StoredType& stored_type(std::string_view StoredType::* format, std::string_view name);
const StoredType& stored_type(DType dtype);

// The number of elements, once the shape is known to be valid and within the limits.
Index checked_count(const Shape& shape, const StoredType& type);

// Adds a tensor to the running total of a file's decoded bytes, which must stay within the limit.
void count_towards_limit(Index& total_bytes, const Shape& shape, const StoredType& type);

// Between a tensor and its little-endian elements in row-major order.
Tensor decode_elements(std::string_view bytes, const StoredType& type, const Shape& shape);
void append_elements(std::string& bytes, const Tensor& tensor);

// Text from a file, made short and safe to put in a one-line message.
std::string printable(std::string_view text);

}  // namespace srgrad::io
