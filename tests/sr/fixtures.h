// Small models and images for this suite.
#pragma once

#include <string>

#include "sr/train/trainer.h"

namespace srgrad::test {

inline const sr::MsraffnConfig shrunk_msraffn{.scale = 2, .blocks = 2, .branches = 2, .width = 16};
inline const sr::UsrnetConfig shrunk_usrnet{
    .stages = 2, .hidden = 4, .widths = {8, 16, 8, 8}, .attention = sr::Attention::ca};

// 1 x 3 x H x W uint8: smooth shapes with a little grain.
Tensor synthetic_photo(Index height, Index width, std::uint64_t seed);

sr::ImagePool two_photos();  // Of 25 to 41 pixels a side.

// Two images of 5 x 6 pixels, each with its own kernel and noise level.
sr::Observation random_observation(Index scale, DType dtype = DType::float32, Device device = Device::cpu());

// Batches of two 8 x 8 patches, at scale 2, unless `changes` say otherwise.
std::unique_ptr<sr::Trainer> small_trainer(const sr::ModelConfig& config, Device device,
                                           const sr::SettingValues& changes = {});

// Every tensor's elements, in the order of their names.
std::vector<float> flatten(const nn::State& state);

// The message of the Error that `work` raises, or "no error".
std::string error_of(const std::function<void()>& work);

}  // namespace srgrad::test

#define CHECK_ERROR(expression, part)                                                  \
  do {                                                                                 \
    const std::string message = ::srgrad::test::error_of([&] { (void)(expression); }); \
    CHECK_MESSAGE(message.contains(part), message);                                    \
  } while (false)
