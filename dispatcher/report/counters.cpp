#include "dispatcher/report/counters.h"

#include <algorithm>
#include <cmath>

#include "dispatcher/call/operands.h"
#include "dispatcher/plan/sites.h"
#include "dispatcher/torch/autograd_state.h"

namespace dropcast {
namespace {

// Zero for what has no plain size, such as a tensor that a compiler is tracing.
double element_count(const at::Tensor& tensor) {
  const bool is_real =
      !tensor.is_nested() && !tensor.unsafeGetTensorImpl()->has_symbolic_sizes_strides();
  return is_real ? static_cast<double>(tensor.numel()) : 0;
}

// Finding the line takes Python's lock, so after a while one call stands for many.
void count_repair(const Plan& plan) {
  constexpr int64_t kCountedExactly = 1000;
  constexpr int64_t kStride = 61;  // a prime, so that it does not keep meeting one line of a loop
  const int64_t index = plan.counts.repaired.fetch_add(1, std::memory_order_relaxed);
  if (index >= kCountedExactly && index % kStride != 0) return;
  note_repairs(current_site(plan.name), index < kCountedExactly ? 1 : kStride);
}

}  // namespace

CallCounter::CallCounter(Call& call) : call_(call), before_(call.dtypes()) {
  if (call.plan().layer_form) work_ = work_of(call);
}

CallCounter::Work CallCounter::work_of(const Call& call) {
  const Plan& plan = call.plan();
  const Operands operands = operands_of(call);
  const bool all_have_sizes =
      std::all_of(operands.begin(), operands.end(),
                  [](const at::Tensor* each) { return element_count(*each) > 0; });
  if (operands.size() < 2 || !all_have_sizes || operands[0]->dim() == 0) return {};
  double weight_elements = 0;
  call.visit([&](const Slot& slot, const at::Tensor& tensor) {
    if (slot.role == Role::weight && tensor.dim() > 1) weight_elements += element_count(tensor);
  });
  const at::Tensor& first = *operands[0];
  const at::Tensor& second = *operands[1];
  const auto size = [](const at::Tensor& tensor, int dim) {
    return tensor.dim() >= std::max(-dim, dim + 1) ? static_cast<double>(tensor.size(dim)) : 1;
  };
  switch (*plan.layer_form) {
    case Form::attention:
      return {.fixed = element_count(first) * size(second, -2), .per_result = size(second, -2)};
    case Form::convolution: {
      const double filter = weight_elements / size(second, 0);
      return is_transposed_convolution(call) ? Work{.fixed = element_count(first) * filter}
                                             : Work{.per_result = filter};
    }
    case Form::product:
      if (plan.policy.has(kIsMatmul) || plan.has_addend) return {.per_result = size(first, -1)};
      // Exact for a contraction with no batch dimension.
      return {.under_root = std::sqrt(element_count(first) * element_count(*operands.back()))};
    default:
      return {.fixed = element_count(first) / size(first, -1) * weight_elements};
  }
}

// Whether PyTorch alone would have met dtypes that it might refuse.
bool CallCounter::was_repaired() const {
  return before_.mixed() && (before_.has_16bit() || before_.stored.all().has(Dtype::Double)) &&
         call_.has_cast() && !call_.plan().policy.has(kMixesNatively) &&
         call_.context().phase != Phase::backward && !call_.context().shows_16_bits;
}

void CallCounter::finish() {
  const Plan& plan = call_.plan();
  Counts& counts = plan.counts;
  const bool may_widen = before_.has_16bit() && call_.has_cast();
  const at::Tensor* result = nullptr;
  if (plan.layer_form || may_widen) {
    call_.visit_results(
        [&](const at::Tensor& each) { result = result != nullptr ? result : &each; });
  }
  const bool gives_short = result != nullptr && is_16bit(result->scalar_type());
  if (call_.is_lowered()) {
    count(counts.lowered);
  } else if (may_widen && (plan.policy.rule == Rule::fp32 || (!before_.mixed() && !gives_short))) {
    count(counts.widened);
  } else if (before_.mixed() && (call_.has_cast() || plan.policy.has(kMixesNatively))) {
    count(counts.promoted);
  } else {
    count(counts.kept);
  }
  if (was_repaired()) count_repair(plan);

  if (!plan.layer_form || result == nullptr || internals::backward_pass_id() >= 0) return;
  const double results = element_count(*result);
  const double flops =
      2 * (work_.fixed + work_.per_result * results + work_.under_root * std::sqrt(results));
  (call_.is_lowered() || gives_short ? counts.short_flops : counts.wide_flops)
      .fetch_add(flops, std::memory_order_relaxed);
  if (call_.is_fp8()) counts.fp8_flops.fetch_add(flops, std::memory_order_relaxed);
}

}  // namespace dropcast
