#include "dispatcher/rules/stand_ins.h"

#include <c10/core/GradMode.h>

#include "dispatcher/cache/activation_cache.h"
#include "dispatcher/call/operands.h"
#include "dispatcher/deferred/window.h"
#include "dispatcher/layout/channels_last.h"
#include "dispatcher/rules/growth.h"
#include "dispatcher/rules/numbers.h"
#include "dispatcher/rules/running_sums.h"
#include "dispatcher/state/exposed_memory.h"
#include "dispatcher/state/options.h"
#include "kernels/cast.h"
#include "kernels/layout.h"
#include "kernels/stand_in.h"
#include "policies/elementwise.h"

namespace dropcast {
namespace {

// Tells one linear layer from the next, for the activation cache.
const void* reader_of(const Call& call) {
  const Fusion fusion = call.plan().policy.fusion;
  if (fusion != Fusion::linear && fusion != Fusion::addmm) return nullptr;
  return call.argument(fusion == Fusion::linear ? 1 : 2).toTensor().const_data_ptr();
}

class Narrowing {
 public:
  Narrowing(Call& call, Dtype dtype, kernels::Overflow overflow)
      : call_(call), dtype_(dtype), overflow_(overflow) {}

  at::Tensor of(const Slot& slot, const at::Tensor& wide) {
    const bool channels_last = slot.index == 0 && should_read_channels_last(call_, dtype_);
    at::Tensor narrow = kernels::original_of(wide, dtype_, channels_last);
    if (!narrow.defined()) narrow = copies.emplace_back(copy_of(wide, channels_last));
    kernels::record_narrowing(wide, narrow);
    internals::mark_lowered(narrow, is_stand_in(wide) ? internals::additions_in(wide) : 0);
    if (internals::has_grad_mark(wide)) internals::mark_would_need_grad(narrow);
    any_channels_last = any_channels_last || channels_last;
    return narrow;
  }

  kernels::Tensors copies;
  bool any_channels_last = false;

 private:
  at::Tensor copy_of(const at::Tensor& wide, bool channels_last) const {
    if (!channels_last) {
      at::Tensor shared = activation_cache::fetch(wide, dtype_, reader_of(call_), overflow_);
      if (shared.defined()) return shared;
    }
    const c10::NoGradGuard no_history;
    return channels_last ? kernels::cast_to_channels_last(wide, dtype_, overflow_)
                         : kernels::cast(wide, dtype_, overflow_);
  }

