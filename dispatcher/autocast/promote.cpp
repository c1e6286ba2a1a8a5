#include <algorithm>

#include "dispatcher/autocast/rules.h"
#include "dispatcher/call/numbers.h"

namespace dropcast {
namespace {

void promote_functional(Call& call) {
  const ArgumentDtypes& dtypes = call.dtypes();
  const Policy& policy = call.plan().policy;
  const Dtype dtype = dtypes.stored.result();
  if (is_16bit(dtype) && policy.has(kStoresScalar)) fit_stored_numbers(call, dtype);
  if (dtypes.mixed() && !policy.has(kMixesNatively)) call.cast_all(dtype);
}

void promote_writing(Call& call) {
  const Policy& policy = call.plan().policy;
  Dtype destination = Dtype::Undefined;
  call.visit([&](const Slot& slot, const at::Tensor& tensor) {
    if (slot.written && destination == Dtype::Undefined) destination = tensor.scalar_type();
  });
  if (is_16bit(destination) && policy.has(kStoresScalar)) fit_stored_numbers(call, destination);
  if (!call.dtypes().mixed() || (policy.has(kMixesNatively) && !policy.has(kStoresScalar))) return;

  // Casting the sources saves two passes over a destination that may be much larger.
  if (policy.has(kFollowsDestination) && is_castable(destination)) {
    return call.replace([&](const Slot& slot, const at::Tensor& tensor, size_t /*position*/) {
      return call.cast_copy(slot, tensor, destination, Overflow::saturate);
    });
  }
  call.cast_all(call.dtypes().stored.all().promoted());
}

// The kernels take parameters and statistics in the input's dtype, or in fp32 beside 16-bit input.
void promote_normalization(Call& call) {
  if (!call.dtypes().mixed()) return;
  if (call.dtypes().stored.all().has(Dtype::Double)) return call.cast_all(Dtype::Double);
  call.replace([&](const Slot& slot, const at::Tensor& tensor, size_t /*position*/) {
    const bool follows_input = slot.role == Role::data;
    return follows_input ? at::Tensor() : call.cast_copy(slot, tensor, Dtype::Float);
  });
}

void promote_per_index(Call& call) {
  const Policy& element = call.plan().element_policy;
  const bool widens = element.rule == Rule::fp32 && fp32_rule_widens(call);
  if (!widens && (!call.dtypes().mixed() || element.has(kMixesNatively))) return;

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
    return call.cast_copy(slot, tensor, columns[position].promoted());
  });
}

}  // namespace

void apply_promote(Call& call) {
  const Form form = call.plan().policy.form;
  if (form == Form::normalization) {
    promote_normalization(call);
  } else if (form == Form::per_index) {
    promote_per_index(call);
  } else if (call.plan().writes) {
    promote_writing(call);
  } else {
    promote_functional(call);
  }
  call.run();
}

}  // namespace dropcast
