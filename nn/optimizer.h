// Optimisers. All that changes lives in tensors on the parameters' device and is updated in place, so
// step() may be part of Device::record.
#pragma once

#include "nn/flat_parameters.h"

namespace srgrad::nn {

// Making one moves the parameters into a flat buffer, so a module has one optimiser at a time.
class Optimizer {
 public:
  virtual ~Optimizer() = default;
  Optimizer(const Optimizer&) = delete;
  Optimizer& operator=(const Optimizer&) = delete;

  // Uses up the parameters' gradients, so there is nothing to zero. If their norm is not finite, the
  // parameters and the state stay as they are.
  void step();

  // The two halves of step(), for callers that read the flat gradient or average it between devices.
  // update() overwrites it.
  const Tensor& gather_gradients();
  void update();
  const Tensor& gradient() const { return gradient_; }  // What gather_gradients() fills.

  // The schedule's factor on every rate, at first 1. Set it outside the recorded work.
  void set_rate_factor(double factor) const { rate_factor_.fill(factor); }

  // Tensors of rank 0.
  const Tensor& gradient_norm() const { return gradient_norm_; }  // The last step's, before clipping.
  const Tensor& step_count() const { return step_count_; }        // Skipped steps do not count.

  const FlatParameters& flat() const { return flat_; }
  const State& state() const { return state_; }  // Restore it with load_state.

 protected:
  // A `clip_norm` of 0 turns clipping off.
  Optimizer(Parameters parameters, double rate, double clip_norm);

  // Turns the clipped gradient, in place, into the direction to descend along. `proceed` is 1 or, for a
  // skipped step, 0: the gradient is then zero, the state must not change and the result must be finite.
  virtual void make_direction(const Tensor& gradient, const Tensor& proceed) = 0;

  static double checked_decay(std::string_view what, double decay);
  Tensor add_state(const std::string& name, const Shape& shape);  // Zeros.
  void set_rate(size_t parameter, double rate);                   // Before its multiplier.

 private:
  FlatParameters flat_;
  double clip_norm_;
  State state_;
  Tensor gradient_;
  Tensor rates_;  // Negated, for each element.
  Tensor rate_factor_;
  Tensor gradient_norm_;
  Tensor step_count_;
};

struct SgdOptions {
  double rate = 0.01;
  double momentum = 0;
  double clip_norm = 0;
};

class Sgd : public Optimizer {
 public:
  explicit Sgd(Parameters parameters, const SgdOptions& options = {});

 private:
  void make_direction(const Tensor& gradient, const Tensor& proceed) override;

  double momentum_;
  Tensor velocity_;
};

struct AdamOptions {
  double rate = 1e-3;
  double beta1 = 0.9;
  double beta2 = 0.99;
  double epsilon = 1e-8;
  double clip_norm = 0;
};

// Kingma and Ba, 2015.
class Adam : public Optimizer {
 public:
  explicit Adam(Parameters parameters, const AdamOptions& options = {});

 protected:
  // Leaves the parameters for which `is_taken` holds to a subclass. They come first in the buffer.
  Adam(Parameters parameters, const AdamOptions& options, bool (*is_taken)(const Parameter&));
  void make_direction(const Tensor& gradient, const Tensor& proceed) override;
  size_t taken_count() const { return taken_count_; }

 private:
  size_t taken_count_;
  double epsilon_;
  Tensor betas_;
  Tensor total_weights_;  // 1 + beta + beta^2 + ..., a term for each step, for both betas.
  Tensor mean_;           // Both moments are kept with their bias already corrected.
  Tensor mean_square_;
};

struct MuonOptions {
  double rate = 0.01;
  double momentum = 0.9;    // Nesterov's.
  double weight_decay = 0;  // Each step also shrinks a matrix by this times the rate.
  AdamOptions adam;         // For the other parameters. Its clip_norm covers all of them together.
};

// Jordan et al., 2024. A weight with at least 16 inputs and 16 outputs is seen as a matrix of
// outputs x the rest, and moves along its orthogonalised momentum. Adam takes the other parameters.
class Muon : public Adam {
 public:
  explicit Muon(Parameters parameters, const MuonOptions& options = {});

 private:
  void make_direction(const Tensor& gradient, const Tensor& proceed) override;

  double momentum_;
  double weight_decay_;
  Tensor velocity_;
};

struct SoapOptions {
  double rate = 0.01;              // A matrix's step is as long as Muon's at this rate.
  double weight_decay = 0;         // Each step also shrinks a matrix by this times the rate.
  AdamOptions adam{.beta1 = 0.8};  // Its rate is for the other parameters, and the rest for all.
};

// After Vyas et al., 2024: Adam, in the basis where a weight's gradient is uncorrelated. Neighbouring pixels
// and channels are much alike, so that is far from the plain one. It takes the same weights as Muon, and
// keeps a basis for each one's outputs, inputs and taps.
class Soap : public Adam {
 public:
  explicit Soap(Parameters parameters, const SoapOptions& options = {});

 private:
  // One axis, of size D, of a batch of B weights.
  struct Frame {
    void follow(const Tensor& rotated, const Tensor& proceed) const;  // B x D x the rest.

    Tensor basis;      // B x D x D. Its rows approach the eigenvectors of the gradient's covariance.
    Tensor variances;  // B x D x 1: the gradient's along each row.
  };

  void make_direction(const Tensor& gradient, const Tensor& proceed) override;

  double weight_decay_;
  std::vector<std::vector<Frame>> frames_;
};

// Five Newton-Schulz steps on each of B x M x N matrices. They keep the singular vectors, and bring all
// singular values but the tiny ones to between about 0.7 and 1.2.
Tensor orthogonalize(const Tensor& matrices);

}  // namespace srgrad::nn
