#include "sr/weights/weights.h"

#include <doctest/doctest.h>

#include <cmath>

#include "tensor/io/tensor_file.h"
#include "tests/sr/fixtures.h"
#include "tests/support/data.h"

namespace srgrad::test {

using namespace sr;

TEST_CASE("a weights file alone determines its model") {
  const TempFolder folder;
  const std::string file = (folder / "weights").string();
  const std::vector<ModelConfig> configs = {
      shrunk_msraffn, MsraffnConfig{.scale = 3, .blocks = 11, .branches = 1, .width = 4, .shared = false},
      shrunk_usrnet,
      UsrnetConfig{.stages = 3, .hidden = 5, .widths = {3, 4, 5, 6}, .attention = Attention::se}};
  for (const ModelConfig& config : configs) {
    const auto model = make_model(config, Random(7));
    save_model(file, *model, R"({"steps":3})");
    const LoadedModel loaded = read_model(file);
    CHECK(loaded.model->config() == config);
    CHECK((flatten(loaded.model->state()) == flatten(model->state())));
    CHECK(loaded.training == R"({"steps":3})");
  }
}

TEST_CASE("others' files are recognised by their tensors") {
  const TempFolder folder;
  const std::string file = (folder / "weights").string();
  TensorFile wrapped;
  for (const auto& [name, tensor] : make_model(shrunk_msraffn, Random(1))->state()) {
    wrapped.tensors["params.module." + name] = tensor;
  }
  write_safetensors(file, wrapped);
  CHECK(read_model(file).model->config() == ModelConfig(shrunk_msraffn));

  write_safetensors(file, {make_model(shrunk_usrnet, Random(1))->state()});
  CHECK_ERROR(read_model(file), "name it as se:FILE or ca:FILE");
  CHECK(read_model("ca:" + file).model->config() == ModelConfig(shrunk_usrnet));
  CHECK(std::get<UsrnetConfig>(read_model("se:" + file).model->config()).attention == Attention::se);

  write_safetensors(file, {{{"conv1.weight", Tensor::zeros({2})}}});
  CHECK_ERROR(read_model(file), "expected the weights of USRNet or MSRAFFN");
}

TEST_CASE("the authors' release is usrnet-tiny" * doctest::skip(!has_data())) {
  CHECK(read_model(data_path("weights/usrnet_tiny.pth").string()).model->config() ==
        preset("usrnet-tiny", 4));
}

TEST_CASE("a weights file that does not fit is refused, with the cause") {
  const TempFolder folder;
  const std::string file = (folder / "weights").string();
  const auto read_after = [&](const std::function<void(TensorFile&)>& damage) {
    save_model(file, *make_model(shrunk_usrnet, Random(1)));
    TensorFile contents = read_tensor_file(file);
    damage(contents);
    write_safetensors(file, contents);
    return error_of([&] { read_model(file); });
  };
  const auto names = [](const std::string& message, const char* part) {
    CHECK_MESSAGE(message.contains(part), message);
  };
  names(read_after([](TensorFile& f) { f.tensors.erase("p.m_tail.weight"); }), "p.m_tail.weight");
  names(read_after([](TensorFile& f) { f.tensors.erase("p.m_head.weight"); }), "p.m_head.weight");
  names(read_after([](TensorFile& f) { f.tensors["p.extra"] = Tensor::zeros({1}); }), "p.extra");
  names(read_after([](TensorFile& f) { f.tensors["h.mlp.0.bias"].fill(NAN); }),
        "h.mlp.0.bias has a value that is not finite");
  names(read_after([](TensorFile& f) { f.metadata["srgrad_format"] = "2"; }), "needs a newer srgrad");
  names(read_after([](TensorFile& f) { f.metadata["config"] = "{"; }), "no readable configuration");
  names(read_after([](TensorFile& f) { f.metadata["config"] = R"({"attention":"ca"})"; }),
        "its metadata says");
}

TEST_CASE("a preset's name means the shipped weights") {
  const TempFolder shipped;
  const auto load = [&](const std::string& name, std::optional<Index> scale) {
    return load_model(name, scale, shipped.path(), Device::cpu());
  };
  save_model(shipped / "msraffn-small-x2.safetensors", *make_model(shrunk_msraffn, Random(0)));
  save_model(shipped / "usrnet-tiny.safetensors", *make_model(shrunk_usrnet, Random(0)));
  CHECK(load("msraffn-small", {}).model->fixed_scale() == 2);
  CHECK(load("usrnet-tiny", 3).model->uses_degradation());
  CHECK(load("bicubic", 3).model->parameter_count() == 0);
  CHECK_ERROR(load("msraffn-small", 3),
              "at x3; there are bicubic, msraffn-small (x2), usrnet-tiny (x1, x2, x3, x4)");
  CHECK_ERROR(load("usrnet", {}), "no weights are shipped for usrnet;");
  CHECK_ERROR(load("msrafn", 2), "the presets are");
  CHECK_ERROR(load((shipped / "msraffn-small-x2.safetensors").string(), 4), "are for x2, not x4");
}

}  // namespace srgrad::test
