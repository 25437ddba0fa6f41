#include "nn/matrix_batches.h"
#include "nn/optimizer.h"
#include "tensor/map.h"
#include "tensor/ops.h"

namespace srgrad::nn {

// With G = X X', the step X <- (a + b G + c G^2) X takes each singular value s to a s + b s^3 + c s^5.
// The coefficients, Jordan's, lift small values quickly and give up on converging to exactly 1.
Tensor orthogonalize(const Tensor& matrices) {
  SRGRAD_REQUIRE(matrices.rank() == 3, "orthogonalize: expected [B, M, N], got {}",
                 to_string(matrices.shape()));
  if (matrices.size(1) > matrices.size(2))
    return orthogonalize(matrices.transpose()).transpose();  // A smaller G.

  // The Frobenius norm bounds the singular values, so they start at 1 or below.
  Tensor x = matrices / (matrix_norms(matrices) + 1e-12);
  const Tensor a = scaled_identity(x.size(1), 3.4445, x);
  const Tensor b = scaled_identity(x.size(1), -4.7750, x);
  constexpr double c = 2.0315;
  // X is wide, so steps are chained on the small G alone: X <- P X makes G <- P G P. Rounding errors grow
  // faster there, so G is computed afresh once.
  for (const int steps : {2, 3}) {
    Tensor gram = matmul(x, x.transpose());
    Tensor product;
    for (int step = 1; step <= steps; ++step) {
      const Tensor p = matmul(gram, map<functor::MultiplyAdd>(gram, c, b)) + a;
      product = step == 1 ? p : matmul(p, product);
      if (step < steps) gram = matmul(matmul(p, gram), p);
    }
    x = matmul(product, x);
  }
  return x;
}

Muon::Muon(Parameters parameters, const MuonOptions& options)
    : Adam(sorted_by_shape(std::move(parameters)), options.adam, is_matrix),
      momentum_(checked_decay("a momentum", options.momentum)),
      weight_decay_(checked_decay("a weight decay", options.weight_decay)),
      velocity_(add_state("velocity", {flat().offset(taken_count())})) {
  for (size_t i = 0; i < taken_count(); ++i) set_rate(i, options.rate);
}

void Muon::make_direction(const Tensor& gradient, const Tensor& proceed) {
  Adam::make_direction(gradient, proceed);

  // Momentum as a running mean: orthogonalising ignores the scale.
  const Tensor own = gradient.slice(0, 0, velocity_.count());
  map_into<functor::Lerp>(velocity_, velocity_, own, proceed * (1 - momentum_));
  map_into<functor::Lerp>(own, own, velocity_, momentum_);

  for (const Tensor& batch : matrix_batches(flat(), gradient)) {
    const Tensor matrices = batch.reshape({batch.size(0), batch.size(1), -1});
    matrices.copy_from(orthogonalize(matrices));
  }
  if (weight_decay_ > 0)
    map_into<functor::MultiplyAdd>(own, flat().values().slice(0, 0, own.count()), weight_decay_, own);
}

}  // namespace srgrad::nn
