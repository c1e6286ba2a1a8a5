#include "dispatcher/layers/saved_operands.h"

#include <c10/core/GradMode.h>

#include "dispatcher/launch/launch.h"
#include "dispatcher/lazy/window.h"
#include "dispatcher/precision/scale.h"
#include "dispatcher/state/thread.h"
#include "dispatcher/tensors/cast.h"
#include "dispatcher/tensors/formats.h"
#include "dispatcher/torch/raw_tensor.h"
#include "dispatcher/torch/saved_tensor_hooks.h"
#include "policies/promotion.h"

namespace dropcast {
namespace {

class CastingHooks final : public torch::autograd::SavedVariableHooks {
 public:
  explicit CastingHooks(internals::SavedTensorHooks of_job) : of_job_(std::move(of_job)) {}

  void call_pack_hook(const at::Tensor& saved) override {
    if (!is_16bit(saved.scalar_type())) return of_job_->call_pack_hook(saved);
    dtype_ = saved.scalar_type();
    if (is_plain(saved) && is_channels_last(saved)) layout_ = channels_innermost(saved);
    const SavedOperands::Seen seen = this_thread().saved_operands->as_seen(saved);
    factor_ = seen.factor;
    of_job_->call_pack_hook(seen.tensor);
  }

  at::Tensor call_unpack_hook() override {
    at::Tensor seen = of_job_->call_unpack_hook();
    if (!dtype_) return seen;
    const c10::NoGradGuard no_history;
    const c10::impl::ExcludeDispatchKeyGuard uncast(c10::autocast_dispatch_keyset);
    if (factor_.defined()) seen = times(seen, factor_, *dtype_);
    // A mask may hold fp32's lowest number.
    if (*dtype_ == c10::kHalf) seen = cast(seen, *dtype_, Overflow::saturate);
    return may_bypass_dispatcher(seen) ? values_of(seen, *dtype_, layout_) : cast(seen, *dtype_);
  }

  std::optional<std::pair<c10::SafePyObject, c10::SafePyObject>> retrieve_unpack_hook_data()
      const override {
    return of_job_->retrieve_unpack_hook_data();
  }

 private:
  internals::SavedTensorHooks of_job_;
  std::optional<c10::ScalarType> dtype_;
  at::Tensor factor_;
  c10::MemoryFormat layout_ = c10::MemoryFormat::Preserve;
};

internals::SavedTensorHooks cast_inside_layers(internals::SavedTensorHooks of_job) {
  if (this_thread().saved_operands == nullptr) return of_job;
  return std::make_unique<CastingHooks>(std::move(of_job));
}

}  // namespace

SavedOperands::SavedOperands(c10::ScalarType seen, bool is_channels_last)
    : seen_(seen),
      is_channels_last_(is_channels_last),
      outer_(std::exchange(this_thread().saved_operands, this)) {
  internals::wrap_saved_tensor_hooks(cast_inside_layers);
}

SavedOperands::~SavedOperands() {
  this_thread().saved_operands = outer_;
}

void SavedOperands::add(const at::Tensor& operand, const at::Tensor& copy,
                        const at::Tensor& factor) {
  if (operand.scalar_type() == seen_ && is_plain(operand) && is_plain(copy)) {
    operands_.push_back({{operand, factor}, copy});
  }
}

void note_copy_of_operand(const at::Tensor& operand, const at::Tensor& copy,
                          const at::Tensor& factor) {
  if (SavedOperands* const layer = this_thread().saved_operands) layer->add(operand, copy, factor);
}

SavedOperands::Seen SavedOperands::as_seen(const at::Tensor& saved) const {
  if (!is_plain(saved)) return {cast(saved, seen_), {}};
  for (const auto& [seen, copy] : operands_) {
    if (saved.is_same(copy)) return seen;
  }
  for (const auto& [seen, copy] : operands_) {
    const at::Tensor& operand = seen.tensor;
    if (!is_same_storage(storage_of(saved), storage_of(copy)) ||
        operand.strides() != copy.strides()) {
      continue;
    }
    const int64_t offset = saved.storage_offset() - copy.storage_offset();
    if (offset < 0) continue;
    // Hooks tell activations from weights by their history, and are called without grad mode.
    const c10::AutoGradMode with_history(true);
    const lazy::OnlyViews only_views(operand);
    return {operand.as_strided(saved.sizes(), saved.strides(), operand.storage_offset() + offset),
            seen.factor};
  }
  const c10::MemoryFormat layout =
      is_channels_last_ ? c10::MemoryFormat::Contiguous : c10::MemoryFormat::Preserve;
  const bool may_be_backed = has_memory(saved) && !operators_are_observed();
  return {may_be_backed ? handed_over(saved, seen_, layout) : saved.to(seen_), {}};
}

}  // namespace dropcast
