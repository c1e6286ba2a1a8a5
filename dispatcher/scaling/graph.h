// What the autograd graph of one backward pass consists of.
#pragma once

#include <ATen/core/Tensor.h>
#include <c10/util/flat_hash_map.h>
#include <torch/csrc/autograd/edge.h>

#include <optional>
#include <vector>

#include "dispatcher/internals/autograd_state.h"
#include "dispatcher/state/thread_mode.h"
#include "kernels/unscale.h"

namespace dropcast::scaling {

using torch::autograd::Edge;
using torch::autograd::Node;
using Edges = std::vector<Edge>;

enum class Kind : uint8_t {
  formula,   // gets scaled gradients, and can run twice
  opaque,    // gets scaled gradients, but a second run might fail or have side effects
  function,  // the job's own code, which gets true gradients
  leaf,      // gets true gradients
};

constexpr bool is_scaled(Kind kind) {
  return kind == Kind::formula || kind == Kind::opaque;
}

struct Scaling {
  double scale = 1;
  std::optional<float> replacement;  // for what is not finite when it reaches a leaf
  kernels::OverflowFlags* flags = nullptr;
};

// A pass changes its graph while it runs, so other threads' passes over the same nodes wait until
// this object dies. A nested pass instead takes those nodes as it finds them.
class Graph {
 public:
  Graph(const Edges& roots, bool is_nested);
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph();

  Kind kind_of(const Node& node) const;
  bool is_repeatable() const { return !has_functions && !has_opaque; }
  bool has_formula(const Edge& edge) const;
  // Whether it may compute in fp16 on a device that the setting casts.
  bool may_hold_fp16(Mode mode) const;

  // How the pass that the calling thread works for is scaled, if its node gets true gradients.
  static std::optional<Scaling> scaling_around_true_gradients();

  std::vector<Node*> nodes;  // all but leaves and an enclosing pass's nodes
  std::vector<const at::Tensor*> leaves;
  std::optional<internals::GraphPosition> an_fp16_node;  // or else a Function, which may hide one
  bool has_hooks = false;                                // on nodes that get scaled gradients
  bool has_functions = false;
  bool has_opaque = false;
  bool has_compiled_code = false;
  bool has_reducer = false;   // DistributedDataParallel's hooks
  bool has_odd_leaf = false;  // a subclass or wrapper, whose gradient cannot be checked
  Scaling scaling;            // set before the pass runs

 private:
  bool dtypes(const Edges& roots, bool is_nested);
  void add(Node& node, Kind kind);
  void close_from_first_hook();

  ska::flat_hash_map<const Node*, Kind> kinds_;
  DeviceSet fp16_devices_;
};

// The tensor whose gradient a leaf node accumulates.
const at::Tensor& tensor_of_leaf(const Node& leaf);

// The node that an in-place write to a view wraps, or null. It repeats the wrapper's edges.
Node* wrapped_node(const Node& node);

}  // namespace dropcast::scaling
