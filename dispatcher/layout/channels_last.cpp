#include "dispatcher/layout/channels_last.h"

#include <ATen/Parallel.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <c10/util/ScopeExit.h>

#include <algorithm>
#include <atomic>
#include <limits>

#include "dispatcher/call/plan.h"
#include "dispatcher/internals/autograd_state.h"
#include "dispatcher/internals/script_autocast.h"
#include "dispatcher/internals/tracing.h"
#include "dispatcher/state/job.h"
#include "dispatcher/state/options.h"
#include "kernels/device.h"
#include "kernels/later.h"
#include "kernels/launch.h"
#include "kernels/layout.h"
#include "kernels/raw_tensor.h"

namespace dropcast {
namespace {

// Smaller convolutions cost a launch, whatever their layout.
constexpr int64_t kSmallestChannelsLastInput = int64_t{1} << 15;

// Some of ATen's channels-last kernels count in 32 bits.
constexpr int64_t kLargestChannelsLast = std::numeric_limits<int32_t>::max();

std::atomic<bool> holds_script_fusion{false};
// Operators that are running on channels-last CPU tensors, and so may have helper threads.
std::atomic<int> running_kernels{0};

bool on_default_stream(const at::Tensor& tensor) {
  return kernels::current_stream(tensor.device()).id() == 0;
}

bool is_plainly_contiguous(const at::Tensor& tensor) {
  return tensor.is_contiguous() && tensor.suggest_memory_format() == c10::MemoryFormat::Contiguous;
}

// False if the job's own strides could decide the layout of a result.
bool has_usual_order(const at::Tensor& tensor) {
  int64_t previous = std::numeric_limits<int64_t>::max();
  for (int64_t dimension = 0; dimension < tensor.dim(); ++dimension) {
    const int64_t stride = tensor.stride(dimension);
    if (stride == 0 || tensor.size(dimension) == 1) continue;
    if (stride > std::exchange(previous, stride)) return false;
  }
  return true;
}

template <typename Visitor>
void visit_from(const Stack& stack, size_t first, Visitor visit) {
  for (size_t i = first; i < stack.size(); ++i) visit_tensors(stack[i], visit);
}

bool is_padded(const Plan& plan, const Stack& stack, size_t first) {
  if (plan.padding_index < 0) return false;
  const at::DimVector padding = stack[first + plan.padding_index].toDimVector();
  return std::any_of(padding.begin(), padding.end(), [](int64_t each) { return each != 0; });
}

bool may_stay_channels_last(const Plan& plan, const Stack& stack, size_t first) {
  bool may =
      plan.is_layout_blind && !is_padded(plan, stack, first) && !kernels::operators_are_observed();
  int64_t highest_rank = 0;
  int64_t lowest_changed_rank = std::numeric_limits<int64_t>::max();
  visit_from(stack, first, [&](const at::Tensor& tensor) {
    if (!may || !kernels::is_plain(tensor)) return void(may = false);
    highest_rank = std::max(highest_rank, tensor.dim());
    if (kernels::is_auto_channels_last(tensor))
      lowest_changed_rank = std::min(lowest_changed_rank, tensor.dim());
    // What autograd saved of an auto channels-last result is channels-last, but not marked.
    may = tensor.numel() <= kLargestChannelsLast &&
          (kernels::is_auto_channels_last(tensor)
               ? on_default_stream(tensor)
               : has_usual_order(tensor) || internals::backward_pass_id() >= 0);
  });
  // Broadcast to more dimensions, channels-last is no layout that could be passed on.
  return may && highest_rank <= lowest_changed_rank;
}

void match_layouts(c10::IValue& given, const at::Tensor& input) {
  const at::Tensor& gradient = given.toTensor();
  if (!kernels::is_channels_last(input)) return kernels::restore_layout(gradient);
  if (!kernels::is_channels_last(gradient) && gradient.sizes() == input.sizes()) {
    given = kernels::cast_to_channels_last(gradient, gradient.scalar_type());
  }
}

void run_unaware_of_layout(const c10::OperatorHandle& op, c10::DispatchKeySet keys, Stack* stack) {
  const c10::impl::ExcludeDispatchKeyGuard guard(kernels::kAutoChannelsLastKey);
  const bool may_have_helpers =
      keys.highestBackendKey() == c10::BackendComponent::CPUBit && !at::in_parallel_region();
  if (may_have_helpers) ++running_kernels;
  const auto end = c10::make_scope_exit([&] {
    if (may_have_helpers) --running_kernels;
  });
  op.redispatchBoxed(keys - c10::DispatchKeySet(kernels::kAutoChannelsLastKey), stack);
}

bool begins_channels_last(const Plan& plan, const at::Tensor& input) {
  const bool converts =
      plan.is_layout_blind && !options().keeps_layout && !Job::knows(Fact::compiles_for_strides) &&
      (input.dim() == 4 || input.dim() == 5) && input.numel() >= kSmallestChannelsLastInput &&
      is_plainly_contiguous(input) && on_default_stream(input) &&
      Job::knows(Fact::readers_are_hooked);
  if (converts && input.is_cuda() && internals::allow_script_fusion(false))
    holds_script_fusion = true;
  return converts;
}

}  // namespace

bool should_be_channels_last(const Call& call, Dtype dtype) {
  if (call.plan().policy.form != Form::convolution) return false;
  const at::Tensor& input = call.argument(0).toTensor();
  const at::Tensor& weight = call.argument(1).toTensor();
  // With no cast to join, only the window's transposes are quicker than cuDNN's own. Nor could
  // anything else hand the job an fp32 result in its layout as cheaply.
  if (!kernels::may_be_deferred(input) && (input.scalar_type() == dtype || wants_fp32_outputs())) {
    return false;
  }
  if (input.scalar_type() == dtype && input.is_contiguous(kernels::channels_innermost(input))) {
    return false;
  }
  return kernels::may_bypass_dispatcher({input, weight}) && weight.dim() == input.dim() &&
         is_plainly_contiguous(weight) && begins_channels_last(call.plan(), input);
}

bool should_read_channels_last(const Call& call, Dtype dtype) {
  if (call.plan().policy.rule == Rule::lower) return should_be_channels_last(call, dtype);
  const at::Tensor& input = call.argument(0).toTensor();
  return kernels::may_be_deferred(input) && begins_channels_last(call.plan(), input);
}

void intercept_channels_last(const c10::OperatorHandle& op, c10::DispatchKeySet keys,
                             Stack* stack) {
  // A kernel's helpers do not share its guard, and must not change the layout under it.
  if (running_kernels > 0 && at::in_parallel_region())
    return run_unaware_of_layout(op, keys, stack);
  const Plan& plan = plan_for(op);
  const size_t first = stack->size() - plan.argument_count;
  if (!may_stay_channels_last(plan, *stack, first)) {
    visit_from(*stack, first, kernels::restore_layout);
    return op.callBoxed(stack);
  }
  if (plan.needs_one_layout) match_layouts((*stack)[first], (*stack)[first + 1].toTensor());
  run_unaware_of_layout(op, keys, stack);
  // In place, the result is an argument, and keeps the layout that it came with.
  visit_from(*stack, first, [&](const at::Tensor& result) {
    if (!plan.writes) return kernels::inherit_layout(result);
    if (kernels::is_auto_channels_last(result)) kernels::pass_layout_to_gradients(result);
  });
}

void note_python_tensor() {
  if (Job::knows(Fact::reads_strides) && internals::is_running_fake_tensors()) {
    Job::learn(Fact::compiles_for_strides);
  }
}

void release_script_fusion() {
  if (holds_script_fusion.exchange(false)) internals::allow_script_fusion(true);
}

}  // namespace dropcast
