// The multi-scale recursive attention feature fusion network. It works at low resolution throughout, and
// adds the detail that it finds to a bicubic enlargement.
#pragma once

#include "sr/models/model.h"
#include "sr/tiles/ops.h"

namespace srgrad::sr {

// Multi-scale feature extraction, then attention feature fusion. Each branch sees the block's input and
// the branch before it, so it reaches one pixel further.
class FusionBlock : public nn::Module {
 public:
  FusionBlock(const MsraffnConfig& config, Random& random);
  FeatureMap operator()(const FeatureMap& x) const;

 private:
  std::vector<Conv2d*> branches_;
  std::vector<Conv2d*> mixes_;
  Conv2d* fuse_ = nullptr;
  ChannelAttention* attention_ = nullptr;
  Conv2d* out_ = nullptr;
};

class Msraffn : public Model {
 public:
  Msraffn(const MsraffnConfig& config, Random& random);

  FeatureMap restore(const FeatureMap& low, const Observation& observation) const override;
  ModelConfig config() const override { return config_; }
  std::optional<Index> fixed_scale() const override { return config_.scale; }
  void start_as_identity() override;

  // For more shared blocks, these compute the same as this network. Depth costs time, so a network learns
  // sooner with few blocks, and can be given the rest near the end of its training.
  nn::State state_for(const ModelConfig& other) const override;

 private:
  MsraffnConfig config_;
  Conv2d& first_;
  Conv2d& second_;
  std::vector<FusionBlock*> blocks_;
  std::vector<Conv2d*> merges_;
  Conv2d& refine_;
  Conv2d& upsample_;
  Conv2d& tail_;
};

}  // namespace srgrad::sr
