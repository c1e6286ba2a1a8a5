#include "dispatcher/rules/saved_operands.h"

#include <c10/core/GradMode.h>

#include "dispatcher/deferred/window.h"
#include "dispatcher/internals/saved_tensor_hooks.h"
#include "dispatcher/state/thread.h"
#include "kernels/cast.h"
#include "kernels/formats.h"
#include "kernels/launch.h"
#include "kernels/raw_tensor.h"
#include "policies/promotion.h"

namespace dropcast {
namespace {

class CastingHooks final : public torch::autograd::SavedVariableHooks {
 public:
  explicit CastingHooks(internals::SavedTensorHooks of_job) : of_job_(std::move(of_job)) {}

  void call_pack_hook(const at::Tensor& saved) override {
    if (!is_16bit(saved.scalar_type())) return of_job_->call_pack_hook(saved);
    dtype_ = saved.scalar_type();
    if (kernels::is_plain(saved) && kernels::is_channels_last(saved))
      layout_ = kernels::channels_innermost(saved);
    of_job_->call_pack_hook(this_thread().saved_operands->as_seen(saved));
  }

  at::Tensor call_unpack_hook() override {
    at::Tensor seen = of_job_->call_unpack_hook();
    if (!dtype_) return seen;
    const c10::NoGradGuard no_history;
    const c10::impl::ExcludeDispatchKeyGuard uncast(c10::autocast_dispatch_keyset);
    // As in fp16's forward pass. A mask may hold fp32's lowest number.
    const auto overflow =
        *dtype_ == c10::kHalf ? kernels::Overflow::saturate : kernels::Overflow::infinity;
    return kernels::may_bypass_dispatcher(seen)
               ? kernels::values_of(seen, *dtype_, layout_, overflow)
               : kernels::cast(seen, *dtype_, overflow);
  }

  std::optional<std::pair<c10::SafePyObject, c10::SafePyObject>> retrieve_unpack_hook_data()
      const override {
    return of_job_->retrieve_unpack_hook_data();
  }

 private:
  internals::SavedTensorHooks of_job_;
  std::optional<c10::ScalarType> dtype_;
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

void SavedOperands::add(const at::Tensor& operand, const at::Tensor& copy) {
  if (operand.scalar_type() == seen_ && kernels::is_plain(operand) && kernels::is_plain(copy)) {
    operands_and_copies_.emplace_back(operand, copy);
  }
}

void note_copy_of_operand(const at::Tensor& operand, const at::Tensor& copy) {
  if (SavedOperands* const layer = this_thread().saved_operands) layer->add(operand, copy);
}

at::Tensor SavedOperands::as_seen(const at::Tensor& saved) const {
  if (!kernels::is_plain(saved)) return kernels::cast(saved, seen_);
  for (const auto& [operand, copy] : operands_and_copies_) {
    if (saved.is_same(copy)) return operand;
  }
  for (const auto& [operand, copy] : operands_and_copies_) {
    if (!kernels::is_same_storage(kernels::storage_of(saved), kernels::storage_of(copy)) ||
        operand.strides() != copy.strides()) {
      continue;
    }
    const int64_t offset = saved.storage_offset() - copy.storage_offset();
    if (offset < 0) continue;
    // Hooks tell activations from weights by their history, and are called without grad mode.
    const c10::AutoGradMode with_history(true);
    const deferred::OnlyViews only_views(operand);
    return operand.as_strided(saved.sizes(), saved.strides(), operand.storage_offset() + offset);
  }
  const c10::MemoryFormat layout =
      is_channels_last_ ? c10::MemoryFormat::Contiguous : c10::MemoryFormat::Preserve;
  return kernels::has_memory(saved) && !kernels::operators_are_observed()
             ? kernels::handed_over(saved, seen_, layout)
             : saved.to(seen_);
}

}  // namespace dropcast
