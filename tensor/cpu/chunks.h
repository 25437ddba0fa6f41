// How map and reduce walk tensors of any strides and types: in chunks small enough for the L1 cache.
// A chunk is first made a plain array of the arithmetic type, unless it is one already. So the loops that
// do the maths exist once, and are long and vectorised however short or scattered the tensors' rows are.
#pragma once

#include <array>
#include <cmath>

#include "tensor/backend.h"
#include "tensor/loop_nest.h"

namespace srgrad::cpu {

// std::complex mends infinities after each product, which stops a loop from being vectorised.
template <class T>
struct Complex {
  using value_type = T;
  T re;
  T im;

  T real() const { return re; }
  T imag() const { return im; }
  friend Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
  friend Complex operator-(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }
  friend Complex operator*(Complex a, Complex b) {
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
  }
  friend Complex operator/(Complex a, Complex b) {
    const T scale = 1 / (std::abs(b.re) + std::abs(b.im));  // Keeps the squares in range.
    const Complex unit{b.re * scale, -b.im * scale};
    const T factor = scale / (unit.re * unit.re + unit.im * unit.im);
    const Complex product = a * unit;
    return {product.re * factor, product.im * factor};
  }
};

// Calls visitor(T{}) with the C++ type of an arithmetic DType.
template <class Visitor>
void visit_arithmetic(DType dtype, const Visitor& visitor) {
  if (dtype == DType::float32) return visitor(float{});
  if (dtype == DType::float64) return visitor(double{});
  if (dtype == DType::complex64) return visitor(Complex<float>{});
  visitor(Complex<double>{});
}

constexpr Index chunk_capacity = 1024;
constexpr size_t max_walked = 4;  // Tensors that are walked together.

// A rectangle of elements, in two of a nest's loops.
struct Chunk {
  Index rows;
  Index columns;
  std::array<Index, max_walked> offsets;  // Of its first element, in each tensor.

  Index count() const { return rows * columns; }
};

struct ChunkStrides {
  Index row = 0;
  Index column = 0;
};

class Chunking {
 public:
  // The chunks follow the first tensor's memory. With `squares` they are shaped to suit a tensor that
  // lies the other way too; without, each chunk has all the columns or only one row.
  Chunking(const LoopNest& nest, bool squares);

  // Puts the chunks that share their place in `tensor` next to each other, and returns how many do.
  Index group_by(size_t tensor);

  Index count() const { return count_; }
  Index capacity() const { return capacity_; }  // The elements in a whole chunk.
  ChunkStrides strides(size_t tensor) const { return strides_[tensor]; }
  Chunk operator[](Index index) const;

 private:
  struct Loop {
    Index size;
    Index step;
    Index Chunk::* extent;  // The side of a chunk that it spans, if any.
    std::array<Index, max_walked> strides = {};
    Index trips = ceil_divide(size, step);
  };

  std::vector<Loop> loops_;  // The innermost first.
  std::array<ChunkStrides, max_walked> strides_;
  Index count_ = 1;
  Index capacity_ = 1;
};

// One thread's access to one tensor, a chunk at a time. T is float, double, or Complex of either.
template <class T>
class ChunkBuffer {
 public:
  void attach(const Tensor& tensor, const Chunking& chunking, size_t position);
  void fill(double number, Index count);  // Stands in for a tensor that is `number` everywhere.

  const T* read(const Chunk& chunk);

  // Results go to where `prepare` points, and are then committed.
  T* prepare(const Chunk& chunk) { return is_plain(chunk) ? in_place(chunk) : values_.data(); }
  void commit(const Chunk& chunk);

 private:
  bool is_plain(const Chunk& chunk) const {
    return dtype_ == dtype_of<T>() && strides_.column == 1 &&
           (chunk.rows == 1 || strides_.row == chunk.columns);
  }
  T* in_place(const Chunk& chunk) const { return static_cast<T*>(data_) + chunk.offsets[position_]; }

  alignas(64) std::array<T, chunk_capacity> values_;
  void* data_ = nullptr;
  DType dtype_ = DType::float32;
  ChunkStrides strides_;
  size_t position_ = 0;
  Chunk held_{};  // What `values_` holds. A broadcast operand is read once, not once a chunk.
};

}  // namespace srgrad::cpu
