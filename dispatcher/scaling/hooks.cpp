#include "dispatcher/scaling/hooks.h"

#include <torch/csrc/autograd/function.h>

#include "kernels/layout.h"

namespace dropcast::scaling {
namespace {

using torch::autograd::FunctionPostHook;
using torch::autograd::FunctionPreHook;
using torch::autograd::variable_list;

variable_list unscaled(const variable_list& gradients, double scale) {
  variable_list results;
  for (const at::Tensor& each : gradients) {
    results.push_back(each.defined() ? kernels::scaled(each, 1 / scale,
                                                       dtype_of_true_gradient(each.scalar_type()))
                                     : each);
  }
  return results;
}

template <typename Hook>
variable_list call_unscaled(const variable_list& gradients, double scale, const Hook& hook) {
  variable_list results = hook(unscaled(gradients, scale));
  for (size_t i = 0; i < results.size(); ++i) {
    if (!results[i].defined()) continue;
    const bool had_one = i < gradients.size() && gradients[i].defined();
    const Dtype dtype = (had_one ? gradients[i] : results[i]).scalar_type();
    results[i] = kernels::scaled(results[i], scale, dtype);
  }
  return results;
}

struct BeforeNode final : FunctionPreHook {
  variable_list operator()(const variable_list& gradients) override {
    if (!scale) return gradients;
    return call_unscaled(gradients, *scale, [&](const variable_list& all) { return (*hook)(all); });
  }

  std::unique_ptr<FunctionPreHook> hook;
  std::optional<double> scale;
};

struct AfterNode final : FunctionPostHook {
  variable_list operator()(const variable_list& outputs, const variable_list& inputs) override {
    if (!scale) return outputs;
    const variable_list true_inputs = unscaled(inputs, *scale);
    return call_unscaled(outputs, *scale,
                         [&](const variable_list& all) { return (*hook)(all, true_inputs); });
  }

  std::unique_ptr<FunctionPostHook> hook;
  std::optional<double> scale;
};

template <typename Hook>
using WrapperOf = std::conditional_t<std::is_same_v<Hook, FunctionPreHook>, BeforeNode, AfterNode>;

template <typename Visitor>
void visit_hooks(const Graph& graph, const Visitor& visit) {
  if (!graph.has_hooks) return;
  for (Node* node : graph.nodes) {
    if (!is_scaled(graph.kind_of(*node))) continue;
    for (auto& hook : node->tensor_pre_hooks()) visit(hook);
    for (auto& entry : node->retains_grad_hooks()) visit(entry.second);
    for (auto& hook : node->pre_hooks()) {
      if (!internals::only_calls_action(*hook)) visit(hook);
    }
    for (auto& hook : node->post_hooks()) {
      if (!kernels::only_passes_layout(*hook)) visit(hook);
    }
  }
}

}  // namespace

WrappedHooks::WrappedHooks(const Graph& graph, std::optional<double> scale) : graph_(graph) {
  visit_hooks(graph, [&]<typename Hook>(std::unique_ptr<Hook>& hook) {
    auto wrapper = std::make_unique<WrapperOf<Hook>>();
    wrapper->hook = std::move(hook);
    wrapper->scale = scale;
    hook = std::move(wrapper);
  });
}

WrappedHooks::~WrappedHooks() {
  visit_hooks(graph_, []<typename Hook>(std::unique_ptr<Hook>& hook) {
    // The job may have added hooks during the pass.
    if (auto* const wrapper = dynamic_cast<WrapperOf<Hook>*>(hook.get())) {
      hook = std::move(wrapper->hook);
    }
  });
}

}  // namespace dropcast::scaling
