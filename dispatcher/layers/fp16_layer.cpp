#include "dispatcher/layers/fp16_layer.h"

#include <c10/core/GradMode.h>

#include <algorithm>
#include <array>

#include "dispatcher/call/numbers.h"
#include "dispatcher/call/operands.h"
#include "dispatcher/launch/launch.h"
#include "dispatcher/layers/linear.h"
#include "dispatcher/lazy/products.h"
#include "dispatcher/lazy/window.h"
#include "dispatcher/precision/gradient_scale.h"
#include "dispatcher/precision/lost_rows.h"
#include "dispatcher/precision/scaled_node.h"
#include "dispatcher/state/options.h"
#include "dispatcher/torch/device.h"
#include "dispatcher/torch/profiler_range.h"
#include "dispatcher/torch/random_state.h"

namespace dropcast {
namespace {

Tensors factors_of(const Call& call) {
  Tensors factors;
  call.visit([&](const Slot& slot, const at::Tensor& tensor) {
    const bool is_added = slot.role == Role::bias || slot.role == Role::mask ||
                          (slot.index == 0 && call.plan().has_addend);
    if (is_castable(tensor.scalar_type()) && !is_added) factors.push_back(tensor);
  });
  return factors;
}

bool has_dropout(const Call& call) {
  return std::ranges::any_of(std::array<ArgumentName, 2>{"dropout", "dropout_p"},
                             [&](ArgumentName name) {
                               const c10::IValue* const rate = call.find(name);
                               return rate != nullptr && !is_zero(*rate);
                             });
}

// The cache would take a trial for a use that the weight has outlived, though FSDP may yet free it.
void cast_weights_afresh(Call& call) {
  if (call.plan().policy.form == Form::recurrent) return;
  call.replace([&](const Slot& slot, const at::Tensor& tensor, size_t /*position*/) {
    const bool is_weight = slot.role == Role::weight || slot.role == Role::bias ||
                           (is_parameter(tensor) && slot.role == Role::data);
    return is_weight ? call.cast_copy(slot, tensor, Dtype::Half) : at::Tensor();
  });
}

// Zeros are exact, and so is their product. A cast to fp16 is read first, since the factor that was
// given may be pending.
bool underflows(at::TensorList given_factors, at::TensorList factors, at::TensorList results) {
  const lazy::OwnWaits no_flush;
  bool has_zeros = false;
  for (size_t i = 0; i < factors.size(); ++i) {
    if (largest_in(factors[i]) < kSmallestInFp16) {
      if (largest_in(given_factors[i]) > 0) return true;
      has_zeros = true;
    }
  }
  return std::ranges::any_of(results, [&](const at::Tensor& result) {
    const double largest = largest_in(result);
    return largest < kSmallestInFp16 && (largest > 0 || !has_zeros);
  });
}

// Those of dropcast's own linear layer are written in fp32, where nothing overflows.
bool has_wide_gradients(const at::Tensor& result, at::TensorList factors) {
  const auto is_own_half = [](const at::Tensor& each) {
    return each.scalar_type() == Dtype::Half && is_parameter(each);
  };
  return result.grad_fn()->name() == kLinearNode &&
         has_wide_product(result.device(), Dtype::Half) &&
         std::ranges::none_of(factors, is_own_half);
}

// The operands whose own Inf or NaN would reach the result.
Tensors floats_of(const Call& call) {
  Tensors floats;
  const bool ignores_addend = call.plan().has_addend && is_zero(call["beta"]);
  call.visit([&](const Slot& slot, const at::Tensor& tensor) {
    if (is_castable(tensor.scalar_type()) && (slot.index != 0 || !ignores_addend)) {
      floats.push_back(tensor);
    }
  });
  return floats;
}

}  // namespace

Fp16Layer::Fp16Layer(Call& call, Lowering& lowering) : call_(call), lowering_(lowering) {
  const Tensors floats = floats_of(call);
  if (!lowering.is_lowered() || floats.empty() || !may_bypass_dispatcher(floats)) return;
  device_ = floats[0].device();
  range_ = scaling::LayerRange::of(call);
  // With no flag the host would have to look, which a capture forbids.
  if (!range_->flag_on(device_) && is_capturing(current_stream(device_))) {
    range_.reset();
  }
}

bool Fp16Layer::run(c10::function_ref<void()> run_operator) {
  if (range_) {
    if (range_->is_wide() || (misfits_in_trial(run_operator) && range_->is_wide())) return false;
    range_->note_call();
  }
  const internals::GraphPosition first_node = internals::next_node_position();
  cast_operands();
  const Tensors factors = factors_of(call_);
  run_operator();
  note_for_backward(first_node, factors);
  if (has_overflowed_) range_->note_misfit(scaling::Misfit::clipped_overflow);
  return true;
}

bool Fp16Layer::misfits_in_trial(c10::function_ref<void()> run_operator) {
  if (!range_->is_due_for_trial(device_)) return false;
  const bool is_first = range_->note_trial();
  was_tried_ = true;
  const ProfilerRange range("dropcast::try_layer");
  const Call::Arguments given = call_.save_arguments();
  const at::Tensor random_state =
      has_dropout(call_) ? exchange_random_state(device_, {}) : at::Tensor();
  bool has_underflowed = false;
  {
    const c10::NoGradGuard no_history;
    is_trial_ = true;
    const Tensors given_factors = factors_of(call_);
    cast_operands();
    cast_weights_afresh(call_);
    const Tensors factors = factors_of(call_);
    run_operator();
    is_trial_ = false;
    // By the second call, a weight that began as zeros may be faint on its way up.
    has_underflowed = is_first && underflows(given_factors, factors, tensors_.results);
  }
  if (random_state.defined()) exchange_random_state(device_, random_state);
  call_.restore_arguments(given);
  tensors_ = {};
  const bool has_overflowed = std::exchange(has_overflowed_, false);
  if (!has_overflowed && !has_underflowed) return false;
  range_->note_misfit(has_overflowed ? scaling::Misfit::overflow : scaling::Misfit::underflow);
  return true;
}

void Fp16Layer::cast_operands() {
  if (!range_) return;
  tensors_.casts = lowering_.cast_data();
  tensors_.operands = floats_of(call_);
}

void Fp16Layer::follow_padding() {
  if (!range_) return;
  const Tensors padded = floats_of(call_);
  for (size_t i = 0; i < padded.size(); ++i) {
    for (at::Tensor& cast : tensors_.casts) {
      if (cast.is_same(tensors_.operands[i])) tensors_.operands[i] = cast = padded[i];
    }
  }
}

void Fp16Layer::guard() {
  if (!range_) return;
  const ProfilerRange range("dropcast::guard");
  call_.visit_results([&](const at::Tensor& result) {
    if (result.scalar_type() == Dtype::Half && may_bypass_dispatcher(result)) {
      tensors_.results.push_back(result);
    }
  });
  const std::optional<DeviceFlag> flag = range_->flag_on(device_);
  if (flag && !is_trial_) {
    if (!lazy::guard_product(tensors_, *flag)) keep_finite(tensors_, *flag);
    return;
  }
  const lazy::OwnWaits no_flush;
  // Inside a composite, an overflow may have become NaN.
  has_overflowed_ = keep_finite(tensors_) ||
                    (is_trial_ && !are_finite(tensors_.results) && are_finite(tensors_.operands));
}

void Fp16Layer::note_for_backward(internals::GraphPosition first_node,
                                  at::TensorList factors) const {
  Tensors results;
  call_.visit_results([&](const at::Tensor& result) {
    if (result.requires_grad() && result.grad_fn()) results.push_back(result);
  });
  if (results.empty() || !options().scales_loss) return;
  scaling::LayerNote note;
  if (!factors.empty() && !has_wide_gradients(results[0], factors)) {
    note.norm = bound_on_norms(factors);
  } else if (!factors.empty() && factors[0].requires_grad() &&
             pays_to_narrow_input_gradient(factors[0].numel(), factors[1].numel())) {
    note.norm = bound_on_norms(factors[1]);
    vouch_for_input_gradient(results[0]);
  }
  if (was_tried_ && results[0].grad_fn()->name() == kLinearNode) {
    note.input_row_sizes = scaling::row_sizes(factors[0]);
    note.on_lost_rows = [range = range_] { range->note_misfit(scaling::Misfit::lost_rows); };
  }
  scaling::note_fp16_layer(results, first_node, note);
}

}  // namespace dropcast
