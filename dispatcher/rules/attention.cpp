#include "dispatcher/rules/attention.h"

#include <ATen/Context.h>
#include <c10/util/ScopeExit.h>

#include <algorithm>

#include "dispatcher/deferred/window.h"
#include "dispatcher/internals/attention_choice.h"
#include "dispatcher/state/captures.h"
#include "dispatcher/state/thread.h"
#include "kernels/attention.h"
#include "kernels/launch.h"
#include "policies/attention.h"

namespace dropcast {
namespace {

enum AttentionArgument : uint8_t {
  kQueries,
  kKeys,
  kValues,
  kMask,
  kDropout,
  kCausal,
  kScale,
  kGroups
};

kernels::Tensors tensors_of(const Call& call) {
  return {call.tensor(kQueries), call.tensor(kKeys), call.tensor(kValues), call.tensor(kMask)};
}

bool has_gaps(const at::Tensor& tensor) {
  return tensor.defined() && tensor.dim() > 0 && tensor.size(-1) > 1 && tensor.stride(-1) > 1;
}

bool could_be_fused(const kernels::Tensors& in, double dropout) {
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
           (!mask.requires_grad() || kernels::needs_history({queries, in[kKeys], in[kValues]}))));
}

// Another fused kernel must be there to take it, and none takes grouped queries with a mask.
bool is_too_small_for_cudnn(const kernels::Tensors& in, bool has_groups) {
  const at::Context& context = at::globalContext();
  return in[kQueries].is_cuda() && in[kKeys].dim() > 2 && !(has_groups && in[kMask].defined()) &&
         in[kQueries].numel() * in[kKeys].size(-2) < kFewestCudnnMultiplications &&
         context.userEnabledFlashSDP() && context.userEnabledMemEfficientSDP() &&
         context.userEnabledMathSDP();
}

at::Tensor made_contiguous(const at::Tensor& tensor) {
  if (tensor.is_contiguous()) return tensor;
  const deferred::OfferOwnOperators offer;
  return tensor.clone(c10::MemoryFormat::Contiguous);
}

}  // namespace

AttentionRoute::AttentionRoute(Call& call) {
  const kernels::Tensors in = tensors_of(call);
  if (!kernels::may_bypass_dispatcher(in)) return;
  const bool lacks_batch = in[kQueries].dim() == 3;
  const bool rearranges = lacks_batch || std::ranges::any_of(in, has_gaps);
  const bool has_groups = call.argument(kGroups).toBool();
  const double dropout = call.argument(kDropout).toDouble();
  is_fused_only_here_ = (rearranges || has_groups) && could_be_fused(in, dropout);
  // A second derivative finds the dropout mask with the kernel that PyTorch itself chooses.
  avoids_cudnn_ = !(is_fused_only_here_ && dropout > 0) && is_too_small_for_cudnn(in, has_groups);
  if (!is_fused_only_here_) return;
  is_rearranged_ = rearranges;
  lacks_batch_ = lacks_batch;
  for (size_t i = 0; i < in.size() && rearranges; ++i) {
    if (!in[i].defined()) continue;
    const at::Tensor rows = has_gaps(in[i]) ? made_contiguous(in[i]) : in[i];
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
  const kernels::Attention attention{
      call.argument(kDropout).toDouble(), call.argument(kCausal).toBool(),
      call.argument(kScale).toOptional<double>(), call.argument(kGroups).toBool()};
  at::Tensor result =
      attention.twice_differentiable(tensors_of(call), [&](const kernels::Tensors& in) {
        for (size_t i = 0; i < in.size(); ++i) {
          if (in[i].defined()) call.set_argument(i, in[i]);
        }
        attend(call);
        return call.last_result().toTensor();
      });
  // In fp32 the result is contiguous, and is not saved: the job may write to it.
  if (is_rearranged_) {
    if (lacks_batch_) result = result.squeeze(0);
    const deferred::OfferOwnOperators offer;
    result = result.clone(c10::MemoryFormat::Contiguous);
  }
  call.last_result() = std::move(result);
}

}  // namespace dropcast
