#include "dispatcher/rules/attention.h"

#include <ATen/Context.h>
#include <c10/util/ScopeExit.h>

#include <algorithm>

#include "dispatcher/deferred/window.h"
#include "dispatcher/internals/attention_choice.h"
#include "dispatcher/internals/marks.h"
#include "dispatcher/state/captures.h"
#include "dispatcher/state/options.h"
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

bool needs_rearranging(const kernels::Tensors& in) {
  return in[kQueries].dim() == 3 || std::ranges::any_of(in, has_gaps);
}

// On CUDA, only the memory-efficient kernel takes fp32.
bool suits_only_16_bits(const kernels::Tensors& in) {
  const auto is_odd = [](const at::Tensor& each) {
    return each.dim() > 0 && each.size(-1) % kFp32HeadAlignment != 0;
  };
  return in[kQueries].is_cuda() && (is_odd(in[kQueries]) || is_odd(in[kValues]) ||
                                    !at::globalContext().userEnabledMemEfficientSDP());
}

bool is_fused_only_here(const Call& call, const kernels::Tensors& in) {
  return (needs_rearranging(in) || call.argument(kGroups).toBool() || suits_only_16_bits(in)) &&
         could_be_fused(in, call.argument(kDropout).toDouble());
}

// With fp32 outputs, the job has no 16-bit tensor that a layer saves.
bool job_could_write_to_saved(at::TensorList in) {
  return kernels::needs_history(in) && !wants_fp32_outputs();
}

// Another fused kernel must be there to take it, and none takes grouped queries with a mask.
bool is_too_small_for_cudnn(const kernels::Tensors& in, bool has_groups) {
  const at::Context& context = at::globalContext();
  return in[kQueries].is_cuda() && in[kKeys].dim() > 2 && !(has_groups && in[kMask].defined()) &&
         in[kQueries].numel() * in[kKeys].size(-2) < kFewestCudnnMultiplications &&
         context.userEnabledFlashSDP() && context.userEnabledMemEfficientSDP() &&
         context.userEnabledMathSDP();
}

at::Tensor copy_of(const at::Tensor& tensor, c10::MemoryFormat format) {
  const deferred::OfferOwnOperators offer;
  return tensor.clone(format);
}

}  // namespace

void copy_attention_arguments(Call& call) {
  const kernels::Tensors in = tensors_of(call);
  if (!job_could_write_to_saved(in) || !kernels::may_bypass_dispatcher(in) ||
      !is_fused_only_here(call, in)) {
    return;
  }
  for (size_t i = 0; i < in.size(); ++i) {
    // One with gaps is copied when it is rearranged.
    if (!in[i].defined() || !internals::is_lowered(in[i]) || has_gaps(in[i])) continue;
    const at::Tensor copy = copy_of(in[i], c10::MemoryFormat::Preserve);
    internals::mark_lowered(copy, internals::additions_in(in[i]));
    call.set_argument(i, copy);
  }
}

AttentionRoute::AttentionRoute(Call& call) {
  const kernels::Tensors in = tensors_of(call);
  if (!kernels::may_bypass_dispatcher(in)) return;
  const bool has_groups = call.argument(kGroups).toBool();
  const double dropout = call.argument(kDropout).toDouble();
  is_fused_only_here_ = is_fused_only_here(call, in);
  // A second derivative finds the dropout mask with the kernel that PyTorch itself chooses.
  avoids_cudnn_ = !(is_fused_only_here_ && dropout > 0) && is_too_small_for_cudnn(in, has_groups);
  if (!is_fused_only_here_) return;
  is_rearranged_ = needs_rearranging(in);
  lacks_batch_ = in[kQueries].dim() == 3;
  for (size_t i = 0; i < in.size() && is_rearranged_; ++i) {
    if (!in[i].defined()) continue;
    const at::Tensor rows = has_gaps(in[i]) ? copy_of(in[i], c10::MemoryFormat::Contiguous) : in[i];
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
    result = copy_of(lacks_batch_ ? result.squeeze(0) : result, c10::MemoryFormat::Contiguous);
  } else if (job_could_write_to_saved(result)) {
    result = copy_of(result, c10::MemoryFormat::Preserve);
  }
  call.last_result() = std::move(result);
}

}  // namespace dropcast
