#include "sr/degrade/kernel_file.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>

#include "sr/degrade/kernels.h"
#include "sr/degrade/matlab.h"
#include "sr/degrade/number_table.h"
#include "sr/image/image.h"
#include "tensor/io/npy.h"
#include "tensor/ops.h"

namespace srgrad::sr {
namespace {

constexpr Index max_matlab_numbers = Index{1} << 24;
constexpr Index max_stacked = 65536;

// Adds the matrices that lie along `axis`. A list counts as one row, and further axes of size 1 are dropped.
void unstack(Tensor array, int axis, Tensors& matrices) {
  SRGRAD_REQUIRE(array.count() > 0, "the kernel is empty");
  SRGRAD_REQUIRE(!is_complex(array.dtype()), "expected a real kernel, got {}", name_of(array.dtype()));
  const Shape given = array.shape();
  for (int i = array.rank() - 1; i >= 0 && array.rank() > 2; --i) {
    if (array.size(i) == 1) array = array.select(i, 0);
  }
  SRGRAD_REQUIRE(array.rank() <= 3, "expected kernels of rows and columns, got shape {}", to_string(given));
  array = array.to(DType::float64);
  if (array.rank() < 3) return matrices.push_back(array.rank() == 2 ? array : array.reshape({1, -1}));
  SRGRAD_REQUIRE(array.size(axis) <= max_stacked, "expected at most {} kernels, got shape {}", max_stacked,
                 to_string(given));
  for (Index i = 0; i < array.size(axis); ++i) matrices.push_back(array.select(axis, i));
}

Tensors decode_matrices(std::string_view bytes) {
  Tensors matrices;
  unstack(is_npy(bytes) ? decode_npy(bytes) : parse_number_table(bytes), 0, matrices);
  return matrices;
}

Tensor choose(const Tensors& matrices, std::optional<Index> number) {
  const Index count = std::ssize(matrices);

  SRGRAD_REQUIRE(number || count == 1, "it holds {0} kernels: choose one by adding :1 to :{0} to the name",
                 count);
  const Index chosen = number.value_or(1);
  SRGRAD_REQUIRE(chosen >= 1 && chosen <= count, "expected a kernel's number from 1 to {}, got {}", count,
                 chosen);
  return matrices[chosen - 1];
}

// Every image format has a zero byte near its start. So has UTF-16, but after its mark.
bool is_image(std::string_view bytes) {
  return bytes.substr(0, 32).contains('\0') && !is_npy(bytes) && !bytes.starts_with("\xFF\xFE") &&
         !bytes.starts_with("\xFE\xFF");
}

Tensor brightness(const Image& image) {
  const Tensor grey = mean(image.color, {1});
  return (image.alpha.defined() ? grey * image.alpha : grey)
      .reshape({image.height(), image.width()})
      .to(DType::float64);
}

}  // namespace

KernelFile::KernelFile(std::string_view spec) : path(spec) {
  std::error_code absent;
  const size_t colon = spec.rfind(':');
  if (colon == std::string_view::npos || std::filesystem::exists(path, absent)) return;
  Index value = 0;
  const auto [end, error] = std::from_chars(spec.data() + colon + 1, spec.data() + spec.size(), value);
  if (error != std::errc() || end != spec.data() + spec.size()) return;
  path = spec.substr(0, colon);
  number = value;
}

Tensors KernelFile::read_all() const {
  const std::string bytes = read_file(path);
  // The oldest .mat files have no signature.
  const bool is_matlab =
      bytes.starts_with("MATLAB") ? bytes.contains('\0') : path.extension() == ".mat" && is_image(bytes);
  if (!is_matlab && is_image(bytes)) return {brightness(read_image(path))};
  return naming_file(path, [&] {
    if (!is_matlab) return decode_matrices(bytes);
    Tensors matrices;
    for (const Tensor& array : read_matlab_arrays(path, max_matlab_numbers)) unstack(array, -1, matrices);
    SRGRAD_REQUIRE(!matrices.empty(), "the kernel is empty: the file has no full array of numbers");
    return matrices;
  });
}

Tensor KernelFile::read() const {
  const Tensors matrices = read_all();
  return naming_file(path, [&] { return choose(matrices, number); });
}

Tensor normalise_kernel(const Tensor& taps) {
  SRGRAD_REQUIRE(taps.size(0) <= max_kernel_size && taps.size(1) <= max_kernel_size,
                 "expected a kernel of at most {} pixels a side, got {}", max_kernel_size,
                 to_string(taps.shape()));
  double total = 0;
  double magnitude = 0;
  for (const double tap : taps.to_vector<double>()) {
    total += tap;
    magnitude += std::abs(tap);
  }
  SRGRAD_REQUIRE(std::isfinite(magnitude), "the kernel has a value that is not finite");
  SRGRAD_REQUIRE(std::abs(total) > 1e-5 * magnitude, "the kernel sums to zero, so it is not a blur");
  return (taps / total).to(DType::float32).contiguous();
}

Tensor crop_kernel(const Tensor& kernel, Index size) {
  const Tensor result = Tensor::zeros({size, size});
  Tensor source = kernel;
  Tensor target = result;
  for (const int axis : {0, 1}) {
    const Index kept = std::min(size, kernel.size(axis));
    const auto middle = [&](const Tensor& x) {
      const Index first = x.size(axis) / 2 - kept / 2;
      return x.slice(axis, first, first + kept);
    };
    source = middle(source);
    target = middle(target);
  }
  target.copy_from(source);
  return normalise_kernel(result);
}

Tensor decode_kernel(std::string_view bytes) { return normalise_kernel(choose(decode_matrices(bytes), {})); }

std::string kernel_as_text(const Tensor& kernel, char separator) {
  std::string text;
  Index written = 0;
  for (const float tap : kernel.to_vector<float>()) {
    text += fmt::format("{}{}", tap, ++written % kernel.size(1) == 0 ? '\n' : separator);
  }
  return text;
}

void write_kernel(const Path& path, const Tensor& kernel) {
  std::string extension = path.extension().string();
  for (char& c : extension) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  if (extension == ".npy") return write_npy(path, kernel);
  if (extension == ".mat") return write_matlab(path, "kernel", kernel);
  if (extension == ".txt" || extension == ".csv") {
    return write_file(path, kernel_as_text(kernel, extension == ".csv" ? ',' : ' '));
  }
  SRGRAD_REQUIRE(extension == ".png" || extension == ".tif" || extension == ".tiff",
                 "{}: expected a name that ends in .npy, .mat, .txt, .csv, .png or .tif", path.string());
  const Tensor scaled = kernel / max(kernel);
  SRGRAD_REQUIRE(max(-scaled).item() < 1e-5, "{}: an image cannot hold the kernel's negative taps",
                 path.string());
  write_image(path, {.color = scaled.unsqueeze(0).unsqueeze(0), .bits = 16});
}

}  // namespace srgrad::sr
