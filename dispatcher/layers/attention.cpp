#include "dispatcher/layers/attention.h"

#include <ATen/Context.h>
#include <ATen/SDPBackend.h>
#include <ATen/ops/_fused_sdp_choice.h>
#include <c10/util/ScopeExit.h>
#include <c10/util/strides.h>

#include <algorithm>

#include "dispatcher/launch/launch.h"
#include "dispatcher/layers/attention_derivatives.h"
#include "dispatcher/lazy/window.h"
#include "dispatcher/state/captures.h"
#include "dispatcher/state/thread.h"
#include "dispatcher/torch/attention_choice.h"
#include "dispatcher/torch/raw_tensor.h"
#include "dispatcher/torch/tracing.h"
#include "policies/attention.h"

namespace dropcast {
namespace {

Tensors tensors_of(const Call& call) {
  return {call.tensor("query"), call.tensor("key"), call.tensor("value"), call.tensor("attn_mask")};
}

bool has_gaps(const at::Tensor& tensor) {
  return tensor.defined() && tensor.dim() > 0 && tensor.size(-1) > 1 && tensor.stride(-1) > 1;
}

bool could_be_fused(const Tensors& in, double dropout) {
  constexpr int64_t kMostBlocks = 65535;  // along the grid's dimensions for batches and heads
  const at::Context& context = at::globalContext();
  const at::Tensor& queries = in[kQueries];
  const int64_t rank = queries.dim();
  if ((rank != 3 && rank != 4) || in[kKeys].dim() != rank || in[kValues].dim() != rank ||
      std::max(queries.size(0), queries.size(-3)) > kMostBlocks || dropout >= 1 ||
      !context.userEnabledMathSDP() ||
      !(context.userEnabledMemEfficientSDP() || context.userEnabledFlashSDP())) {
    return false;
  }
  // A graph's random numbers cannot be drawn again, and the kernel that gives a mask its gradient
  // needs another input to have one.
  const at::Tensor& mask = in[kMask];
  return !(dropout > 0 && is_any_capture_under_way()) &&
         (!mask.defined() ||
          (mask.dim() >= 2 && mask.dim() <= rank &&
           (!mask.requires_grad() || needs_history({queries, in[kKeys], in[kValues]}))));
}

bool needs_rearranging(const Tensors& in) {
  return in[kQueries].dim() == 3 || std::ranges::any_of(in, has_gaps);
}

// On CUDA, only the memory-efficient kernel takes fp32.
bool suits_only_16_bits(const Tensors& in) {
  const auto is_odd = [](const at::Tensor& each) {
    return each.dim() > 0 && each.size(-1) % kFp32HeadAlignment != 0;
  };
  return in[kQueries].is_cuda() && (is_odd(in[kQueries]) || is_odd(in[kValues]) ||
                                    !at::globalContext().userEnabledMemEfficientSDP());
}

bool is_fused_only_here(const Call& call, const Tensors& in) {
  return (needs_rearranging(in) || call["enable_gqa"].toBool() || suits_only_16_bits(in)) &&
         could_be_fused(in, call["dropout_p"].toDouble());
}

// The route must be the same under a dispatch mode, since a checkpoint may recompute without it.
bool may_choose_route(const Tensors& in) {
  return are_plain_together(in) && internals::runs_on_real_tensors();
}

// CUDA's one fused kernel for fp32 puts the tokens before the heads, and plain products do not.
at::DimVector strides_in_fp32(const Call& call, const Tensors& in) {
  const at::Tensor& queries = in[kQueries];
  if (!queries.is_cuda() || queries.dim() != 4 || in[kValues].dim() != 4 ||
      !at::globalContext().userEnabledMathSDP())
    return {};
  const UnseenOperators unseen;
  const auto kernel = static_cast<at::SDPBackend>(at::_fused_sdp_choice(
      queries, in[kKeys], in[kValues], call["attn_mask"].toOptional<at::Tensor>(),
      call["dropout_p"].toDouble(), call["is_causal"].toBool(), call["scale"].toOptional<double>(),
      call["enable_gqa"].toBool()));
  const int64_t heads = queries.size(1);
  const int64_t tokens = queries.size(2);
  const int64_t width = in[kValues].size(3);
  if (kernel == at::SDPBackend::efficient_attention)
    return {tokens * heads * width, width, heads * width, 1};
  return c10::contiguous_strides({queries.size(0), heads, tokens, width});
}

// Another fused kernel must be there to take it, and none takes grouped queries with a mask.
bool is_too_small_for_cudnn(const Tensors& in, bool has_groups) {
  const at::Context& context = at::globalContext();
  return in[kQueries].is_cuda() && in[kKeys].dim() > 2 && !(has_groups && in[kMask].defined()) &&
         in[kQueries].numel() * in[kKeys].size(-2) < kFewestCudnnMultiplications &&
         context.userEnabledFlashSDP() && context.userEnabledMemEfficientSDP() &&
         context.userEnabledMathSDP();
}

at::Tensor copy_of(const at::Tensor& tensor, c10::MemoryFormat format) {
  const lazy::OfferOwnOperators offer;
  return tensor.clone(format);
}

}  // namespace

at::DimVector attention_strides_in_fp32(const Call& call) {
  const Tensors in = tensors_of(call);
  return may_choose_route(in) ? strides_in_fp32(call, in) : at::DimVector();
}

AttentionRoute::AttentionRoute(Call& call) {
  const Tensors in = tensors_of(call);
  if (!may_choose_route(in)) return;
  const bool has_groups = call["enable_gqa"].toBool();
  const double dropout = call["dropout_p"].toDouble();
  is_fused_only_here_ = is_fused_only_here(call, in);
  // A second derivative finds the dropout mask with the kernel that PyTorch itself chooses.
  avoids_cudnn_ = !(is_fused_only_here_ && dropout > 0) && is_too_small_for_cudnn(in, has_groups);
  if (!is_fused_only_here_) return;
  is_rearranged_ = needs_rearranging(in);
  lacks_batch_ = in[kQueries].dim() == 3;
  for (size_t i = 0; i < in.size() && is_rearranged_; ++i) {
    if (!in[i].defined()) continue;
    // A fused kernel saves its arguments, where plain products save copies.
    const bool may_be_written =
        call.context().shows_16_bits && is_16bit(in[i].scalar_type()) && needs_history(in);
    const at::Tensor rows =
        has_gaps(in[i]) || may_be_written ? copy_of(in[i], c10::MemoryFormat::Contiguous) : in[i];
    call.set_argument(i, rows.dim() == 3 ? rows.unsqueeze(0) : rows);
  }
}

void AttentionRoute::attend(Call& call) const {
  if (!avoids_cudnn_) return call.run();
  [[maybe_unused]] static const bool is_heard =
      internals::keep_attention_from_cudnn([] { return this_thread().avoids_cudnn_attention; });
  this_thread().avoids_cudnn_attention = true;
  const auto end = c10::make_scope_exit([] { this_thread().avoids_cudnn_attention = false; });
  call.run();
}

void AttentionRoute::run(Call& call) const {
  if (!is_fused_only_here_) return attend(call);
  const Attention attention{call["dropout_p"].toDouble(), call["is_causal"].toBool(),
                            call["scale"].toOptional<double>(), call["enable_gqa"].toBool()};
  at::Tensor result = attention.twice_differentiable(tensors_of(call), [&](const Tensors& in) {
    for (size_t i = 0; i < in.size(); ++i) {
      if (in[i].defined()) call.set_argument(i, in[i]);
    }
    attend(call);
    return call.last_result().toTensor();
  });
  // Plain products would have given a contiguous result.
  if (is_rearranged_)
    result = copy_of(lacks_batch_ ? result.squeeze(0) : result, c10::MemoryFormat::Contiguous);
  call.last_result() = std::move(result);
}

}  // namespace dropcast
