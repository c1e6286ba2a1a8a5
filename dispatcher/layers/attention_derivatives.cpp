#include "dispatcher/layers/attention_derivatives.h"

#include <ATen/Context.h>
#include <ATen/ops/_scaled_dot_product_attention_math.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/eye.h>
#include <ATen/ops/scaled_dot_product_attention.h>
#include <ATen/ops/zeros_like.h>
#include <c10/util/ScopeExit.h>

#include <mutex>
#include <string>
#include <vector>

#include "dispatcher/torch/random_state.h"
#include "dispatcher/torch/raw_tensor.h"

namespace dropcast {
namespace {

// The node's last input, after the operator's four tensors.
constexpr size_t kFusedResult = kMask + 1;

// What `sdpa_kernel` sets.
struct KernelChoice {
  static KernelChoice in_force() {
    const at::Context& context = at::globalContext();
    KernelChoice now{context.userEnabledFlashSDP(),
                     context.userEnabledMemEfficientSDP(),
                     context.userEnabledMathSDP(),
                     context.userEnabledCuDNNSDP(),
                     {}};
    for (const at::SDPBackend each : at::globalContext().sDPPriorityOrder()) {
      now.order.push_back(static_cast<int64_t>(each));
    }
    return now;
  }

  void put_in_force() const {
    at::Context& context = at::globalContext();
    context.setSDPUseFlash(flash);
    context.setSDPUseMemEfficient(efficient);
    context.setSDPUseMath(math);
    context.setSDPUseCuDNN(cudnn);
    context.setSDPPriorityOrder(order);
  }

  bool flash;
  bool efficient;
  bool math;
  bool cudnn;
  std::vector<int64_t> order;
};

struct AttentionGradients {
  Attention attention;
  at::Tensor random_state;
  KernelChoice kernels;
  std::array<bool, kFusedResult> required_grad;

  // Each kernel draws in its own way. With equal scores, and an identity matrix for the values, its
  // result shows which weights it kept.
  at::Tensor kept_weights(const Tensors& saved) const {
    const c10::Device device = saved[kQueries].device();
    const at::Tensor now = exchange_random_state(device, {});
    const auto put_back = c10::make_scope_exit([&, chosen = KernelChoice::in_force()] {
      exchange_random_state(device, now);
      chosen.put_in_force();
    });
    kernels.put_in_force();
    const at::AutoGradMode as_at_first(true);
    const int64_t keys = saved[kValues].size(-2);
    const int64_t width = saved[kValues].size(-1);
    const at::Tensor identity = at::eye(keys, keys + width, saved[kValues].options());
    std::vector<at::Tensor> columns;
    for (int64_t first = 0; first < keys; first += width) {
      Tensors in(kFusedResult);
      for (size_t i = 0; i < in.size(); ++i) {
        if (!saved[i].defined()) continue;
        in[i] = at::zeros_like(saved[i]);
        if (i == kValues) in[i].copy_(identity.narrow(1, first, width));
        in[i].set_requires_grad(required_grad.at(i));
      }
      exchange_random_state(device, random_state);
      const at::Tensor result = at::scaled_dot_product_attention(
          in[kQueries], in[kKeys], in[kValues], if_defined(in[kMask]), attention.dropout,
          attention.is_causal, attention.scale, attention.has_groups);
      columns.push_back(result.ne(0));
    }
    return at::cat(columns, -1).narrow(-1, 0, keys);
  }

  Tensors operator()(const Backward& backward) const {
    if (!at::GradMode::is_enabled()) return {{}, {}, {}, {}, backward.gradients[0]};
    const at::Tensor kept = attention.dropout > 0 ? kept_weights(backward.saved) : at::Tensor();
    Tensors results = backward.differentiate(backward.saved, [&](const Tensors& in) {
      const auto [result, weights] = at::_scaled_dot_product_attention_math(
          in[kQueries], in[kKeys], in[kValues], if_defined(in[kMask]), 0, attention.is_causal, {},
          attention.scale, attention.has_groups);
      if (!kept.defined()) return Tensors{result};
      const int64_t sharing = attention.has_groups ? weights.size(1) / in[kValues].size(1) : 1;
      return Tensors{weights.mul(kept)
                         .matmul(in[kValues].repeat_interleave(sharing, 1))
                         .div(1 - attention.dropout)};
    });
    // cuDNN's node takes no undefined gradient. What it makes of this one is dropped.
    results.push_back(backward.gradients[0].detach());
    return results;
  }
};

}  // namespace

at::Tensor Attention::twice_differentiable(
    const Tensors& inputs, c10::function_ref<at::Tensor(const Tensors&)> attend) const {
  if (!needs_history(inputs)) return attend(inputs);
  AttentionGradients formula{*this, {}, {}, {}};
  Tensors gated = inputs;
  Tensors sources;
  Tensors aliases;
  for (size_t i = 0; i < inputs.size(); ++i) {
    formula.required_grad.at(i) = inputs[i].defined() && inputs[i].requires_grad();
    if (!formula.required_grad.at(i)) continue;
    sources.push_back(inputs[i]);
    aliases.push_back(gated[i] = inputs[i].tensor_data());
  }
  record_backward(
      "DropcastAttentionGateBackward", sources, aliases, {}, [](const Backward& backward) {
        return at::GradMode::is_enabled() ? Tensors(backward.gradients.size()) : backward.gradients;
      });
  if (dropout > 0) formula.random_state = exchange_random_state(inputs[kQueries].device(), {});
  Tensors recorded = inputs;
  const at::Tensor& fused = recorded.emplace_back(attend(gated));
  if (dropout > 0) formula.kernels = KernelChoice::in_force();
  at::Tensor result = fused.tensor_data();
  record_backward("DropcastAttentionBackward", recorded, result, inputs, std::move(formula));
  return result;
}

}  // namespace dropcast
