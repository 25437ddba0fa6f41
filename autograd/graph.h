// How an op joins the graph. It computes its value with tensor ops, and records a closure for its gradient:
//
//   Variable cube(const Variable& x) {
//     const Tensor square = x.value() * x.value();
//     return record("cube", square * x.value(), {x}, [square = Saved(square)](Backward& pass) {
//       pass.add(0, pass.grad() * pass.load(square) * 3.0);
//     });
//   }
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "autograd/variable.h"

namespace srgrad {

class Backward;
using GradientRule = std::function<void(Backward&)>;

// The graph holds no values: those that no rule saves are freed as soon as the forward pass drops them.
struct Node {
  enum class Kind : std::uint8_t {
    leaf,       // Keeps the gradient that reaches it.
    op,         // Runs its rule once, on the gradient of its value.
    collector,  // Has no value. Its rule hands on what its users' rules gathered, as a Filter does.
  };

  Node(Kind kind, std::string_view name, const Tensor& value, const Variables& inputs, GradientRule rule);
  ~Node();
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;

  Kind kind;
  std::string name;
  std::uint64_t serial;  // Nodes are numbered as they are made, so a node's inputs come before it.
  Shape shape;
  DType dtype;
  std::vector<std::shared_ptr<Node>> inputs;  // Null where no gradient is wanted.
  GradientRule rule;
  Tensor leaf_grad;
};

// Whether an op on these inputs would be recorded.
bool needs_gradient(const Variables& inputs);

// `value` as a Variable. The rule should capture Saved tensors, never Variables, which would keep
// their graphs alive.
Variable record(std::string_view op, Tensor value, const Variables& inputs, GradientRule rule);

// A tensor kept for a rule, which gets it back from Backward::load.
class Saved {
 public:
  Saved() = default;
  explicit Saved(const Tensor& tensor, bool wanted = true)
      : tensor_(wanted ? tensor : Tensor()), version_(tensor_.defined() ? tensor_.version() : 0) {}

 private:
  friend class Backward;
  Tensor tensor_;
  std::uint64_t version_ = 0;
};

// One backward pass, as the rule that is running sees it. Inputs are numbered as they were for record().
class Backward {
 public:
  // Runs every rule that `root` depends on. It is an error to reach an op numbered below `oldest`.
  static void run(const Variable& root, const Tensor& seed, std::uint64_t oldest = 0);

  const Tensor& grad() const { return grad_; }  // Of the op's value. Others may share it: do not write.
  // The same for its last use, which may then reuse the memory.
  Tensor take_grad() { return std::exchange(grad_, {}); }
  const Tensor& load(const Saved& saved) const;  // Fails if the tensor has been written to since.

  bool needs(size_t input) const { return node_->inputs.at(input) != nullptr; }
  const Shape& shape(size_t input) const { return wanted(input).shape; }
  DType dtype(size_t input) const { return wanted(input).dtype; }

  // Adds to an input's gradient, if it needs one. Axes along which the input was broadcast are summed,
  // and the type becomes the input's.
  void add(size_t input, const Tensor& gradient);

  // The same for a * conj(b), without storing the product. `a` has the shape of the two together.
  void add_product(size_t input, const Tensor& a, const Tensor& b);

  // Removes what the input has received so far, which may be undefined. A kernel that can add it for
  // free does so, and the rule hands the sum to add().
  Tensor take_pending(size_t input);

  // What the input has received so far, or zeros, for a rule to add to a part of it in place.
  const Tensor& accumulator(size_t input);

 private:
  struct Pending {
    std::shared_ptr<Node> node;
    Tensor grad;
  };

  Backward() = default;
  const Node& wanted(size_t input) const;
  Tensor& pending(size_t input);
  void visit(Node& node);

  std::map<std::uint64_t, Pending> queue_;  // By serial number.
  Node* node_ = nullptr;
  Tensor grad_;
};

}  // namespace srgrad
