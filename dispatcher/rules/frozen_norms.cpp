#include "dispatcher/rules/frozen_norms.h"

#include <c10/core/GradMode.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "dispatcher/deferred/window.h"
#include "dispatcher/internals/marks.h"
#include "dispatcher/scaling/layer_range.h"
#include "kernels/launch.h"
#include "kernels/profiler_range.h"

namespace dropcast {
namespace {

bool is_frozen(const Call& call) {
  return std::ranges::any_of(std::array{"training", "use_input_stats"}, [&](const char* name) {
    const c10::IValue* const learns = call.argument(name);
    return learns != nullptr && !learns->toBool();
  });
}

bool overflows_in_trial(Call& call) {
  const kernels::ProfilerRange range("dropcast::try_layer");
  const Call::Arguments given = call.save_arguments();
  const c10::NoGradGuard no_history;
  call.cast_all(Dtype::Float);
  call.run();
  kernels::Tensors results;
  call.visit_results([&](const at::Tensor& result) { results.push_back(result); });
  call.restore_arguments(given);
  const deferred::OwnWaits no_flush;
  const double largest = kernels::largest_in(results[0]);
  return std::isfinite(largest) && largest > kernels::cuda::kLargestFp16Result;
}

}  // namespace

bool frozen_norm_outgrows_fp16(Call& call) {
  if (call.plan().policy.form != Form::normalization || call.plan().writes_to_out) return false;
  const at::Tensor input = call.tensor(0);
  if (input.scalar_type() != Dtype::Half || !internals::is_lowered(input) ||
      call.context().phase != Phase::forward || !is_frozen(call) ||
      !kernels::may_bypass_dispatcher(input)) {
    return false;
  }
  const std::shared_ptr<scaling::LayerRange> range = scaling::LayerRange::of(call);
  if (!range->is_wide() && range->is_due_for_trial(input.device())) {
    range->note_trial();
    if (overflows_in_trial(call)) range->note_misfit(scaling::Misfit::overflow);
  }
  if (range->is_wide()) return true;
  range->note_call();
  return false;
}

}  // namespace dropcast
