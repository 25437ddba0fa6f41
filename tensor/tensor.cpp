// Creating, converting and moving tensors. The views are in views.cpp.
#include "tensor/tensor.h"

#include <algorithm>

#include "tensor/backend.h"
#include "tensor/map.h"

namespace srgrad {
namespace {

size_t byte_count(const Tensor& x) { return x.count() * size_of(x.dtype()); }

}  // namespace

Tensor Tensor::empty(const Shape& shape, DType dtype, Device device, const Axes& order) {
  SRGRAD_REQUIRE(shape.size() <= max_rank, "tensor: expected at most {} axes, got {}", max_rank,
                 to_string(shape));
  SRGRAD_REQUIRE(
      order.empty() || std::ranges::is_permutation(order, row_major_order(static_cast<int>(shape.size()))),
      "tensor: expected a storage order with each of {} axes once, counted from 0", shape.size());
  Tensor result;
  result.shape_ = shape;
  result.dtype_ = dtype;
  result.storage_ = std::make_shared<Storage>(Storage{device.backend().allocate(byte_count(result)), device});
  result.strides_ = dense_strides(shape, order.empty() ? row_major_order(result.rank()) : order);
  return result;
}

Tensor Tensor::full(const Shape& shape, double value, DType dtype, Device device) {
  Tensor result = empty(shape, dtype, device);
  result.fill(value);
  return result;
}

Tensor Tensor::zeros(const Shape& shape, DType dtype, Device device) { return full(shape, 0, dtype, device); }

Tensor Tensor::channels_last(const Shape& shape, DType dtype, Device device) {
  return empty(shape, dtype, device, {0, 2, 3, 1});
}

Tensor Tensor::empty_like(const Shape& shape) const {
  return empty(shape, dtype_, device(), storage_order(strides_));
}

Tensor Tensor::from_host(const void* values, Index count, DType dtype, const Shape& shape, Device device) {
  SRGRAD_REQUIRE(count == element_count(shape), "tensor: expected {} values for shape {}, got {}",
                 element_count(shape), to_string(shape), count);
  Tensor result = empty(shape, dtype, device);
  if (count > 0) device.backend().upload(result.raw_data(), values, byte_count(result));
  return result;
}

void Tensor::read_into(void* values, DType dtype) const {
  if (count() == 0) return;
  const Tensor dense = to(Device::cpu()).to(dtype).contiguous();
  dense.device().backend().download(values, dense.raw_data(), byte_count(dense));
}

double Tensor::item() const {
  SRGRAD_REQUIRE(count() == 1, "item: expected one element, got shape {}", to_string(shape_));
  return to_vector<double>().front();
}

Tensor Tensor::contiguous() const {
  if (is_contiguous()) return *this;
  Tensor result = empty(shape_, dtype_, device());
  result.copy_from(*this);
  return result;
}

Tensor Tensor::clone() const { return map<functor::Copy>(*this); }

Tensor Tensor::to(DType dtype) const { return dtype == dtype_ ? *this : map_as<functor::Copy>(dtype, *this); }

Tensor Tensor::to(Device device) const {
  if (device == this->device()) return *this;
  Tensor result = empty(shape_, dtype_, device, storage_order(strides_));
  result.copy_from(*this);
  return result;
}

void Tensor::copy_from(const Tensor& source) const {
  if (source.device() == device()) return map_into<functor::Copy>(*this, source);
  if (!source.device().is_host() && !device().is_host()) return copy_from(source.to(Device::cpu()));

  // Devices exchange plain bytes, so both sides must be dense and laid out alike.
  const Axes order = storage_order(strides_);
  if (source.shape_ != shape_ || source.dtype_ != dtype_ || !is_dense(order)) {
    return copy_from(source.to(device()));
  }
  if (count() == 0) return;
  const Tensor dense = source.permute(order).contiguous();
  if (source.device().is_host()) {
    device().backend().upload(raw_data(), dense.raw_data(), byte_count(dense));
  } else {
    source.device().backend().download(raw_data(), dense.raw_data(), byte_count(dense));
  }
  mark_written();
}

void Tensor::fill(double value) const {
  // A number alone would pass through float32.
  if (dtype_ == DType::int64) return copy_from(from(std::vector{value}, {}).to(dtype_));
  map_into<functor::Copy>(*this, value);
}

}  // namespace srgrad
