// The five formats: files as other programs write them (see fixtures/make.py), and what is kept of them.
#include <doctest/doctest.h>

#include <cmath>

#include "sr/image/exif.h"
#include "sr/image/image_file.h"
#include "tensor/map.h"
#include "tensor/ops.h"
#include "tensor/random.h"
#include "tests/support/compare.h"
#include "tests/support/data.h"

namespace srgrad::sr {
namespace {

using doctest::Approx;
using doctest::Contains;
using test::TempFolder;

constexpr std::array extensions{".png", ".jpg", ".bmp", ".tif", ".webp"};

Path fixture(const std::string& name) { return test::source_path("tests/sr_io/fixtures") / name; }

// In 8-bit steps.
double largest_difference(const Image& a, const Image& b) {
  REQUIRE(a.color.shape() == b.color.shape());
  REQUIRE(a.alpha.defined() == b.alpha.defined());
  const auto between = [](const Tensor& x, const Tensor& y) {
    return 255 * max(map<functor::Abs>(x - y)).item();
  };
  return std::max(between(a.color, b.color), a.alpha.defined() ? between(a.alpha, b.alpha) : 0);
}

// Without waiting for the disk, as write_file does.
void overwrite(const Path& path, std::string_view bytes) {
  const Stream stream(std::fopen(path.c_str(), "wb"));
  std::fwrite(bytes.data(), 1, bytes.size(), stream.get());
}

bool mentions(std::string_view bytes, std::string_view words) { return bytes.find(words) != bytes.npos; }

TEST_CASE("each way of storing a picture reads as the picture, or is refused by name") {
  int count = 0;
  for (const Path& path : list_images(fixture(""))) {
    const std::string name = path.stem();
    const size_t dash = name.find('-');
    if (dash == name.npos) continue;
    CAPTURE(path);
    ++count;
    if (name.starts_with("refused")) {
      CHECK_THROWS_WITH(ImageReader{path}, Contains(name.substr(dash + 1).c_str()));
      continue;
    }
    const Image expected = read_image(fixture(name.substr(0, dash) + ".png"));
    const Image image = read_image(path);
    CHECK(image.bits == expected.bits);
    CHECK(image.color_space.icc_profile.empty());  // One for inks is applied, not kept.
    CHECK(largest_difference(image, expected) <= (mentions(name, "lossy") ? 12 : 0));
    CHECK(ImageReader(path).info().row_bytes() == expected.info().row_bytes());
  }
  CHECK(count == 34);
}

TEST_CASE("a truncated image is an error, never a partly grey picture") {
  const TempFolder folder;
  std::vector<Path> whole = list_images(fixture(""));
  std::erase_if(whole, [](const Path& path) { return path.stem().string().starts_with("refused"); });
  std::erase(whole, fixture("grey-pyramid.tif"));  // Its last bytes are of a copy that is never read.
  for (const char* extension : extensions) {
    write_image(whole.emplace_back(folder / "ours").concat(extension), read_image(fixture("camera.png")));
  }
  for (const Path& path : whole) {
    const std::string bytes = read_file(path);
    for (size_t missing = 1; missing <= bytes.size(); missing += 1 + missing / 2) {
      CAPTURE(path);
      CAPTURE(missing);
      overwrite(folder / "cut", bytes.substr(0, bytes.size() - missing));
      CHECK_THROWS_AS(read_image(folder / "cut"), Error);
    }
  }
}

TEST_CASE("a JPEG whose decoder loses its way is an error") {
  const TempFolder folder;
  std::string bytes = read_file(fixture("rgb-lossy-padded.jpg"));
  overwrite(folder / "x.jpg", bytes.replace(bytes.size() - 102, 100, 100, 'x'));
  CHECK_THROWS_WITH(read_image(folder / "x.jpg"), Contains("Corrupt JPEG data"));
}

TEST_CASE("each format gives back what it can hold of each kind of image, written in strips") {
  const TempFolder folder;
  Random random(0);
  for (const std::string extension : {".png", ".tif", ".bmp", ".webp"}) {
    for (const int bits : {8, 16}) {
      for (const Index channels : {1, 2, 3, 4}) {
        CAPTURE(extension);
        CAPTURE(channels);
        const Index height = channels == 3 && bits == 8 ? 400 : 5;  // Past the strips that the codecs use.
        const auto samples = [&](Index count) {
          const double top = (1 << bits) - 1;
          return map<functor::Round>(random.uniform({1, count, height, 231}, 0, top)) / top;
        };
        Image image{samples(channels < 3 ? 1 : 3), channels % 2 == 0 ? samples(1) : Tensor(), bits};
        ImageWriter writer(folder / ("x" + extension), image.info());
        for (const auto [top, bottom] : {std::array<Index, 2>{0, 1}, {1, height}}) {
          writer.append({image.color.slice(2, top, bottom),
                         channels % 2 == 0 ? image.alpha.slice(2, top, bottom) : Tensor()});
        }
        writer.finish();

        const Image back = read_image(folder / ("x" + extension));
        if (extension == ".webp" || (extension == ".bmp" && channels == 2)) image.color = image.rgb();
        CHECK(back.bits == (extension == ".png" || extension == ".tif" ? bits : 8));
        CHECK(largest_difference(back, image) <= (back.bits == bits ? 0 : 0.5));
      }
    }
  }
}

TEST_CASE("a writer that is left unfinished, or given the wrong rows, leaves nothing") {
  const TempFolder folder;
  const Image row{Tensor::zeros({1, 3, 1, 4})};
  for (const char* extension : extensions) {
    ImageWriter writer((folder / "x").concat(extension), {.height = 2, .width = 4});
    writer.append(row);
    CHECK_THROWS_WITH(writer.append({Tensor::zeros({1, 3, 2, 4})}), Contains("at most 1 more rows"));
    CHECK_THROWS_WITH(writer.finish(), Contains("expected 2 rows, got 1"));
  }
  CHECK(is_empty(folder.path()));
}

TEST_CASE("a camera's fields and profile pass between all formats, upright and without the location") {
  const TempFolder folder;
  const Image upright = read_image(fixture("rgb.png"));
  for (const std::string from : {".png", ".jpg", ".tif", ".webp"}) {
    const Image image = read_image(fixture("camera" + from));
    CHECK(largest_difference(image, upright) <= 12);
    REQUIRE_FALSE(image.color_space.icc_profile.empty());
    const Image larger = image.with_pixels(Tensor::zeros({1, 3, 45, 52}));
    CHECK(larger.metadata.scale == Approx(2.5).epsilon(0.01));
    for (const std::string to : extensions) {
      CAPTURE(from);
      CAPTURE(to);
      const Path path = folder / ("x" + to);
      ImageWriter writer(path, image.info().scaled(2.5, 45, 52));
      writer.append(larger);
      writer.finish();
      CHECK_FALSE(mentions(read_file(path), "Atlantis"));

      const ImageInfo back = ImageReader(path).info();
      CHECK(back.width == 52);
      CHECK(back.color_space.icc_profile == image.color_space.icc_profile);
      const auto per_inch = back.metadata.resolution.value_or(Resolution{1, 1}).rounded(0.0254, 10'000);
      CHECK(per_inch == std::array<Index, 2>{750, 375});
      if (to == ".bmp") continue;  // It has no place for the rest.
      const std::string& exif = back.metadata.exif;
      for (const char* words : {"Pinhole", "CC0", "2020:01:02 03:04:05"}) CHECK(mentions(exif, words));
      CHECK_FALSE(subdirectories(exif).contains(0x8825));  // GPS
      using namespace std::string_view_literals;  // The field for the width: its tag, type, count and value.
      CHECK(mentions(
          exif, exif.starts_with("MM") ? "\xa0\2\0\4\0\0\0\1\0\0\0\x34"sv : "\2\xa0\4\0\1\0\0\0\x34\0"sv));

      write_image(path, larger, {.keep_location = true});
      CHECK(mentions(ImageReader(path).info().metadata.exif, "Atlantis, by GPS"));
      CHECK_FALSE(mentions(read_file(path), "thumbnail"));
    }
  }
}

TEST_CASE("a stretched picture has a resolution for each direction") {
  const TempFolder folder;
  const Image image = read_image(fixture("camera.jpg"));
  write_image(folder / "x.jpg",
              image.with_pixels(Tensor::zeros({1, 3, 4 * image.height(), 2 * image.width()})));
  const Metadata metadata = ImageReader(folder / "x.jpg").info().metadata;
  for (const std::optional<Resolution>& resolution :
       {metadata.resolution, Exif(metadata.exif).resolution()}) {
    CHECK(resolution.value_or(Resolution{}).x == 600);
    CHECK(resolution.value_or(Resolution{}).y == 600);
  }
}

TEST_CASE("quality is 95 for JPEG and lossless for WebP, unless it is given") {
  const TempFolder folder;
  const Image image{Random(0).uniform({1, 3, 16, 16}, 0, 1)};
  const auto written = [&](const char* name, std::optional<int> quality) {
    write_image(folder / name, image, {.quality = quality});
    return read_file(folder / name);
  };
  const std::string jpeg = written("x.jpg", {});
  CHECK(jpeg == written("x.jpg", 95));
  CHECK(jpeg.at(jpeg.find("\xff\xc0") + 11) == 0x11);  // Luma has the resolution of chroma.
  CHECK(written("x.jpg", 50).size() < jpeg.size());
  CHECK(mentions(written("x.webp", {}), "VP8L"));
  CHECK(mentions(written("x.webp", 80), "VP8 "));
}

TEST_CASE("a header that is over the limits is refused before anything is decoded") {
  const TempFolder folder;
  const auto expect_refusal = [&](const std::string& name, size_t offset, std::string_view sizes) {
    overwrite(folder / name, read_file(fixture(name)).replace(offset, sizes.size(), sizes));
    CHECK_THROWS_WITH(ImageReader(folder / name), Contains("60000 x 60000 pixels is over the limit"));
  };
  using namespace std::string_view_literals;
  expect_refusal("cmyk-lossy.jpg", read_file(fixture("cmyk-lossy.jpg")).find("\xff\xc0") + 5,
                 "\xea\x60\xea\x60");
  expect_refusal("palette-runs-8.bmp", 18, "\x60\xea\0\0\x60\xea"sv);
  expect_refusal("grey-inverted.tif", 18, "\x60\xea\0\0\1\1\4\0\1\0\0\0\x60\xea"sv);
  expect_refusal("grey.png", 16, "\0\0\xea\x60\0\0\xea\x60\x08\0\0\0\0\xa5\xb9\x2a\x9e"sv);
  CHECK_THROWS_WITH(memory_to_write("y.jpg", {.height = 9, .width = 70'000}, {}),
                    Contains("at most 65500 pixels a side"));
  CHECK_THROWS_WITH(memory_to_write("y.webp", {.height = 9, .width = 16'384}, {}), Contains("at most 16383"));
  CHECK_THROWS_WITH(memory_to_write("y.gif", {.height = 9, .width = 9}, {}), Contains("ends in .png"));
}

TEST_CASE("BMPs as Set5 is distributed equal its PNGs" * doctest::skip(!test::has_data())) {
  for (const Path& path : list_images(test::data_path("formats/bmp"))) {
    const std::string name = path.stem().string();
    const Path png = test::data_path("test/Set5/HR") / (name.substr(0, name.find('_')) + ".png");
    CHECK(largest_difference(read_image(path), read_image(png)) == 0);
  }
}

}  // namespace
}  // namespace srgrad::sr
