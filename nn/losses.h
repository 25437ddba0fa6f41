// Losses. Each is a mean, over two tensors of one shape.
#pragma once

#include "autograd/variable.h"

namespace srgrad::nn {

Variable l1_loss(const Variable& output, const Variable& target);
Variable l2_loss(const Variable& output, const Variable& target);  // The mean squared error.

// The mean of sqrt(error^2 + epsilon^2): L1 with its corner rounded.
Variable charbonnier_loss(const Variable& output, const Variable& target, double epsilon = 1e-3);

// The geometric mean of N x C x H x W images' L1 errors, each plus `floor`. As in a mean of PSNRs, a hard
// image then counts no more than an easy one.
Variable geometric_loss(const Variable& output, const Variable& target, double floor = 3e-3);

// The same for their root mean square errors, with floor^2 added under the root. With no floor,
// -20 log10 of it is the mean of their PSNRs.
Variable psnr_loss(const Variable& output, const Variable& target, double floor = 6e-3);

// What a 5 x 5 mean removes from N x C x H x W images.
Variable high_pass(const Variable& images);

// L1 that counts a pixel up to 1 + `extra` times where the target has detail: fully where its high-pass
// reaches 16 levels of 255. Each image's weights average 1, so the loss keeps L1's size.
Variable high_frequency_loss(const Variable& output, const Variable& target, double extra);

// The relativistic average loss (Jolicoeur-Martineau, 2019) of a discriminator's scores. It is low when each
// of `higher` lies above the mean of `lower`, and each of `lower` below the mean of `higher`.
Variable relativistic_loss(const Variable& higher, const Variable& lower);

}  // namespace srgrad::nn
