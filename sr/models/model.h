// What every super-resolution model has in common.
#pragma once

#include <memory>
#include <optional>

#include "nn/module.h"
#include "sr/models/config.h"
#include "sr/tiles/feature_map.h"
#include "tensor/random.h"

namespace srgrad::sr {

// What lies beyond an image's edges. It matters to the models that use the degradation.
enum class Border : std::uint8_t {
  padded,    // Unknown, as in photos: the data step adds a margin and solves for it. There are no gradients.
  periodic,  // The opposite edge, as in training and in benchmarks.
};

// A low-resolution batch and how it came about. All tensors are on the model's device.
struct Observation {
  Tensor low;  // N x 3 x h x w, in [0, 1].
  Index scale = 1;

  // Only for models that use the degradation.
  Tensor kernel;  // H x W, or N x 1 x H x W.
  Tensor noise;   // The standard deviation, in [0, 1] units: one value, or N x 1 x 1 x 1.
  Border border = Border::periodic;
};

class Model : public nn::Module {
 public:
  // N x 3 x (scale h) x (scale w), not clipped. Without gradients, a large image is computed in tiles.
  Variable forward(const Observation& observation) const;

  // The network itself. `low` takes the place of observation.low, and may be whole or tiled.
  virtual FeatureMap restore(const FeatureMap& low, const Observation& observation) const = 0;

  virtual ModelConfig config() const = 0;

  // The one scale that the model was built for, or nothing if it takes any.
  virtual std::optional<Index> fixed_scale() const { return std::nullopt; }

  // Whether it reads the kernel and the noise level.
  virtual bool uses_degradation() const { return false; }

  // Adjusts random weights so that the model starts out close to a classical method, from where it
  // learns much faster.
  virtual void start_as_identity() {}

  // The weights from which a model of another configuration best starts. Some may not fit it.
  virtual nn::State state_for(const ModelConfig& /*other*/) const { return state(); }

  // Trades time for memory in training: up to this many of the stages or blocks keep only their inputs, and
  // the backward pass computes them again. The model must outlive that pass.
  void set_recomputed_parts(Index count) { recomputed_parts_ = count; }

 protected:
  // part(inputs), which is number `index` of `count` in a row.
  using Part = std::function<FeatureMap(const FeatureMaps&)>;
  FeatureMap run_part(Index index, Index count, const Part& part, const FeatureMaps& inputs) const;

 private:
  Index recomputed_parts_ = 0;
};

// Shared by the models' forward passes: checks the image and the scale, and names `model` if they are wrong.
void require_observation(std::string_view model, const FeatureMap& low, const Observation& observation,
                         std::optional<Index> scale = {});

// A model with random float32 weights, on the CPU.
std::unique_ptr<Model> make_model(const ModelConfig& config, Random random);

}  // namespace srgrad::sr
