#include "sr/models/msraffn.h"

#include "nn/init.h"

namespace srgrad::sr {
namespace {

constexpr nn::ConvOptions activated{.activation = nn::Activation::prelu};

nn::ConvOptions enlarging(Index scale) {
  return {.stride = scale, .padding = 2, .transposed = true, .activation = nn::Activation::prelu};
}

}  // namespace

FusionBlock::FusionBlock(const MsraffnConfig& config, Random& random) {
  const Index width = config.width;
  const Index branches = config.branches;
  if (config.fusion) {
    fuse_ = &add<Conv2d>("fuse", branches * width, width, 1, random);
    attention_ = &add<ChannelAttention>("attention", width, nn::Attention::se, random);
  }
  out_ = &add<Conv2d>("out", config.fusion ? width : branches * width, width, 3, random, activated);
  for (Index i = 0; i < branches; ++i) {
    branches_.push_back(&add<Conv2d>(fmt::format("branches.{}", i), width, width, 3, random, activated));
  }
  for (Index i = 0; i + 1 < branches; ++i) {
    mixes_.push_back(&add<Conv2d>(fmt::format("mixes.{}", i), 2 * width, width, 1, random));
  }
}

FeatureMap FusionBlock::operator()(const FeatureMap& x) const {
  FeatureMaps scales = {observed("branch", (*branches_[0])(x))};
  for (size_t i = 1; i < branches_.size(); ++i) {
    const Conv2d& mix = *mixes_[i - 1];
    const Conv2d& branch = *branches_[i];
    scales.push_back(observed("branch", branch(mix({x, scales.back()}))));
  }
  if (fuse_ == nullptr) return (*out_)(scales, /*residual=*/x);
  return (*out_)((*attention_)(keep((*fuse_)(scales))), /*residual=*/x);
}

Msraffn::Msraffn(const MsraffnConfig& config, Random& random)
    : config_(config),
      first_(add<Conv2d>("head.0", 3, config.width, 3, random, activated)),
      second_(add<Conv2d>("head.1", config.width, config.width, 3, random, activated)),
      refine_(add<Conv2d>("refine", config.width, config.width, 3, random, activated)),
      upsample_(add<Conv2d>("upsample", config.width, config.width, config.scale + 4, random,
                            enlarging(config.scale))),
      tail_(add<Conv2d>("tail", config.width, 3, 3, random)) {
  for (Index i = 0; i < (config.shared ? 1 : config.blocks); ++i) {
    blocks_.push_back(&add<FusionBlock>(fmt::format("blocks.{}", i), config, random));
  }
  for (Index i = 0; i < config.blocks; ++i) {
    merges_.push_back(&add<Conv2d>(fmt::format("merges.{}", i), 2 * config.width, config.width, 1, random));
  }
  config_.shared = blocks_.size() == 1;  // So that equal models have equal configurations.
}

FeatureMap Msraffn::restore(const FeatureMap& low, const Observation& observation) const {
  require_observation("msraffn", low, observation, config_.scale);
  const FeatureMap shallow = keep(second_(first_(low)));
  FeatureMap x = shallow;
  for (Index i = 0; i < config_.blocks; ++i) {
    const FusionBlock& block = *blocks_[i % blocks_.size()];
    const Conv2d& merge = *merges_[i];
    const auto part = [&block, &merge](const FeatureMaps& in) { return merge({block(in[0]), in[1]}); };
    if (i > 0) x = keep(x);
    x = run_part(i, config_.blocks, part, {x, shallow});
  }
  x = keep(refine_(x));
  return tail_(upsample_(x), /*residual=*/enlarge(low, config_.scale, Interpolation::bicubic));
}

// With almost no detail added, the output is the bicubic enlargement.
void Msraffn::start_as_identity() {
  nn::init::scale(tail_.weight(), 0.01);
  nn::init::scale(tail_.bias(), 0.01);
}

// The new blocks come first, and their merges pass on the shallow features alone.
nn::State Msraffn::state_for(const ModelConfig& other) const {
  const auto* deeper = std::get_if<MsraffnConfig>(&other);
  if (deeper == nullptr || !config_.shared || !deeper->shared || deeper->blocks <= config_.blocks)
    return state();
  const Index blocks = deeper->blocks;
  const Index width = config_.width;
  const Tensor shallow_alone = Tensor::zeros({width, 2 * width, 1, 1});
  nn::init::pass_through(shallow_alone.slice(1, width, 2 * width), width);
  nn::State weights = state();
  for (Index i = 0; i < blocks; ++i) {
    const Index old = i - (blocks - config_.blocks);
    weights[fmt::format("merges.{}.weight", i)] = old < 0 ? shallow_alone : merges_[old]->weight();
    weights[fmt::format("merges.{}.bias", i)] = old < 0 ? Tensor::zeros({width}) : merges_[old]->bias();
  }
  return weights;
}

}  // namespace srgrad::sr
