#include "tensor/io/stored.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

namespace srgrad::io {
namespace {

template <class T>
void widen_integers(ByteReader from, const Tensor& to) {
  std::generate_n(to.data<std::int64_t>(), to.count(), [&] { return from.take<T>(); });
}

// A float16 has a sign, 5 bits of exponent biased by 15, and 10 bits of fraction.
float from_float16(std::uint16_t bits) {
  using Limits = std::numeric_limits<float>;
  const int exponent = (bits >> 10) & 31;
  const auto fraction = static_cast<float>(bits & 1023);
  float magnitude = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
  if (exponent == 31) magnitude = fraction == 0 ? Limits::infinity() : Limits::quiet_NaN();
  return (bits >> 15) != 0 ? -magnitude : magnitude;
}

void widen_float16(ByteReader from, const Tensor& to) {
  std::generate_n(to.data<float>(), to.count(), [&] { return from_float16(from.take<std::uint16_t>()); });
}

// The first entry for each DType is the one that is written.
constexpr std::array<StoredType, 14> stored_types{{
    {"u1", "U8", "torch.ByteStorage", 1, DType::uint8, nullptr},
    {"i8", "I64", "torch.LongStorage", 8, DType::int64, nullptr},
    {"", "BF16", "torch.BFloat16Storage", 2, DType::bfloat16, nullptr},
    {"f4", "F32", "torch.FloatStorage", 4, DType::float32, nullptr},
    {"f8", "F64", "torch.DoubleStorage", 8, DType::float64, nullptr},
    {"c8", "C64", "torch.ComplexFloatStorage", 8, DType::complex64, nullptr},
    {"c16", "", "torch.ComplexDoubleStorage", 16, DType::complex128, nullptr},
    {"b1", "BOOL", "torch.BoolStorage", 1, DType::uint8, nullptr},
    {"f2", "F16", "torch.HalfStorage", 2, DType::float32, widen_float16},
    {"i1", "I8", "torch.CharStorage", 1, DType::int64, widen_integers<std::int8_t>},
    {"i2", "I16", "torch.ShortStorage", 2, DType::int64, widen_integers<std::int16_t>},
    {"i4", "I32", "torch.IntStorage", 4, DType::int64, widen_integers<std::int32_t>},
    {"u2", "U16", "", 2, DType::int64, widen_integers<std::uint16_t>},
    {"u4", "U32", "", 4, DType::int64, widen_integers<std::uint32_t>},
}};

}  // namespace

std::string_view ByteReader::take(std::uint64_t count) {
  SRGRAD_REQUIRE(count <= rest_.size(), "the file is truncated: expected {} more bytes, found {}", count,
                 rest_.size());
  const std::string_view front = rest_.substr(0, count);
  rest_.remove_prefix(count);
  return front;
}

std::string_view ByteReader::take_line() {
  const std::string_view line = take(std::min(rest_.find('\n'), rest_.size()));
  take(1);
  return line;
}

const StoredType& stored_type(std::string_view StoredType::* format, std::string_view name) {
  for (const StoredType& type : stored_types) {
    if (!name.empty() && type.*format == name) return type;
  }
  fail("unsupported element type '{}'", printable(name));
}

const StoredType& stored_type(DType dtype) {
  return *std::ranges::find(stored_types, dtype, &StoredType::dtype);
}

Index checked_count(const Shape& shape, const StoredType& type) {
  SRGRAD_REQUIRE(shape.size() <= max_rank, "expected at most {} axes, got {}", max_rank, shape.size());
  Index room = max_file_bytes / size_of(type.dtype);  // Dividing cannot overflow, where multiplying could.
  for (const Index size : shape) {
    SRGRAD_REQUIRE(size >= 0, "expected sizes that are not negative, got shape {}", to_string(shape));
    room /= std::max<Index>(size, 1);
  }
  SRGRAD_REQUIRE(room > 0, "shape {} is over the limit of {} GiB", to_string(shape), max_file_bytes >> 30);
  return element_count(shape);
}

void count_towards_limit(Index& total_bytes, const Shape& shape, const StoredType& type) {
  total_bytes += checked_count(shape, type) * size_of(type.dtype);
  SRGRAD_REQUIRE(total_bytes <= max_file_bytes, "its tensors are over the limit of {} GiB",
                 max_file_bytes >> 30);
}

Tensor decode_elements(std::string_view bytes, const StoredType& type, const Shape& shape) {
  const Index expected = checked_count(shape, type) * type.size;
  SRGRAD_REQUIRE(std::ssize(bytes) == expected,
                 "the file is truncated or corrupt: shape {} needs {} bytes, found {}", to_string(shape),
                 expected, bytes.size());
  Tensor tensor = Tensor::empty(shape, type.dtype);
  if (type.widen != nullptr) {
    type.widen(ByteReader(bytes), tensor);
  } else {
    std::ranges::copy(bytes, static_cast<char*>(tensor.raw_data()));
  }
  return tensor;
}

void append_elements(std::string& bytes, const Tensor& tensor) {
  if (tensor.count() == 0) return;
  const Tensor dense = tensor.to(Device::cpu()).contiguous();
  bytes.append(static_cast<const char*>(dense.raw_data()), dense.count() * size_of(dense.dtype()));
}

std::string printable(std::string_view text) {
  std::string shown(text.substr(0, 120));
  std::ranges::replace_if(shown, [](char c) { return c < ' ' || c > '~'; }, '?');
  return shown;
}

}  // namespace srgrad::io
