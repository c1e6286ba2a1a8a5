#include "dispatcher/insight/narrowing.h"

#include "dispatcher/call/sites.h"
#include "dispatcher/insight/samples.h"
#include "dispatcher/internals/marks.h"
#include "dispatcher/state/job.h"
#include "kernels/raw_tensor.h"

namespace dropcast::check {
namespace {

// Undefined unless the call rounds it to `dtype`.
at::Tensor narrowed_data(const Call& call, Dtype dtype) {
  const Plan& plan = call.plan();
  if (plan.policy.form == Form::conversion && plan.dtype_index >= 0) {
    return call.argument(plan.dtype_index).toOptional<Dtype>() == dtype ? call.tensor(0)
                                                                        : at::Tensor();
  }
  // As into `torch.zeros(n, dtype=x.dtype)`.
  const bool copies_in = plan.name == "aten::copy_" && call.tensor(0).scalar_type() == dtype &&
                         !internals::is_lowered(call.tensor(0));
  return copies_in ? call.tensor(1) : at::Tensor();
}

}  // namespace

void watch_narrowing(Call& call) {
  if (!Job::knows(Fact::reads_lowered_dtype) || call.context().phase != Phase::forward) return;
  const at::Tensor data = narrowed_data(call, call.context().target);
  if (!data.defined() || !is_castable(data.scalar_type()) || is_16bit(data.scalar_type()) ||
      !kernels::is_plain(data) || !kernels::has_memory(data) || data.numel() == 0) {
    return;
  }
  Site& site = current_site(call.plan().name);
  if (!is_due(site.calls_to_sample++)) return;
  if (const std::optional<Sample> sample = error_of_rounding(data, call.context().target)) {
    note_narrowing(site, *sample);
  }
}

}  // namespace dropcast::check
