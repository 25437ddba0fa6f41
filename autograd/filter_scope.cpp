#include <algorithm>

#include "autograd/convolution.h"
#include "autograd/graph.h"
#include "tensor/profile.h"

namespace srgrad {
namespace {

thread_local FilterScope* open_scope = nullptr;

// The same view of the same storage, with the same gradient.
bool is_same(const Variable& a, const Variable& b) {
  return a.node() == b.node() && a.value().is_same_view(b.value());
}

Variable make_collector(const Convolution& layer, const std::shared_ptr<Filter>& filter) {
  const auto rule = [filter](Backward& pass) {
    const auto [weight, bias, slope] = filter->take_gradients();
    if (weight.defined()) pass.add(0, weight);
    if (bias.defined()) pass.add(1, bias);
    if (slope.defined()) pass.add(2, slope);
  };
  return Variable({}, std::make_shared<Node>(Node::Kind::collector, "convolve", Tensor(),
                                             Variables{layer.weight, layer.bias, layer.slope}, rule));
}

}  // namespace

// It holds its layer's parameters, so their memory cannot come to mean another tensor.
struct FilterScope::Entry {
  Convolution layer;
  std::uint64_t weight_version;
  PreparedFilter prepared;

  bool serves(const Convolution& other) const {
    return is_same(layer.weight, other.weight) && weight_version == other.weight.value().version() &&
           is_same(layer.bias, other.bias) && is_same(layer.slope, other.slope) &&
           layer.geometry.stride == other.geometry.stride &&
           layer.geometry.padding == other.geometry.padding && layer.transposed == other.transposed;
  }
};

FilterScope::FilterScope(Nesting nesting) : outer_(open_scope) {
  if (outer_ == nullptr || nesting == Nesting::isolate) open_scope = this;
}

FilterScope::~FilterScope() { open_scope = outer_; }

PreparedFilter FilterScope::prepare(const Convolution& layer) {
  FilterScope at_least_this_call;
  std::vector<Entry>& entries = open_scope->entries_;
  auto entry = std::ranges::find_if(entries, [&](const Entry& known) { return known.serves(layer); });
  if (entry == entries.end()) {
    const Tensor& weight = layer.weight.value();
    entry = entries.insert(entry, {layer, weight.version(), {timed_filter(weight, layer.geometry), {}}});
  }
  PreparedFilter& prepared = entry->prepared;
  if (!prepared.collector.requires_grad() && needs_gradient({layer.weight, layer.bias, layer.slope})) {
    prepared.collector = make_collector(layer, prepared.filter);
  }
  return prepared;
}

}  // namespace srgrad
