#include <doctest/doctest.h>

#include <algorithm>

#include "tensor/ops.h"
#include "tensor/random.h"
#include "tests/support/compare.h"

namespace srgrad {
namespace {

using Floats = std::vector<float>;

Tensor counting() { return Tensor::from(Floats{0, 1, 2, 3, 4, 5}, {2, 3}); }

TEST_CASE("views share storage and reorder elements") {
  const Tensor x = counting();
  CHECK(x.transpose().to_vector<float>() == Floats{0, 3, 1, 4, 2, 5});
  CHECK(x.flip(1).to_vector<float>() == Floats{2, 1, 0, 5, 4, 3});
  CHECK(x.slice(1, 0, 3, 2).to_vector<float>() == Floats{0, 2, 3, 5});
  CHECK(x.select(1, 1).expand({2, 2}).to_vector<float>() == Floats{1, 4, 1, 4});
  x.select(0, 1).fill(7);
  CHECK(x.to_vector<float>() == Floats{0, 1, 2, 7, 7, 7});
}

TEST_CASE("reshape keeps the row-major order of any view") {
  Random random(1);
  for (int trial = 0; trial < 300; ++trial) {
    Tensor x = random.normal({2, 1, 6, 4});
    x = x.transpose(static_cast<int>(random.below(4)), static_cast<int>(random.below(4)));
    if (random.below(2) == 0) x = x.flip(static_cast<int>(random.below(4)));
    Shape shape(1 + random.below(5), 1);
    for (const Index factor : {2, 2, 2, 2, 3})
      shape[random.below(static_cast<Index>(shape.size()))] *= factor;
    CHECK(x.reshape(shape).to_vector<float>() == x.to_vector<float>());
  }
}

TEST_CASE("splitting the axes of a channels-last image copies nothing") {
  const Tensor x = Tensor::channels_last({2, 8, 4, 6}, DType::float32, Device::cpu());
  CHECK(x.reshape({2, 2, 4, 2, 2, 6}).shares_storage_with(x));
  CHECK((x + Tensor::zeros({8, 1, 1})).is_channels_last());
}

TEST_CASE("a write that overlaps its source reads the old values") {
  const Tensor x = counting().reshape({6});
  x.slice(0, 1, 6).copy_from(x.slice(0, 0, 5));
  CHECK(x.to_vector<float>() == Floats{0, 0, 1, 2, 3, 4});
}

TEST_CASE("a storage order must name each axis once") {
  for (const Axes& order : {Axes{0}, Axes{0, 0}, Axes{0, -1}, Axes{0, 5}}) {
    CHECK_THROWS_WITH(Tensor::empty({2, 3}, DType::float32, Device::cpu(), order),
                      "tensor: expected a storage order with each of 2 axes once, counted from 0");
  }
}

TEST_CASE("filling keeps the low bits of an int64") {
  CHECK(Tensor::full({1}, 16'777'217, DType::int64).to_vector<Index>()[0] == 16'777'217);
}

TEST_CASE("wrong shapes name the op, what it expected and what it got") {
  CHECK_THROWS_WITH(counting() + Tensor::zeros({2}),
                    "add: expected shapes that broadcast, got [2, 3] and [2]");
  CHECK_THROWS_WITH(counting().reshape({4, -1}),
                    "reshape: expected a shape with the 6 elements of [2, 3], got [4, -1]");
}

}  // namespace
}  // namespace srgrad
