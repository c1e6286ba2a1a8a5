#include "dispatcher/torch/direct_pass.h"

#include <ATen/ThreadLocalState.h>
#include <c10/core/AutogradState.h>
#include <c10/util/flat_hash_map.h>
#include <torch/csrc/autograd/anomaly_mode.h>
#include <torch/csrc/autograd/engine.h>
#include <torch/csrc/autograd/utils/lambda_post_hook.h>

#include <algorithm>
#include <atomic>
#include <queue>

#include "dispatcher/torch/autograd_nodes.h"
#include "dispatcher/torch/make_node.h"
#include "dispatcher/torch/raw_tensor.h"
#include "dispatcher/torch/thread_keys.h"

namespace dropcast::internals {
namespace {

using torch::autograd::Edge;
using torch::autograd::Node;
using Gradients = std::vector<at::Tensor>;

std::atomic<int64_t> direct_pass_count{0};

bool is_built_in(const Node& node) {
  const std::string_view type = typeid(formula_of(node)).name();
  return type.starts_with("N5torch8autograd9generated") || type.starts_with("N8dropcast") ||
         tensor_of_leaf(node) != nullptr || type == "N5torch8autograd13CopyBackwardsE";
}

// DDP's hooks are in C++, and ask the engine only for a callback.
bool has_jobs_hooks(Node& node) {
  const auto is_in_cpp = [](const auto& hook) {
    const auto& own = *hook;
    return typeid(own) == typeid(torch::autograd::utils::LambdaPostHook);
  };
  return has_pre_hooks(node) || node.tensor_post_acc_grad_hooks() != nullptr ||
         !std::ranges::all_of(node.post_hooks(), is_in_cpp);
}

bool suits_direct_pass(Node& node, c10::Stream stream) {
  for (uint32_t i = 0; i < node.num_inputs(); ++i) {
    const torch::autograd::InputMetadata& input = node.input_metadata(i);
    if (!input.was_default_constructed() &&
        (input.stream() != stream || input.is_tensor_subclass()))
      return false;
  }
  return is_built_in(node) && !has_jobs_hooks(node);
}

// A checkpoint's recomputation may add hooks while the pass runs.
Gradients results_of(Node& node, Gradients inputs, bool keeps_graph) {
  for (const auto& hook : node.tensor_pre_hooks()) inputs = (*hook)(inputs);
  for (const auto& [output, hook] : node.retains_grad_hooks()) inputs = (*hook)(inputs);
  for (const auto& hook : node.pre_hooks()) inputs = (*hook)(inputs);
  if (!keeps_graph) node.will_release_variables();
  // A leaf takes its gradient over only if no more than these hold it.
  const Gradients for_hooks = node.post_hooks().empty() ? Gradients() : inputs;
  Gradients results = node(std::move(inputs));
  torch::autograd::validate_outputs(node.next_edges(), results, [&](const std::string& fault) {
    return "Function " + node.name() + " returned an " + fault;
  });
  for (const auto& hook : node.post_hooks()) results = (*hook)(results, for_hooks);
  if (!keeps_graph) node.release_variables();
  return results;
}

class WholeGraph final : public Node {
 public:
  WholeGraph() : Node(/*sequence_nr=*/0) {}

  // Returns whether each node suits.
  bool gather(const BackwardPass& pass, c10::Stream stream) {
    pass_ = &pass;
    if (stream.device().is_cuda()) stream_ = stream;
    constexpr size_t kUsualRoom = 1024;
    ska::flat_hash_map<const Node*, uint32_t> places(kUsualRoom);
    const auto reach = [&](const std::vector<Edge>& edges) {
      for (const Edge& edge : edges) {
        uint32_t& target = targets_.emplace_back();
        if (!edge.is_valid()) continue;
        target = places.emplace(edge.function.get(), tasks_.size()).first->second;
        if (target == tasks_.size()) tasks_.push_back({edge.function.get()});
        ++tasks_[target].awaited;
      }
    };
    reach(pass.roots);
    for (size_t i = 0; i < tasks_.size(); ++i) {  // NOLINT(modernize-loop-convert): it grows
      if (!suits_direct_pass(*tasks_[i].node, stream)) return false;
      tasks_[i].first_target = targets_.size();
      reach(tasks_[i].node->next_edges());
    }
    return true;
  }

