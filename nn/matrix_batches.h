// The large weights, which Muon and SOAP treat as matrices, gathered so that one kernel serves many.
#pragma once

#include "nn/flat_parameters.h"

namespace srgrad::nn {

// A layer's weight with at least 16 inputs and 16 outputs.
bool is_matrix(const Parameter& parameter);

// In this order, matrices of one shape lie evenly spaced in a flat buffer, and a view of it is their batch.
Parameters sorted_by_shape(Parameters parameters);

// Views of a buffer that is laid out like flat.values(), each B x outputs x inputs x taps.
Tensors matrix_batches(const FlatParameters& flat, const Tensor& buffer);

// The Frobenius norm of each matrix of B x M x N, as B x 1 x 1.
Tensor matrix_norms(const Tensor& matrices);

Tensor scaled_identity(Index size, double value, const Tensor& like);

}  // namespace srgrad::nn
