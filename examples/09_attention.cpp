// Lesson 9: channel attention.
//
// A convolution treats every image alike, and sees only a few pixels around it. Channel attention looks at
// the whole image, and then turns each channel up or down:
//
//   squeeze    p = each channel's mean                            C numbers
//   excite     gate = sigmoid(W2 relu(W1 p + b1) + b2)            C numbers between 0 and 1
//   scale      out = x * gate
//
// W1, W2, b1 and b2 are learned, and sigmoid(x) is 1 / (1 + e^-x).
//
// That is the kind `se`, which MSRAFFN uses. AttentionUSRNet's kind, `ca`, also sends each channel's maximum
// through the same two layers, and adds the two results before the sigmoid.
#include "examples/lesson.h"
#include "nn/layers.h"
#include "nn/losses.h"
#include "nn/optimizer.h"

using namespace srgrad;
using namespace srgrad::lesson;

Variable attention_by_hand(const Variable& x, const nn::State& weights, nn::Attention kind) {
  // On an image of one pixel, a 1 x 1 convolution is a matrix product.
  const auto layer = [&](const std::string& name, const Variable& rows) {
    const Tensor matrix = weights.at(name + ".weight").select(3, 0).select(2, 0);
    return matmul(rows, Variable(matrix.transpose())) + Variable(weights.at(name + ".bias"));
  };
  const auto excite = [&](const Variable& pooled) {
    return layer("expand", relu(layer("reduce", reshape(pooled, {x.size(0), -1}))));
  };
  Variable scores = excite(mean(x, {2, 3}));
  if (kind == nn::Attention::ca) scores = scores + excite(max(x, {2, 3}));
  return x * reshape(sigmoid(scores), {x.size(0), -1, 1, 1});
}

void check_the_formula(Random& random) {
  const Variable x(random.normal({2, 64, 8, 8}));
  for (const nn::Attention kind : {nn::Attention::se, nn::Attention::ca}) {
    const nn::ChannelAttention attention(64, kind, random);
    claim(max_difference(attention(x).value(), attention_by_hand(x, attention.state(), kind).value()) < 1e-5,
          fmt::format("nn::ChannelAttention is this formula for `{}`, with {} parameters for 64 channels",
                      kind == nn::Attention::se ? "se" : "ca", attention.parameter_count()));
  }
}

// Deep in a network, channels are features that are hard to name. So here is a task whose channels are just
// red, green and blue: the cat sits under a lamp of unknown colour, and we want it back in daylight. A few
// neighbouring pixels cannot tell a green lamp from a green eye. The whole image can.
Tensor under_lamps(const Tensor& photo, Index count, Random& random) {
  return photo * random.uniform({count, 3, 1, 1}, 0.5, 1.3);
}

// A gate can only weaken a channel, so both contestants' results are multiplied by 3.
template <class Layer>
Variable in_daylight(const Layer& layer, const Tensor& lit) {
  return 3 * layer(Variable(lit));
}

template <class Layer>
void train(const Layer& layer, const Tensor& photo, Random random) {
  constexpr int steps = 1000;
  const Tensor small = average_pool(Variable(photo), 12, 12).value();
  const Variable target(small.expand({16, 3, small.size(2), small.size(3)}));
  nn::Adam optimizer(layer.parameters(), {.rate = 0.03});
  for (int step = 0; step < steps; ++step) {
    optimizer.set_rate_factor(1 - static_cast<double>(step) / steps);
    nn::l2_loss(in_daylight(layer, under_lamps(small, 16, random)), target).backward();
    optimizer.step();
  }
}

int main() {
  Random random(0);
  fmt::print("The layer\n");
  check_the_formula(random);

  const Tensor photo = cat_eye(192);
  const nn::Conv2d convolution(3, 3, 3, random);
  const nn::ChannelAttention attention(3, nn::Attention::se, random);
  // A ReLU that is off for every input gets no gradient, and stays off. With four of them, we start all on.
  attention.state().at("reduce.bias").fill(1);
  train(convolution, photo, random);
  train(attention, photo, random);

  fmt::print("\nUnder new lamps, attention ({} parameters) against a convolution ({})\n",
             attention.parameter_count(), convolution.parameter_count());
  std::vector<Row> rows(3);
  double advantage = 0;
  for (int lamp = 0; lamp < 4; ++lamp) {
    const Tensor lit = under_lamps(photo, 1, random);
    const auto color = (mean(lit, {2, 3}) / mean(photo, {2, 3})).to_vector<float>();
    const auto gate = attention.gate(attention.pool(Variable(lit))).value().to_vector<float>();
    fmt::print(
        "  lamp {:.2f} {:.2f} {:.2f}   gate {:.2f} {:.2f} {:.2f}   3 * lamp * gate {:.2f} {:.2f} {:.2f}\n",
        color[0], color[1], color[2], gate[0], gate[1], gate[2], 3 * color[0] * gate[0],
        3 * color[1] * gate[1], 3 * color[2] * gate[2]);
    rows[0].push_back(scored("under a lamp", lit, photo));
    rows[1].push_back(scored("convolution", in_daylight(convolution, lit).value(), photo));
    rows[2].push_back(scored("attention", in_daylight(attention, lit).value(), photo));
    advantage += (sr::psnr(rows[2].back().image, photo) - sr::psnr(rows[1].back().image, photo)) / 4;
  }
  claim(advantage > 6, fmt::format("the gate learns to undo the lamp, and wins by {:.1f} dB", advantage));

  // The price: every output pixel depends on every input pixel. A large image cannot simply be cut into
  // tiles, as each would get its own gate. sr/tiles/ pools over all the tiles first.
  const auto eye = [](const Tensor& x) { return x.slice(2, 72, 120).slice(3, 72, 120); };
  claim(max_difference(in_daylight(attention, eye(photo)).value(),
                       eye(in_daylight(attention, photo).value())) > 0.02,
        "the eye comes out differently when it is cut out first");
  draw("09_attention.png", rows);
}

// Try: the gate has learned this cat's mean colour. What does it do to a crop of the pink nose?
