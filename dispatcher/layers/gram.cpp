#include "dispatcher/layers/gram.h"

#include <ATen/ops/matmul.h>

#include "dispatcher/launch/launch.h"
#include "dispatcher/tensors/history.h"
#include "dispatcher/torch/autograd_nodes.h"
#include "dispatcher/torch/raw_tensor.h"
#include "policies/model_maths.h"

namespace dropcast {
namespace {

enum Side : uint8_t { kLeft, kRight };

// In memory and in history. A dense tensor's strides show which dimensions were swapped.
bool is_transpose_of(const at::Tensor& view, const at::Tensor& source) {
  if (source.dim() < 2 || source.size(-1) < 2 || source.size(-2) < 2 ||
      !source.is_non_overlapping_and_dense()) {
    return false;
  }
  const auto swapped = [](at::IntArrayRef numbers) {
    at::DimVector result(numbers);
    std::swap(result.back(), result[result.size() - 2]);
    return result;
  };
  return view.sizes() == at::IntArrayRef(swapped(source.sizes())) &&
         view.strides() == at::IntArrayRef(swapped(source.strides())) &&
         internals::only_permutes(view, source);
}

struct GramFormula {
  Tensors operator()(const Backward& backward) const {
    const at::Tensor& gradient = backward.gradients[0];
    const auto factor = [&](Side side) {
      const at::Tensor& saved = backward.saved[side];
      return backward.use_aten ? backward.as_input(side, saved) : saved;
    };
    Tensors results(2);
    if (backward.needs(source) && !backward.use_aten && !internals::is_observed(*transposing)) {
      const at::Tensor both = gradient.add(gradient.mT());
      results[source] = source == kLeft ? both.matmul(factor(kLeft)) : factor(kRight).matmul(both);
      return results;
    }
    if (backward.needs(kLeft)) results[kLeft] = gradient.matmul(factor(kRight).mT());
    if (backward.needs(kRight)) results[kRight] = factor(kLeft).mT().matmul(gradient);
    return results;
  }

  Side source;
  torch::autograd::Node* transposing;  // the node's own edge holds it
};

}  // namespace

bool run_gram_product(Call& call) {
  const Plan& plan = call.plan();
  if (!plan.policy.has(kIsMatmul) || plan.has_addend) return false;
  const std::array factors{call.left_factor(), call.right_factor()};
  const auto& [left, right] = factors;
  // A checkpoint must save the same tensors when it recomputes, from another history.
  if (!needs_history(factors) || !may_bypass_dispatcher(factors) ||
      left.scalar_type() != Dtype::Float || right.scalar_type() != Dtype::Float || left.dim() < 2 ||
      !pays_to_join_gradients(left.numel(), left.size(-2), left.size(-1)) ||
      (plan.name != "aten::matmul" && left.dim() != (plan.name == "aten::mm" ? 2 : 3)) ||
      saved_tensors_are_hooked()) {
    return false;
  }
  const Side source = is_transpose_of(right, left) ? kLeft : kRight;
  if (source == kRight && !is_transpose_of(left, right)) return false;
  const at::Tensor product = [&] {
    const BareOperators bare;
    return at::matmul(factors[kLeft], factors[kRight]);
  }();
  record_backward("DropcastGramBackward", factors, product, factors,
                  GramFormula{source, (source == kLeft ? right : left).grad_fn().get()});
  call.finish_with(product);
  return true;
}

}  // namespace dropcast
