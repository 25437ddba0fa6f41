// Lesson 8: unfolding the solver into USRNet.
//
// Every step of lesson 7 is differentiable, and their number is fixed. So the loop, written out stage after
// stage, is a network, and gradient descent can choose whatever we chose by hand. First we learn alpha and
// beta. USRNet goes on to learn the denoiser too. Only the data step stays as it is: it has no weights, and
// tells the network the scale and the kernel, so that one set of weights serves them all.
#include <cmath>

#include "examples/lesson.h"
#include "nn/losses.h"
#include "nn/optimizer.h"
#include "sr/degrade/kernels.h"
#include "sr/models/data_step.h"
#include "sr/models/usrnet.h"

using namespace srgrad;
using namespace srgrad::lesson;

// Lesson 7's problem.
sr::Observation observe(const Tensor& truth, Random& random) {
  const Tensor kernel = sr::motion_kernel(11, 30, 2);
  const Tensor noise = Tensor::full({1, 1, 1, 1}, 3.0 / 255);
  const Tensor clean = sr::blur_and_decimate(truth, kernel, 2);
  return {.low = clean + noise * random.normal(clean.shape()), .scale = 2, .kernel = kernel, .noise = noise};
}

// A cheap prior: keep the local mean, and shrink what differs from it by beta. relu(x) is max(x, 0).
Variable shrink_detail(const Variable& z, const Variable& beta) {
  const Variable smooth = average_pool(pad(z, {1, 1, 1, 1}, PadMode::circular), 3, 1);
  const Variable detail = z - smooth;
  return smooth + relu(detail - beta) - relu(-detail - beta);
}

// A network of 12 weights. They are logarithms, which keeps alpha and beta positive.
struct Unfolded : nn::Module {
  Variable& log_alphas = add_parameter("alphas", Tensor::full({1, 6, 1, 1}, std::log(1e-3)));
  Variable& log_betas = add_parameter("betas", Tensor::full({1, 6, 1, 1}, std::log(1e-2)));

  Variable operator()(const sr::Observation& seen) const {
    return sr::solve_hqs(seen, {exp(log_alphas), exp(log_betas)}, shrink_detail);
  }
};

// It learns on the cat's nose, and is tested on an eye.
void train(const Unfolded& network, Random& random) {
  const Tensor nose = cat().slice(2, 210, 274).slice(3, 220, 284);
  nn::Adam optimizer(network.parameters(), {.rate = 0.15});  // Gradient descent with a rate for each weight.
  for (int step = 0; step < 40; ++step) {
    nn::l2_loss(network(observe(nose, random)), Variable(nose)).backward();
    optimizer.step();
  }
}

// USRNet's small net, whose weights' names start with "h.", makes the schedule from the noise level and the
// scale.
sr::HqsSchedule schedule_of(const sr::Usrnet& usrnet, const sr::Observation& seen) {
  const nn::State all = usrnet.state();
  Random unused(0);
  const sr::HyperNet net(all.at("h.mlp.0.bias").count(), all.at("h.mlp.4.bias").count() / 2, unused);
  for (const auto& [name, tensor] : net.state()) tensor.copy_from(all.at("h." + name));
  return net(seen.noise, seen.scale);
}

// All of USRNet. Its prior is a U-Net: convolutions that halve the image three times and double it back, with
// a shortcut across each size. It takes beta as a fourth colour. We keep every z and x.
Tensor run_stages(const sr::Usrnet& usrnet, const sr::Observation& seen, const Tensor& truth, Row& zs,
                  Row& xs) {
  const sr::HqsSchedule schedule = schedule_of(usrnet, seen);
  const sr::DataStep data_step(seen.low, seen.kernel, seen.scale);
  const Shape plane{1, 1, truth.size(2), truth.size(3)};

  fmt::print("\nUSRNet\n{:>7} {:>8} {:>7} {:>8} {:>8}\n", "stage", "alpha", "beta", "z, dB", "x, dB");
  Variable x = resize(Variable(seen.low), plane[2], plane[3], Interpolation::nearest);
  for (Index stage = 1; stage <= schedule.alphas.size(1); ++stage) {
    const Variable alpha = slice(schedule.alphas, 1, stage - 1, stage);
    const Variable beta = slice(schedule.betas, 1, stage - 1, stage);
    const Variable z = data_step(x, alpha);
    x = usrnet.denoiser()(concatenate({z, expand(beta, plane)}, 1));

    fmt::print("{:7} {:8.5f} {:7.3f} {:8.2f} {:8.2f}\n", stage, alpha.value().item(), beta.value().item(),
               sr::psnr(z.value(), truth), sr::psnr(x.value(), truth));
    zs.push_back(scored(fmt::format("USRNet's z{}", stage), z.value(), truth));
    xs.push_back(scored(fmt::format("USRNet's x{}", stage), x.value(), truth));
  }
  return x.value();
}

int main() {
  Random random(0);
  const Tensor truth = cat_eye();
  const sr::Observation seen = observe(truth, random);

  const Unfolded network;
  const Tensor guessed = network(seen).value();
  train(network, random);
  const Tensor learned = network(seen).value();
  fmt::print("Learning the schedule: {:.2f} dB before, {:.2f} after\n", sr::psnr(guessed, truth),
             sr::psnr(learned, truth));
  claim(sr::psnr(learned, truth) > sr::psnr(guessed, truth) + 1, "gradients through the solver tune it");

  const NoGrad no_grad;
  const auto model = shipped_model("attention-usrnet-tiny", seen.scale);
  Row zs;
  Row xs;
  const Tensor restored = run_stages(dynamic_cast<const sr::Usrnet&>(*model), seen, truth, zs, xs);
  claim(max_difference(restored, model->forward(seen).value()) < 1e-3, "that loop is the library's USRNet");
  claim(sr::psnr(restored, truth) > sr::psnr(learned, truth), "a learned prior beats our cheap one");

  // Only the last x was ever in the loss. The stages before it are free to hold whatever helps that one, so
  // they need not look like better and better photos.
  const Row results = {{"y", seen.low},
                       scored("guessed schedule", guessed, truth),
                       scored("learned schedule", learned, truth),
                       scored("USRNet", restored, truth),
                       {"the truth", truth}};
  draw("08_usrnet.png", {results, zs, xs});
}

// Try: print the schedule that Unfolded learns. Tell USRNet a noise level of 0, or of 25 / 255.