  Call& call_;
  Dtype dtype_;
  kernels::Overflow overflow_;
};

at::Tensor marked(at::Tensor tensor, int additions) {
  if (kernels::is_plain(tensor)) internals::mark_lowered(tensor, additions);
  return tensor;
}

// A view stays one, as that of an unbatched convolution is: autograd treats a write to it
// otherwise.
at::Tensor stand_in_for(const at::Tensor& result, bool may_seal) {
  const auto widen = [&](const at::Tensor& each) {
    return marked(may_seal ? kernels::stand_in_for(each) : kernels::cast(each, Dtype::Float),
                  internals::additions_in(result));
  };
  if (!result.is_view() || !result.requires_grad() || !kernels::is_plain(result) ||
      !result._base().is_contiguous() || result._base().storage_offset() != 0) {
    return widen(result);
  }
  const at::Tensor base = widen(at::Tensor(result._base()));
  const deferred::OnlyViews only_views(base);
  if (result.is_contiguous() && result.numel() == base.numel()) return base.view(result.sizes());
  return base.as_strided(result.sizes(), result.strides(), result.storage_offset());
}

// Nothing if a lowered tensor in their place would not have given another.
std::optional<int> additions_behind_results(Call& call) {
  const Policy& policy = call.plan().policy;
  const bool only_copies = policy.rule == Rule::keep && policy.form == Form::plain;
  if (!only_copies && (policy.rule != Rule::promote || policy.form == Form::per_index)) {
    return std::nullopt;
  }
  bool all = true;
  int terms = 0;
  int longest = 0;
  call.visit([&](const Slot& slot, const at::Tensor& tensor) {
    if (is_number(tensor)) return;
    ++terms;
    if (internals::has_stand_in_mark(tensor)) {
      longest = std::max(longest, internals::additions_in(tensor));
    } else if (is_castable(tensor.scalar_type()) ? tensor.dim() > 0 || policy.has(kAdds)
                                                 : slot.is_term && tensor.dtype() != c10::kBool) {
      all = false;
    }
  });
  const Dtype target = call.context().target;
  const int additions =
      std::max(additions_after(policy, terms, longest), additions_to_cover(call, target));
  const ElementwiseFacts facts{.phase = call.context().phase,
                               .has_lowered = true,
                               .has_complex = call.dtypes().has_complex,
                               .has_misfit_number = has_misfit_number(call, target),
                               .may_leave_range = may_leave_range(call, target),
                               .additions = additions};
  return all && stands_in_too(facts) ? std::optional(facts.additions) : std::nullopt;
}

}  // namespace

bool is_stand_in(const at::Tensor& tensor) {
  return internals::has_stand_in_mark(tensor) &&
         internals::has_stand_in_mark(kernels::base_of(tensor)) && !is_python_parameter(tensor);
}

bool narrow_stand_ins(Call& call, Dtype dtype) {
  if (!call.dtypes().has_stand_in || kernels::operators_are_observed()) return false;
  const bool is_layer = call.plan().policy.rule == Rule::lower;
  Narrowing narrowing(call, dtype, kernels::Overflow::infinity);
  call.replace([&](const Slot& slot, const at::Tensor& tensor, size_t /*position*/) {
    if (slot.role != Role::data || (!is_layer && slot.index != 0) || !is_stand_in(tensor) ||
        !kernels::is_plain(tensor) || !kernels::has_memory(tensor)) {
      return at::Tensor();
    }
    // Whoever has the address may have written more digits.
    const c10::Storage& storage = kernels::storage_of(tensor);
    if (!is_layer && (is_exposed(storage) || is_address_taken(storage))) return at::Tensor();
    return narrowing.of(slot, tensor);
  });
  call.read_dtypes();
  return narrowing.any_channels_last;
}

kernels::Tensors narrow_operands(Call& call, Dtype dtype) {
  const Plan& plan = call.plan();
  Narrowing narrowing(call, dtype, kernels::Overflow::saturate);
  call.replace([&](const Slot& slot, const at::Tensor& tensor, size_t /*position*/) {
    // An addend and a recurrent layer's state may stay fp32, and a parameter's copy is cached.
    const bool is_input = slot.index == 0 && !plan.has_addend;
    const bool is_cast = slot.role == Role::data && (slot.index != 0 || is_input) &&
                         (is_input || plan.policy.form != Form::recurrent) &&
                         (!is_parameter(tensor) || (is_input && plan.policy.form != Form::product));
    return is_cast && tensor.scalar_type() != dtype ? narrowing.of(slot, tensor) : at::Tensor();
  });
  call.read_dtypes();
  return std::move(narrowing.copies);
}

void widen_results(Call& call) {
  // The job could get at a gradient that passes through to a 16-bit tensor of its own.
  const bool may_seal = !call.dtypes().has_own_16bit;
  call.replace_results([&](const at::Tensor& result) {
    return internals::is_lowered(result) ? stand_in_for(result, may_seal) : at::Tensor();
  });
}

AmongStandIns::AmongStandIns(Call& call) : call_(call) {
  if (!call.is_served() || !wants_fp32_outputs()) return;
  const ArgumentDtypes& dtypes = call.dtypes();
  if (call.plan().reads_originals && call.context().phase == Phase::forward && !dtypes.mixed()) {
    is_channels_last_ = narrow_stand_ins(call, call.context().target);
    is_narrowed_ = dtypes.has_lowered;
  }
  if (!is_narrowed_) additions_ = additions_behind_results(call);
  if (additions_ || !call.plan().writes) return;
  call.visit([](const Slot& slot, const at::Tensor& tensor) {
    if (!slot.written || !internals::has_stand_in_mark(tensor)) return;
    internals::clear_marks(tensor);
    internals::clear_marks(kernels::base_of(tensor));
  });
}

void AmongStandIns::finish() {
  if (is_channels_last_) call_.visit_results(kernels::inherit_layout);
  if (is_narrowed_) return widen_results(call_);
  if (!additions_) return;
  call_.visit_results([&](const at::Tensor& result) {
    if (result.scalar_type() != Dtype::Float || !kernels::is_plain(result)) return;
    internals::mark_lowered(result, *additions_);
    // A composite's result can be a view of a tensor that nobody else has.
    if (result.is_view() && result._base().use_count() == 1) {
      internals::mark_lowered(result._base(), *additions_);
    }
  });
}

}  // namespace dropcast
