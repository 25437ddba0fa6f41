// Tensor files. The fixtures come from NumPy, PyTorch and safetensors: see fixtures/make.py.
#include <doctest/doctest.h>

#include "tensor/io/npy.h"
#include "tensor/io/stored.h"
#include "tensor/io/tensor_file.h"
#include "tensor/random.h"
#include "tests/support/compare.h"
#include "tests/support/data.h"

namespace srgrad::test {
namespace {

namespace fs = std::filesystem;
using doctest::Contains;
using namespace std::string_literals;

Path fixture(const std::string& name) { return source_path("tests/tensor/fixtures") / name; }

Tensor ramp() {
  std::vector<float> values(24);
  for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>(i);
  return Tensor::from(values, {2, 3, 4});
}

std::string npy_with(const std::string& shape, const std::string& descr = "'<f4'") {
  const std::string header = "{'descr': " + descr + ", 'fortran_order': False, 'shape': " + shape + ", }\n";
  return "\x93NUMPY\x01\x00"s + io::bytes_of<std::uint16_t>(header.size()) + header;
}

std::string safetensors_with(const std::string& header, size_t data_bytes) {
  return io::bytes_of<std::uint64_t>(header.size()) + header + std::string(data_bytes, '\0');
}

// Whether the fixture's decoder takes these bytes. Only an Error counts as a refusal.
bool accepts(const std::string& name, const std::string& bytes) try {
  if (name.ends_with(".npy")) return decode_npy(bytes).defined();
  name.ends_with(".pth") ? decode_pth(bytes) : decode_safetensors(bytes);
  return true;
} catch (const Error&) {
  return false;
}

TEST_CASE("npy: NumPy's files are read in either byte order and either storage order") {
  for (const std::string name : {"ramp.npy", "fortran_big_endian.npy", "int16.npy"}) {
    CAPTURE(name);
    CHECK(relative_error(read_npy(fixture(name)), ramp()) == 0);
  }
  CHECK(read_npy(fixture("fortran_big_endian.npy")).dtype() == DType::float64);
  CHECK(read_npy(fixture("int16.npy")).dtype() == DType::int64);
}

TEST_CASE("npy and safetensors: every type and layout survives a round trip") {
  const TempFolder folder;
  const Tensor on_device = ramp().to(device_under_test());
  TensorFile file{.metadata = {{"quote \" and\nnewline", "naïve"}}};
  for (const DType dtype : {DType::uint8, DType::int64, DType::bfloat16, DType::float32, DType::complex64}) {
    file.tensors[std::string(name_of(dtype))] = on_device.to(dtype).transpose(0, 2).flip(1);
  }
  file.tensors["float64"] = ramp().to(DType::float64).select(0, 1).select(0, 2);
  file.tensors["scalar"] = Tensor::full({}, 3);
  file.tensors["empty"] = Tensor::zeros({2, 0});

  write_safetensors(folder / "named anything", file);
  const TensorFile back = read_tensor_file(folder / "named anything");
  CHECK(back.metadata == file.metadata);
  CHECK(back.tensors.size() == file.tensors.size());
  for (const auto& [name, tensor] : file.tensors) {
    CHECK(back.tensors.at(name).dtype() == tensor.dtype());
    CHECK(relative_error(back.tensors.at(name), tensor) == 0);
    write_npy(folder / "x.npy", tensor);
    CHECK(relative_error(read_npy(folder / "x.npy"), tensor) == 0);
  }
}

TEST_CASE("safetensors and every .pth container give the same tensors") {
  for (const std::string name : {"tensors.safetensors", "zip.pth", "legacy.pth", "protocol4.pth"}) {
    CAPTURE(name);
    const auto tensors = read_tensor_file(fixture(name)).tensors;
    CHECK(tensors.size() == 6);
    CHECK(relative_error(tensors.at("ramp"), ramp()) == 0);
    CHECK(relative_error(tensors.at("view"), ramp().permute({2, 0, 1}).slice(0, 1, 4, 2).slice(2, 1, 3)) ==
          0);
    CHECK(tensors.at("half").to_vector<float>() == std::vector<float>{1.5, -65504, 0x1p-24, 0});
    CHECK(tensors.at("brain").to_vector<float>() == std::vector<float>{1.5, -2});
    CHECK(tensors.at("count").item() == -7);
    CHECK(tensors.at("empty").shape() == Shape{0, 3});
  }
  CHECK(read_tensor_file(fixture("tensors.safetensors")).metadata.at("note") == "naïve");
}

TEST_CASE("pth: nested dictionaries are flattened") {
  const auto tensors = read_tensor_file(fixture("nested.pth")).tensors;
  CHECK(tensors.size() == 1);
  CHECK(relative_error(tensors.at("params.w"), ramp()) == 0);
}

TEST_CASE("pth: other Python objects are refused by name") {
  CHECK_THROWS_WITH(read_tensor_file(fixture("object.pth")), Contains("argparse.Namespace"));
}

TEST_CASE("pth: a dictionary that holds itself is an error") {
  const std::string preamble = "\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19.N.N.";
  CHECK_THROWS_WITH(decode_pth(preamble + "}q\x01K\x07h\x01s.]."), Contains("over the limit"));
}

TEST_CASE("pth: a small file cannot ask for a gigabyte by repeating one element") {
  using namespace std::string_literals;
  const auto with_size = [](std::int32_t size) {
    const std::string storage =
        "(U\x07storagectorch\nByteStorage\nU\x01kU\x03"
        "cpuK\x01tQ";
    return "\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19.N.N."
           "}U\x01wctorch._utils\n_rebuild_tensor_v2\n(" +
           storage + "K\0J"s + io::bytes_of(size) + "\x85K\0\x85tRs.]U\x01ka."s +
           io::bytes_of<std::int64_t>(1) + "x";
  };
  CHECK(decode_pth(with_size(5)).tensors.at("w").to_vector<float>() == std::vector<float>(5, 'x'));
  CHECK_THROWS_WITH(decode_pth(with_size(1 << 30)), Contains("64 times the file's size"));
}

TEST_CASE("pth: a zip member that fails its checksum is an error") {
  std::string bytes = read_file(fixture("zip.pth"));
  bytes.at(bytes.find(io::bytes_of(22.0F) + io::bytes_of(23.0F))) ^= 1;
  CHECK_THROWS_WITH(decode_pth(bytes), Contains("damaged"));
}

TEST_CASE("pth: released weights are read" * doctest::skip(!has_data())) {
  Index parameters = 0;
  for (const auto& [name, tensor] : read_tensor_file(data_path("weights/usrnet_tiny.pth")).tensors) {
    parameters += tensor.count();
  }
  CHECK(parameters == 590'332);
}

TEST_CASE("every truncation is an error, and no damage does worse than raise one") {
  Random random(0);
  for (const std::string name : {"ramp.npy", "tensors.safetensors", "zip.pth", "legacy.pth"}) {
    CAPTURE(name);
    const std::string bytes = read_file(fixture(name));
    REQUIRE(accepts(name, bytes));
    size_t accepted = 0;
    for (size_t size = 0; size < bytes.size(); ++size)
      accepted += accepts(name, bytes.substr(0, size)) ? 1 : 0;
    CHECK(accepted == 0);
    for (int trial = 0; trial < 500; ++trial) {
      std::string damaged = bytes;
      damaged[random.below(std::ssize(bytes))] = static_cast<char>(random.bits());
      CHECK_NOTHROW(accepts(name, damaged));
    }
  }
}

TEST_CASE("headers that are wrong or over the limits are refused") {
  CHECK_THROWS_WITH(decode_npy(npy_with("(100000, 100000)")), Contains("over the limit"));
  CHECK_THROWS_WITH(decode_npy(npy_with("(4294967296, 4294967296, 0)")), Contains("over the limit"));
  CHECK_THROWS_WITH(decode_npy(npy_with("(-1,)")), Contains("not negative"));
  CHECK_THROWS_WITH(decode_npy(npy_with("(1,)", "'|O'")), Contains("unsupported element type 'O'"));
  CHECK_THROWS_WITH(decode_npy(npy_with("(1,)", "[('a', '<f4')]")), Contains("expected an array of numbers"));

  const auto entry = [](const std::string& shape, const std::string& offsets) {
    return R"({"x": {"dtype": "F32", "shape": )" + shape + R"(, "data_offsets": )" + offsets + "}}";
  };
  CHECK(decode_safetensors(safetensors_with(entry("[2]", "[0, 8]"), 8)).tensors.size() == 1);
  CHECK_THROWS_WITH(decode_safetensors(safetensors_with(entry("[2]", "[4, 12]"), 12)), Contains("offset 0"));
  CHECK_THROWS_WITH(decode_safetensors(safetensors_with(entry("[2]", "[0, 8]"), 9)), Contains("no tensor"));
  CHECK_THROWS_WITH(decode_safetensors(safetensors_with(entry("[3]", "[0, 8]"), 8)),
                    Contains("needs 12 bytes"));
  CHECK_THROWS_WITH(decode_safetensors(safetensors_with(entry("[2.5]", "[0, 8]"), 8)),
                    Contains("whole number"));
  CHECK_THROWS_WITH(decode_safetensors(safetensors_with(entry("[9999999999]", "[0, 8]"), 8)),
                    Contains("limit"));
}

TEST_CASE("errors name the file") {
  const TempFolder folder;
  CHECK_THROWS_WITH(read_file(folder / "absent"), Contains("absent: No such file"));
  CHECK_THROWS_WITH(read_file(folder.path()), Contains("Is a directory"));
  write_file(folder / "page.pth", "<!DOCTYPE html>");
  CHECK_THROWS_WITH(read_tensor_file(folder / "page.pth"),
                    Contains("page.pth: not a safetensors or .pth file"));
  fs::resize_file(folder / "page.pth", max_file_bytes + 1);  // Sparse: it takes no room.
  CHECK_THROWS_WITH(read_file(folder / "page.pth"), Contains("limit of 4 GiB"));
}

TEST_CASE("write_file replaces a file through a link, and leaves nothing else behind") {
  const TempFolder folder;
  write_file(folder / "file", "first");
  fs::create_symlink("file", folder / "link");
  write_file(folder / "link", "second");
  CHECK(read_file(folder / "file") == "second");
  CHECK_THROWS_WITH(write_file(folder / "absent/file", "x"), Contains("No such file"));
  CHECK_THROWS_WITH(write_file(folder.path(), "x"), Contains("not a regular file"));
  CHECK(std::distance(fs::directory_iterator(folder.path()), {}) == 2);

  fs::remove(folder / "file");
  write_file(folder / "link", "third");
  CHECK(read_file(folder / "file") == "third");
  fs::create_symlink("ring", folder / "ring");
  CHECK_THROWS_WITH(write_file(folder / "ring", "x"), Contains("cannot write"));
}

}  // namespace
}  // namespace srgrad::test
