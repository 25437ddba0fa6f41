#include "sr/train/trainer.h"

#include <algorithm>
#include <cmath>

#include "autograd/ops.h"
#include "nn/losses.h"
#include "tensor/map.h"
#include "tensor/profile.h"

namespace srgrad::sr {
namespace {

enum Tally : std::uint8_t { passes, pixel_loss, discriminator_loss, tally_size };

bool is_mean_over_patches(const TrainSettings& settings) {
  return settings.loss != "geometric" && settings.loss != "psnr" && settings.adversarial == 0;
}

// A CPU takes a large batch in equal pieces, which saves memory. Each piece keeps enough of the pixels that
// the network works on to repay preparing the weights again. Only a loss that is a plain mean can be
// taken so.
TrainSettings in_pieces(TrainSettings settings, const Model& model, Device device) {
  if (!device.is_host() || !is_mean_over_patches(settings)) return settings;
  const Index side = settings.patch / model.fixed_scale().value_or(1);
  Index piece = ceil_divide(Index{32768} * thread_count(), side * side);
  while (piece < settings.batch && settings.batch % piece != 0) ++piece;
  if (piece < settings.batch) settings.accumulate *= std::exchange(settings.batch, piece) / piece;
  return settings;
}

std::unique_ptr<nn::Optimizer> make_optimizer(Model& model, const TrainSettings& settings) {
  nn::Parameters parameters = model.parameters();
  // A raised rate is meant for Adam. Muon's steps are already a large share of a small matrix.
  for (nn::Parameter& parameter : parameters) {
    if (parameter.rate_multiplier == 1) continue;
    parameter.rate_multiplier = settings.hyper_rate;
    parameter.output_axis.reset();
  }
  nn::AdamOptions adam{.rate = settings.adam_rate, .beta2 = settings.adam_beta2, .clip_norm = settings.clip};
  if (settings.optimizer == "adam") return std::make_unique<nn::Adam>(parameters, adam);
  if (settings.optimizer == "soap") {
    adam.beta1 = nn::SoapOptions().adam.beta1;
    return std::make_unique<nn::Soap>(
        parameters,
        nn::SoapOptions{.rate = settings.muon_rate, .weight_decay = settings.weight_decay, .adam = adam});
  }
  return std::make_unique<nn::Muon>(
      parameters,
      nn::MuonOptions{.rate = settings.muon_rate, .weight_decay = settings.weight_decay, .adam = adam});
}

nn::Schedule make_schedule(const TrainSettings& settings) {
  if (settings.schedule == "cosine") return nn::cosine_schedule(settings.steps, settings.warmup);
  if (settings.schedule == "trapezoid") return nn::trapezoid_schedule(settings.steps, settings.warmup);
  return nn::step_schedule(settings.halve_every, settings.schedule == "halving" ? 0.5 : 1, settings.warmup);
}

Variable loss_between(const Variable& output, const Variable& truth, const TrainSettings& settings) {
  if (settings.loss == "l2") return nn::l2_loss(output, truth);
  if (settings.loss == "geometric") return nn::geometric_loss(output, truth);
  if (settings.loss == "psnr") return nn::psnr_loss(output, truth);
  if (settings.loss == "charbonnier") return nn::charbonnier_loss(output, truth);
  if (settings.loss == "high-frequency")
    return nn::high_frequency_loss(output, truth, settings.detail_weight);
  return nn::l1_loss(output, truth);
}

void add_to(const Tensor& total, const auto& term) { map_into<functor::Add>(total, total, term); }

}  // namespace

std::unique_ptr<Model> starting_model(const TrainSettings& settings, Index recomputed_parts) {
  std::unique_ptr<Model> model = make_model(model_config(resolve(settings)), Random(settings.seed));
  if (settings.start == "identity") model->start_as_identity();
  model->set_recomputed_parts(recomputed_parts);
  return model;
}

Trainer::Trainer(std::unique_ptr<Model> model, const ImagePool& pool, const TrainSettings& settings,
                 nn::Group& group)
    : settings_(in_pieces(resolve(settings), *model, pool.device())),
      group_(group),
      model_(std::move(model)),
      sampler_(pool, settings_, model_->uses_degradation(), group.rank()),
      schedule_(make_schedule(settings_)),
      tally_(Tensor::zeros({tally_size}, DType::float32, pool.device())),
      totals_(tally_.clone()) {
  model_->to(pool.device());
  optimizers_.push_back(make_optimizer(*model_, settings_));
  // An average that looks back over more than the run's last fortieth trails the weights.
  const double decay = std::min(settings_.average, 1 - 40 / static_cast<double>(settings_.steps));
  if (decay > 0) average_.emplace(optimizers_[0]->flat(), decay);
  if (settings_.adversarial > 0) {
    discriminator_ = std::make_unique<Discriminator>(settings_.patch, settings_.discriminator_width,
                                                     Random(~settings_.seed), pool.device());
    optimizers_.push_back(std::make_unique<nn::Adam>(discriminator_->parameters(),
                                                     nn::AdamOptions{.rate = settings_.discriminator_rate}));
  }
}

// The host's share of a step: it plans the batch and sets the rate.
void Trainer::step() {
  const Index scale = in_phase(tally_.device(), "plan batch", [&] { return sampler_.plan(steps_done_); });
  for (const auto& optimizer : optimizers_) optimizer->set_rate_factor(schedule_(steps_done_));
  std::function<void()>& work = recorded_[scale];
  if (!work) work = record_step(scale);
  work();
  ++steps_done_;
}

// The device's share. A GPU replays it as one graph or, in a group, as two with the exchange between them.
std::function<void()> Trainer::record_step(Index scale) {
  const Device device = tally_.device();
  if (group_.size() == 1) {
    return device.record([this, scale] {
      find_gradients(scale);
      update();
    });
  }
  return [this, device, before = device.record([this, scale] { find_gradients(scale); }),
          after = device.record([this] { update(); })] {
    before();
    in_phase(device, "exchange", [&] {
      for (const auto& optimizer : optimizers_) group_.average(optimizer->gradient());
    });
    after();
  };
}

// Parameters sum the gradients of all the passes until their optimiser gathers them.
void Trainer::find_gradients(Index scale) {
  const Device device = tally_.device();
  tally_.fill(0);
  if (discriminator_) discriminator_->refine_norms();
  for (Index pass = 0; pass < settings_.accumulate; ++pass) {
    learn_from(in_phase(device, "make batch", [&] { return sampler_.make(scale, pass); }));
  }
  in_phase(device, "optimiser", [&] {
    for (const auto& optimizer : optimizers_) {
      const Tensor& gradient = optimizer->gather_gradients();
      // An infinite error has a finite gradient under L1. Spoiling one element has the optimiser skip it too.
      const Tensor first = gradient.select(0, 0);
      map_into<functor::WhereFinite>(first, tally_.select(0, pixel_loss), first, NAN);
      if (settings_.accumulate == 1) continue;
      map_into<functor::Divide>(gradient, gradient, static_cast<double>(settings_.accumulate));
    }
  });
}

void Trainer::learn_from(const Batch& batch) {
  const Device device = tally_.device();
  const Variable loss = in_phase(device, "forward", [&] {
    const Variable output = model_->forward(batch.observation);
    Variable total = loss_between(output, Variable(batch.truth), settings_);
    add_to(tally_.select(0, passes), 1.0);
    add_to(tally_.select(0, pixel_loss), total.value());
    if (!discriminator_) return total;
    const Discriminator::Losses losses = discriminator_->judge(output, batch.truth);
    add_to(tally_.select(0, discriminator_loss), losses.discriminator.value());
    return total + settings_.adversarial * losses.generator + losses.discriminator;
  });
  in_phase(device, "backward", [&] { loss.backward(); });
}

void Trainer::update() {
  in_phase(tally_.device(), "optimiser", [&] {
    for (const auto& optimizer : optimizers_) optimizer->update();
    if (average_) average_->update();
  });
  add_to(totals_, map<functor::WhereFinite>(optimizers_[0]->gradient_norm(), tally_, 0.0));
}

Trainer::Report Trainer::report() {
  const Index steps = steps_done_ - std::exchange(steps_reported_, steps_done_);
  group_.average(totals_);
  const std::vector<double> totals = totals_.to_vector<double>();
  totals_.fill(0);
  const auto mean_of = [&](Tally loss) { return totals[passes] > 0 ? totals[loss] / totals[passes] : NAN; };
  return {steps, steps - std::lround(totals[passes]) / settings_.accumulate, mean_of(pixel_loss),
          mean_of(discriminator_loss)};
}

double Trainer::rate_factor(Index step) const { return schedule_(step); }

nn::State Trainer::weights() const { return average_ ? average_->weights() : model_->state(); }

nn::State Trainer::state() const {
  nn::State all;
  const auto include = [&](const std::string& prefix, const nn::State& part) {
    for (const auto& [name, tensor] : part) all[prefix + name] = tensor;
  };
  include("model.", model_->state());
  include("optimizer.", optimizers_[0]->state());
  if (average_) include("average.", average_->state());
  if (discriminator_) {
    include("discriminator.", discriminator_->state());
    include("discriminator.direction.", discriminator_->directions());
    include("discriminator.optimizer.", optimizers_[1]->state());
  }
  return all;
}

void Trainer::restore(const nn::State& saved, Index steps_done) {
  nn::load_state(state(), saved);
  totals_.fill(0);
  steps_done_ = steps_reported_ = steps_done;
}

}  // namespace srgrad::sr
