#include "dispatcher/rules/frozen_norms.h"

#include <c10/core/GradMode.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "dispatcher/deferred/window.h"
#include "dispatcher/internals/marks.h"
#include "dispatcher/rules/fp16_layer.h"
#include "dispatcher/scaling/layer_range.h"
#include "kernels/device.h"
#include "kernels/later.h"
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

void keep_finite(Call& call, scaling::LayerRange& range, const kernels::Tensors& operands) {
  const kernels::ProfilerRange profiled("dropcast::guard");
  kernels::LayerTensors tensors{.operands = operands, .casts = {}, .results = {}};
  call.visit_results([&](const at::Tensor& result) {
    if (result.scalar_type() == Dtype::Half && kernels::may_bypass_dispatcher(result)) {
      tensors.results.push_back(result);
    }
  });
  if (tensors.results.empty()) return;
  const c10::Device device = operands[0].device();
  if (const std::optional<kernels::DeviceFlag> flag = range.flag_on(device)) {
    if (!kernels::clip_later(tensors.results[0], *flag)) kernels::keep_finite(tensors, *flag);
  } else if (!kernels::is_capturing(kernels::current_stream(device))) {
    const deferred::OwnWaits no_flush;
    if (kernels::keep_finite(tensors)) range.note_misfit(scaling::Misfit::clipped_overflow);
  }
}

}  // namespace

bool is_frozen_norm_in_fp16(Call& call) {
  if (call.plan().policy.form != Form::normalization || call.plan().writes_to_out) return false;
  const at::Tensor input = call.tensor(0);
  return input.scalar_type() == Dtype::Half && internals::is_lowered(input) &&
         call.context().phase == Phase::forward && is_frozen(call) &&
         kernels::may_bypass_dispatcher(floats_of(call));
}

void guard_frozen_norm(Call& call, c10::function_ref<void()> run_operator) {
  const kernels::Tensors operands = floats_of(call);
  const std::shared_ptr<scaling::LayerRange> range = scaling::LayerRange::of(call);
  if (!range->is_wide() && range->is_due_for_trial(operands[0].device())) {
    range->note_trial();
    if (overflows_in_trial(call)) range->note_misfit(scaling::Misfit::overflow);
  }
  if (range->is_wide()) {
    call.widen_lowered();
    call.read_dtypes();
    return run_operator();
  }
  range->note_call();
  run_operator();
  keep_finite(call, *range, operands);
}

}  // namespace dropcast
