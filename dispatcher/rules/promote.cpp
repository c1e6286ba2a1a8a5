#include <algorithm>

#include "dispatcher/rules/numbers.h"
#include "dispatcher/rules/rules.h"
#include "dispatcher/rules/running_sums.h"
#include "policies/scalars.h"

namespace dropcast {
namespace {

// Whether a call that would give a 16-bit result should give fp32 instead.
bool needs_fp32(Call& call, Dtype dtype, int additions) {
  const Phase phase = call.context().phase;
  if (phase == Phase::backward) return false;
  if (phase == Phase::forward && rounds_integers(call)) return true;
  return call.survey().has_lowered &&
         (phase == Phase::fenced || call.survey().has_complex || additions > kMaxShortAdditions ||
          has_misfit_number(call, dtype));
}

void promote_functional(Call& call, int additions) {
  const Survey& survey = call.survey();
  const Policy& policy = call.plan().policy;
  const Dtype dtype = survey.stored.result();
  if (is_short(dtype) && needs_fp32(call, dtype, additions)) return call.cast_all(Dtype::Float);
  if (is_short(dtype) && policy.has(kStoresScalar)) fit_stored_numbers(call, dtype);
  if (survey.mixed() && !policy.has(kMixesNatively)) call.cast_all(dtype);
}

void promote_writing(Call& call) {
  const Policy& policy = call.plan().policy;
  Dtype destination = Dtype::Undefined;
  call.visit([&](const Slot& slot, const at::Tensor& tensor) {
    if (slot.written && destination == Dtype::Undefined) destination = tensor.scalar_type();
  });
  if (is_short(destination) && policy.has(kStoresScalar)) fit_stored_numbers(call, destination);
  if (!call.survey().mixed() || (policy.has(kMixesNatively) && !policy.has(kStoresScalar))) return;

  // Casting the sources saves two passes over a destination that may be much larger.
  if (policy.has(kFollowsDestination) && is_castable(destination)) {
    return call.replace([&](const Slot& slot, const at::Tensor& tensor, size_t /*position*/) {
      return call.stand_in(slot, tensor, destination, kernels::Overflow::saturate);
    });
  }
  call.cast_all(call.survey().stored.all().promoted());
}

// The kernels take parameters and statistics in the input's dtype, or in fp32 beside 16-bit input.
void promote_normalization(Call& call) {
  if (call.survey().has_lowered && call.context().phase == Phase::fenced) {
    call.widen_lowered();
    call.survey_again();
  }
  if (!call.survey().mixed() && !call.survey().has_lowered) return;
  if (call.survey().stored.all().has(Dtype::Double)) return call.cast_all(Dtype::Double);
  call.replace([&](const Slot& slot, const at::Tensor& tensor, size_t /*position*/) {
    const bool follows_input = slot.role == Role::data;
    return follows_input ? at::Tensor() : call.stand_in(slot, tensor, Dtype::Float);
  });
}

void promote_per_index(Call& call) {
  const Policy& element = call.plan().element_policy;
  const bool widens = element.rule == Rule::fp32 && fp32_rule_widens(call);
  if (!widens && (!call.survey().mixed() || element.has(kMixesNatively))) return;

  std::vector<DtypeSet> columns;
  for (const Slot& slot : call.plan().tensors) {
    const c10::IValue& list = call.argument(slot.index);
    if (slot.role == Role::exempt || !list.isList()) continue;
    columns.resize(std::max(columns.size(), list.toListRef().size()));
    size_t position = 0;
    visit_tensors(list, [&](const at::Tensor& tensor) {
      columns[position++].add(widens ? widened(tensor.scalar_type()) : tensor.scalar_type());
    });
  }
  call.replace([&](const Slot& slot, const at::Tensor& tensor, size_t position) {
    if (!call.argument(slot.index).isList()) return at::Tensor();
    return call.stand_in(slot, tensor, columns[position].promoted());
  });
}

}  // namespace

void apply_promote(Call& call) {
  const int additions = call.survey().has_lowered ? additions_after(call) : 0;
  const Form form = call.plan().policy.form;
  if (form == Form::normalization) {
    promote_normalization(call);
  } else if (form == Form::per_index) {
    promote_per_index(call);
  } else if (call.plan().writes) {
    promote_writing(call);
  } else {
    promote_functional(call, additions);
  }
  call.run();
  // In a list, the job's own 16-bit results cannot be told from the others.
  if (form != Form::per_index || !call.survey().has_own_short) {
    call.inherit_marks(std::min(additions, kMaxShortAdditions));
  }
}

}  // namespace dropcast
