// DRCN (Kim, Lee and Lee, 2016): one layer applied sixteen times. Every recursion makes a prediction, and the
// result is their weighted mean. This is the paper's wiring; the authors' code differs (see docs/rivals.md).
#pragma once

#include "sr/models/rivals/network.h"

namespace srgrad::sr::rivals {

struct Drcn : LumaNetwork {
  using LumaNetwork::LumaNetwork;

  Layers embed = {conv("embed.0", 1, width, 3, rectified), conv("embed.1", width, width, 3, rectified)};
  Layer infer = conv("infer", width, width, 3, rectified);
  Layer reconstruct = conv("reconstruct", width, width, 3, rectified);
  Layer output = conv("output", width, 1, 3);
  const Variable& votes = add_parameter("votes", Tensor::full({depth}, 1));

  FeatureMap run_luma(const FeatureMap& luma, Index factor) const override {
    const Variable shares = votes / sum(votes);
    FeatureMap y = bicubic(luma, factor);  // The shares sum to 1, so the skip connection is added once.
    FeatureMap state = through(embed, y);
    for (Index d = 0; d < depth; ++d) {
      state = infer(state);
      y = pointwise(
          {y, output(reconstruct(state))}, 1,
          [share = slice(shares, 0, d, d + 1)](const Variables& in) { return in[0] + share * in[1]; });
    }
    return y;
  }

  void start_as_identity() override {
    infer.pass_through(width);  // As in the paper: repeating a random layer would explode or vanish.
    output.quieten();
  }
};

}  // namespace srgrad::sr::rivals
