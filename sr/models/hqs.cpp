#include "sr/models/hqs.h"

#include "nn/observer.h"
#include "sr/models/data_step.h"
#include "sr/models/tiled_data_step.h"
#include "sr/tiles/ops.h"

namespace srgrad::sr {
namespace {

// This loop is the whole solver. The rest of the file chooses the data step that suits the image.
template <class Step>
FeatureMap alternate(const FeatureMap& low, Index scale, const HqsSchedule& schedule, Step data_step,
                     const MapPrior& prior) {
  FeatureMap x = enlarge(low, scale, Interpolation::nearest);
  for (Index stage = 0; stage < schedule.alphas.size(1); ++stage) {
    const Variable alpha = nn::observed("alpha", slice(schedule.alphas, 1, stage, stage + 1));
    const Variable beta = nn::observed("beta", slice(schedule.betas, 1, stage, stage + 1));
    x = observed("z", data_step(x, alpha));
    x = observed("x", keep(prior(x, beta)));
  }
  return x;
}

}  // namespace

FeatureMap solve_hqs(const FeatureMap& low, const Observation& observation, const HqsSchedule& schedule,
                     const MapPrior& prior) {
  SRGRAD_REQUIRE(observation.kernel.defined(), "hqs: expected a blur kernel, got none");
  SRGRAD_REQUIRE(schedule.alphas.rank() == 4 && schedule.alphas.shape() == schedule.betas.shape(),
                 "hqs: expected alphas and betas of [N, stages, 1, 1], got {} and {}",
                 to_string(schedule.alphas.shape()), to_string(schedule.betas.shape()));
  const Index scale = observation.scale;
  const Tensor kernel = observation.kernel.to(schedule.alphas.dtype());
  if (observation.border == Border::padded) {
    const UnknownBorder border(low.size(2), low.size(3), kernel, scale);
    const Margins margins = border.margins();
    const FeatureMap padded = keep(pad_with_edges(low, margins));
    const FeatureMap x =
        alternate(padded, scale, schedule, TiledDataStep(padded, kernel, scale, border), prior);
    return crop(x, Rect{margins.top, margins.left, low.size(2), low.size(3)}.zoomed(scale));
  }
  const bool is_faster_tiled = TiledDataStep::avoids_slow_transforms(low.shape(), kernel, scale);
  if (low.tiler() != nullptr || (is_faster_tiled && !GradMode::enabled()))
    return alternate(low, scale, schedule, TiledDataStep(low, kernel, scale, {}), prior);

  const DataStep step(low.whole().value(), kernel, scale);
  const auto on_map = [&](const FeatureMap& x, const Variable& alpha) {
    return FeatureMap(step(x.whole(), alpha));
  };
  return alternate(low, scale, schedule, on_map, prior);
}

Variable solve_hqs(const Observation& observation, const HqsSchedule& schedule, const Prior& prior) {
  const auto on_map = [&](const FeatureMap& z, const Variable& beta) {
    return FeatureMap(prior(z.whole(), beta));
  };
  return solve_hqs(FeatureMap(Variable(observation.low)), observation, schedule, on_map).whole();
}

}  // namespace srgrad::sr
