#include "tests/sr/fixtures.h"

#include "sr/degrade/resize.h"
#include "tensor/ops.h"

namespace srgrad::test {

Tensor synthetic_photo(Index height, Index width, std::uint64_t seed) {
  Random random(seed);
  const Tensor shapes =
      sr::bicubic_upscale(random.uniform({1, 3, height / 4 + 1, width / 4 + 1}, 20, 235), 4);
  return (shapes.slice(2, 0, height).slice(3, 0, width) + random.normal({1, 3, height, width}))
      .to(DType::uint8);
}

sr::ImagePool two_photos() {
  return {{synthetic_photo(30, 41, 1), synthetic_photo(26, 25, 2)}, Device::cpu()};
}

sr::Observation random_observation(Index scale, DType dtype, Device device) {
  Random random(scale);
  return {random.uniform({2, 3, 5, 6}, 0, 1, dtype, device), scale,
          random.uniform({2, 1, 3, 4}, 0, 1.0 / 6, dtype, device),
          random.uniform({2, 1, 1, 1}, 0, 0.1, dtype, device)};
}

std::unique_ptr<sr::Trainer> small_trainer(const sr::ModelConfig& config, Device device,
                                           const sr::SettingValues& changes) {
  auto model = sr::make_model(config, Random(3));
  model->start_as_identity();
  sr::TrainSettings settings{.model = model->uses_degradation() ? "usrnet" : "msraffn",
                             .steps = 100,
                             .scale = 2,
                             .batch = 2,
                             .patch = 8};
  sr::set_values(sr::settings_of(settings), changes);
  return std::make_unique<sr::Trainer>(std::move(model), sr::ImagePool({synthetic_photo(20, 17, 1)}, device),
                                       settings);
}

std::vector<float> flatten(const nn::State& state) {
  std::vector<float> all;
  for (const auto& [name, tensor] : state) {
    const std::vector<float> values = tensor.to_vector<float>();
    all.append_range(values);
  }
  return all;
}

std::string error_of(const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

}  // namespace srgrad::test
