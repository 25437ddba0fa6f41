// Folders, pipes, and the care that the commands take of files.
#include <csignal>

#include "sr/image/image_file.h"
#include "tests/cli/workplace.h"

namespace srgrad::sr {
namespace {

using doctest::Contains;
namespace fs = std::filesystem;

// photos/ has a PNG, a JPEG with a camera's fields, and a file that is no image.
struct Album : Workplace {
  Album() {
    fs::copy(test::source_path("tests/sr_io/fixtures/camera.jpg"), path() / "photos/Trip 1.5.JPG");
    write_file(path() / "photos/notes.txt", "Not an image");
  }

  std::vector<std::string> names_in(const std::string& folder) const {
    std::vector<std::string> names;
    for (const auto& entry : fs::directory_iterator(path() / folder))
      names.push_back(entry.path().filename());
    std::ranges::sort(names);
    return names;
  }

  const std::string upscale = "upscale --model bicubic --scale 2 ";
};
using Names = std::vector<std::string>;

TEST_CASE_FIXTURE(Album, "a folder goes to a folder, in the format asked for") {
  succeed(upscale + "photos new/large");
  CHECK(names_in("new/large") == Names{"Trip 1.5.png", "cat.png"});
  CHECK(read_image(path() / "new/large/Trip 1.5.png").width() == 42);
  succeed("degrade --scale 2 photos small --format same --quality 80");
  CHECK(names_in("small") == Names{"Trip 1.5.JPG", "cat.png"});
  succeed(upscale + "photos/cat.png small --format tiff");
  CHECK(ImageReader(path() / "small/cat.tif").format() == ImageFormat::tiff);
}

TEST_CASE_FIXTURE(Album, "a bad file is reported, the rest go on, and --skip-existing carries on") {
  write_file(path() / "photos/bad.png", read_file(path() / "photos/cat.png").substr(0, 900));
  const Outcome first = run(upscale + "photos out");
  CHECK(first.status == 1);
  CHECK(first.err.c_str() == Contains("photos/bad.png: invalid PNG"));
  CHECK(first.err.c_str() == Contains("1 of 3 images failed"));
  CHECK(names_in("out") == Names{"Trip 1.5.png", "cat.png"});

  write_file(path() / "out/cat.png", "precious");
  fs::copy(path() / "photos/cat.png", path() / "photos/bad.png", fs::copy_options::overwrite_existing);
  CHECK(succeed(upscale + "photos out --skip-existing").out.c_str() == Contains("out/bad.png: 96 x 80"));
  CHECK(run(upscale + "photos out").err.c_str() == Contains("3 of 3 images failed"));
  CHECK(read_file(path() / "out/cat.png") == "precious");
}

TEST_CASE_FIXTURE(Album, "what would lose a file, or ignore an option, is refused before any work") {
  expect_failure(1, upscale + "photos photos/. --force", "is an input");
  expect_failure(1, upscale + "photos/cat.png photos --force", "is an input");
  expect_failure(1, upscale + "- photos/cat.png --force <photos/cat.png", "is an input");
  create_directory(path() / "links");
  create_hard_link(path() / "photos/cat.png", path() / "links/Trip 1.5.png");
  expect_failure(1, upscale + "photos links --force", "is an input");
  expect_failure(2, upscale + "photos out.png", "must be one too");
  expect_failure(2, upscale + "photos -", "must be one too");
  expect_failure(2, upscale + "- links </dev/null", "has no name");
  expect_failure(2, upscale + "photos out --force --skip-existing", "--force");
  expect_failure(2, upscale + "photos/cat.png out.png --quality 80", "--quality is for JPEG");
  expect_failure(2, upscale + "photos/cat.png out.png --format jpeg", "leave out --format");
  fs::copy(path() / "photos/cat.png", path() / "photos/cat.bmp");
  expect_failure(1, upscale + "photos new/out",
                 "cat.bmp and photos/cat.png would both become new/out/cat.png");
}

TEST_CASE_FIXTURE(Album, "standard output holds the image and nothing else") {
  for (const std::string format : {"png", "jpg", "bmp", "tif", "webp"}) {
    succeed(upscale + "photos/cat.png out." + format);
    CHECK(run(upscale + "- - --format " + format, "cat photos/cat.png |").out ==
          read_file(path() / ("out." + format)));
  }
  expect_failure(1, upscale + "- -", "standard input: invalid PNG", "head -c 900 photos/cat.png |");
}

TEST_CASE_FIXTURE(Album, "the location goes unless it is asked for, and the resolution follows the scale") {
  const auto result = [&](const std::string& command) {
    succeed(command + " photos/Trip* out.jpg --force");
    return ImageReader(path() / "out.jpg").info().metadata;
  };
  CHECK_FALSE(result(upscale).exif.contains("Atlantis"));
  CHECK(result(upscale + "--keep-location").exif.contains("Atlantis, by GPS"));
  CHECK(result(upscale).resolution.value_or(Resolution{}).x == 600);
  CHECK(result("degrade --scale 2").resolution.value_or(Resolution{}).x == 150);
}

TEST_CASE_FIXTURE(Album, "a full disk or a signal leaves the old file and no other") {
  for (const std::string name : {"out.png", "out.jpg", "out.bmp", "out.tif", "out.webp"}) {
    write_file(path() / name, "precious");
    expect_failure(1, upscale + "photos/cat.png --force " + name, "File too large", "ulimit -f 1 &&");
    CHECK(read_file(path() / name) == "precious");
  }

  // The signal is sent as soon as the temporary file is there.
  write_image(path() / "large.bmp", {Tensor::zeros({1, 1, 1500, 1500})});
  create_directory(path() / "out");
  const Outcome stopped =
      run("upscale large.bmp out/x.png --model bicubic --scale 4 & "
          "while [ -z \"$(ls -A out)\" ] && kill -0 $!; do :; done; kill $!; wait $!; }",
          "{");
  CHECK(stopped.status == 128 + SIGTERM);
  CHECK(names_in("out").empty());
}

TEST_CASE_FIXTURE(Album, "a private file that is replaced stays private") {
  const fs::perms only_owner = fs::perms::owner_read | fs::perms::owner_write;
  write_file(path() / "out.png", "");
  permissions(path() / "out.png", only_owner);
  succeed(upscale + "photos/cat.png out.png --force");
  CHECK(status(path() / "out.png").permissions() == only_owner);
}

// A name such as basi6a16 ends in its interlacing, colour type and depth, and an invalid file's begins with
// x.
TEST_CASE_FIXTURE(Album, "PngSuite upscales with depth and alpha kept" * doctest::skip(!test::has_data())) {
  const Path suite = absolute(test::data_path("formats/pngsuite"));
  const Outcome outcome = run(fmt::format("{} '{}' out", upscale, suite.string()));
  CHECK(outcome.status == 1);
  CHECK(outcome.err.c_str() == Contains("14 of 176 images failed"));
  REQUIRE(names_in("out").size() == 162);
  for (const std::string& name : names_in("out")) {
    CAPTURE(name);
    const ImageInfo before = ImageReader(suite / name).decode().info;
    const ImageInfo after = ImageReader(path() / "out" / name).decode().info;
    CHECK(after.bits == (name.ends_with("16.png") ? 16 : 8));
    CHECK(after.width == 2 * before.width);
    CHECK(after.channels() == before.channels());
    CHECK(after.transparent == before.transparent);
  }
}

}  // namespace
}  // namespace srgrad::sr
