// A strided view of shared storage. It knows nothing of gradients.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "tensor/device.h"
#include "tensor/dtype.h"
#include "tensor/error.h"
#include "tensor/shape.h"

namespace srgrad {

// Element (i, j, ...) lies at data() + i * stride(0) + j * stride(1) + ..., counted in elements.
// Copying a Tensor copies the view, not the elements; `const` protects the view alone.
class Tensor {
 public:
  Tensor() = default;  // Undefined: stands for an absent argument.

  // Creation. `order` is the storage order (see shape.h); empty means row-major.
  static Tensor empty(const Shape& shape, DType dtype = DType::float32, Device device = Device::cpu(),
                      const Axes& order = {});
  static Tensor full(const Shape& shape, double value, DType dtype = DType::float32,
                     Device device = Device::cpu());
  static Tensor zeros(const Shape& shape, DType dtype = DType::float32, Device device = Device::cpu());
  static Tensor channels_last(const Shape& shape, DType dtype, Device device);  // Uninitialised.
  template <class T>
  static Tensor from(const std::vector<T>& values, const Shape& shape, Device device = Device::cpu()) {
    return from_host(values.data(), static_cast<Index>(values.size()), dtype_of<T>(), shape, device);
  }
  // Uninitialised, with this tensor's type, device and storage order. The rank must be the same.
  Tensor empty_like(const Shape& shape) const;

  bool defined() const { return storage_ != nullptr; }
  const Shape& shape() const { return shape_; }
  const Shape& strides() const { return strides_; }
  int rank() const { return static_cast<int>(shape_.size()); }
  Index size(int axis) const { return shape_[resolve_axis("size", axis, rank())]; }
  Index stride(int axis) const { return strides_[resolve_axis("stride", axis, rank())]; }
  Index count() const { return element_count(shape_); }
  DType dtype() const { return dtype_; }
  Device device() const { return storage().device; }
  bool is_dense(const Axes& order) const;
  bool is_contiguous() const { return is_dense(row_major_order(rank())); }
  bool is_channels_last() const { return rank() == 4 && is_dense({0, 2, 3, 1}); }

  // The first element, in the device's memory.
  void* raw_data() const { return static_cast<std::byte*>(storage().memory.get()) + byte_offset_; }
  template <class T>
  T* data() const {
    SRGRAD_REQUIRE(dtype_ == dtype_of<T>(), "data: expected {}, got {}", name_of(dtype_of<T>()),
                   name_of(dtype_));
    return static_cast<T*>(raw_data());
  }

  // Views: no element is copied.
  Tensor permute(const Axes& order) const;
  Tensor transpose(int a = -2, int b = -1) const;
  Tensor slice(int axis, Index begin, Index end, Index step = 1) const;
  Tensor select(int axis, Index index) const;  // Drops the axis.
  Tensor unsqueeze(int axis) const;
  Tensor flip(int axis) const;
  Tensor expand(const Shape& shape) const;  // Broadcasts with strides of zero.
  Tensor real() const;
  Tensor imag() const;
  // One size may be -1. Copies only if the strides cannot express the new shape.
  Tensor reshape(Shape shape) const;

  // Conversions return this same view where nothing has to change.
  Tensor contiguous() const;
  Tensor to(DType dtype) const;
  Tensor to(Device device) const;
  Tensor clone() const;

  // Writes. The source is broadcast and converted, and may be on another device.
  void copy_from(const Tensor& source) const;
  void fill(double value) const;

  // Reads wait for the device.
  double item() const;
  template <class T>
  std::vector<T> to_vector() const {
    std::vector<T> values(count());
    read_into(values.data(), dtype_of<T>());
    return values;
  }

  // The version counts writes to the storage, so autograd can tell that a saved value has changed.
  std::uint64_t version() const { return storage().version; }
  void mark_written() const { ++storage().version; }
  bool is_sole_owner() const { return storage_.use_count() == 1; }
  bool shares_storage_with(const Tensor& other) const { return storage_ == other.storage_; }
  bool is_same_view(const Tensor& other) const {
    return shares_storage_with(other) && byte_offset_ == other.byte_offset_ && shape_ == other.shape_ &&
           strides_ == other.strides_;
  }

 private:
  struct Storage {
    std::shared_ptr<void> memory;
    Device device;
    std::uint64_t version = 0;
  };

  static Tensor from_host(const void* values, Index count, DType dtype, const Shape& shape, Device device);
  void read_into(void* values, DType dtype) const;
  Tensor complex_part(int part) const;
  Storage& storage() const {
    SRGRAD_REQUIRE(defined(), "tensor: expected a value, got an undefined tensor");
    return *storage_;
  }

  std::shared_ptr<Storage> storage_;
  Shape shape_;
  Shape strides_;
  Index byte_offset_ = 0;
  DType dtype_ = DType::float32;
};

using Tensors = std::vector<Tensor>;

}  // namespace srgrad