  Node* running() const { return running_; }

 private:
  struct Task {
    Node* node;
    Gradients inputs{};
    int awaited = 0;
    size_t first_target = 0;
  };

  Gradients apply(Gradients&& seeds) override {
    const at::ThreadLocalState state;
    const c10::impl::PODLocalDispatchKeySet& keys = thread_keys();
    const std::pair first_keys{keys.included(), keys.excluded()};
    hand_on(std::move(seeds), pass_->roots, 0);
    while (!ready_.empty()) {
      Task& task = tasks_[ready_.top().second];
      ready_.pop();
      running_ = task.node;
      hand_on(results_of(*task.node, std::move(task.inputs), pass_->keeps_graph),
              task.node->next_edges(), task.first_target);
      running_ = nullptr;
      // A node that a scope has built gives the thread that scope's mode.
      if (std::pair{keys.included(), keys.excluded()} != first_keys)
        at::ThreadLocalState::setThreadLocalState(state);
    }
    return {};
  }

  void hand_on(Gradients gradients, const std::vector<Edge>& edges, size_t first_target) {
    for (size_t i = 0; i < gradients.size(); ++i) {
      if (!edges[i].is_valid()) continue;
      const uint32_t target = targets_[first_target + i];
      Task& task = tasks_[target];
      task.inputs.resize(task.node->num_inputs());
      add_to(task.inputs[edges[i].input_nr], std::move(gradients[i]), task.node);
      if (--task.awaited == 0) ready_.emplace(task.node->sequence_nr(), target);
    }
  }

  void add_to(at::Tensor& sum, at::Tensor term, Node* consumer) const {
    if (!sum.defined()) {
      sum = std::move(term);
      return;
    }
    torch::autograd::InputBuffer buffer(1);
    buffer.add(0, std::move(sum), stream_, stream_, consumer);
    buffer.add(0, std::move(term), stream_, stream_, consumer);
    sum = std::move(buffer.buffer[0]);
  }

  const BackwardPass* pass_ = nullptr;
  std::optional<c10::Stream> stream_;
  std::vector<Task> tasks_;
  std::vector<uint32_t> targets_;  // the task that each edge leads to
  // The newest node goes first, as in the engine.
  std::priority_queue<std::pair<uint64_t, uint32_t>> ready_;
  Node* running_ = nullptr;
};

}  // namespace

bool run_directly(const BackwardPass& pass, c10::Stream stream) {
  // Compiled autograd switches the engine's threads off, and so does code that asks for its order.
  if (!pass.accumulates || !pass.wanted.empty() || pass.creates_graph || pass.forbids_fan_in ||
      pass.roots.size() != pass.seeds.size() || torch::autograd::AnomalyMode::is_enabled() ||
      !c10::AutogradState::get_tls_state().get_multithreading_enabled() || at::hasCallbacks() ||
      operators_are_observed()) {
    return false;
  }
  const auto graph = make_node<WholeGraph>();
  if (!graph->gather(pass, stream)) return false;
  Gradients seeds = pass.seeds;
  torch::autograd::validate_outputs(pass.roots, seeds,
                                    [](const std::string& fault) { return fault; });
  std::vector<Edge> roots;
  for (const at::Tensor& seed : seeds) roots.emplace_back(graph, graph->add_input_metadata(seed));
  ++direct_pass_count;
  BackwardPass{pass.engine,          roots,      seeds, pass.keeps_graph, /*creates_graph=*/false,
               /*accumulates=*/true, pass.wanted}
      .run();
  return true;
}

int64_t direct_passes() {
  return direct_pass_count;
}

Node* running_node() {
  Node* const node = torch::autograd::get_current_node().get();
  if (node == nullptr || typeid(*node) != typeid(WholeGraph)) return node;
  return static_cast<WholeGraph*>(node)->running();
}

}  // namespace dropcast::internals
