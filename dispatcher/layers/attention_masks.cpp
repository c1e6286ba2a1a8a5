#include "dispatcher/layers/attention_masks.h"

#include <ATen/ops/ones.h>
#include <ATen/ops/threshold.h>
#include <ATen/ops/where.h>

#include <limits>

#include "dispatcher/lazy/window.h"

namespace dropcast {
namespace {

constexpr double kNever = -std::numeric_limits<double>::infinity();

// For cuDNN, which only 16-bit attention reaches, PyTorch turns a boolean mask into a finite
// penalty. A row with nothing to attend to then attends to everything, where fp32 gives zeros.
at::Tensor additive(const at::Tensor& mask, Dtype dtype) {
  const lazy::OfferOwnOperators offer;
  return mask.to(dtype).log();  // 0 or -inf
}

at::Tensor less_the_future(const Call& call, const at::Tensor& bias) {
  const at::Tensor all =
      at::ones_symint({call.tensor("query").sym_size(-2), call.tensor("key").sym_size(-2)},
                      bias.options().dtype(at::kBool));
  return at::where(all.tril(), bias, kNever);
}

// Softmax ignores a constant in a row. With each row's largest bias at zero, 16 bits keep the
// digits of the keys that get the attention, however large the bias is.
at::Tensor near_zero(const Call& call, const at::Tensor& bias) {
  // In fp32 a bias this large swallows the scores, so that a wholly masked row is uniform.
  constexpr double kSwallowsScores = -0x1p24;
  const bool is_causal = call["is_causal"].toBool();
  const at::Tensor seen = is_causal ? less_the_future(call, bias.detach()) : bias.detach();
  return bias.sub(at::threshold(seen.amax(-1, /*keepdim=*/true), kSwallowsScores, 0));
}

}  // namespace

void fit_attention_mask(Call& call, Dtype dtype) {
  const at::Tensor mask = call.tensor("attn_mask");
  if (!mask.defined() || mask.is_nested()) return;
  if (mask.scalar_type() == at::kBool) {
    call.set("attn_mask", additive(mask, dtype));
  } else if (mask.scalar_type() == at::kFloat && mask.dim() > 0 &&
             mask.sym_size(-1).maybe_as_int() != 0) {
    call.set("attn_mask", near_zero(call, mask));
  }
}

}  // namespace dropcast
