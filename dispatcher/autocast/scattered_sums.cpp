#include "dispatcher/autocast/scattered_sums.h"

#include "dispatcher/autocast/rules.h"
#include "dispatcher/tensors/cast.h"
#include "dispatcher/torch/autograd_state.h"

namespace dropcast {
namespace {

// Otherwise a pool's windows hardly overlap.
bool enlarges(const Call& call) {
  const std::optional<int64_t> outputs = call.tensor("grad_output").sym_numel().maybe_as_int();
  const std::optional<int64_t> inputs = call.tensor("self").sym_numel().maybe_as_int();
  return !outputs || !inputs || *outputs > *inputs;
}

// False where the index shows that no element gets more than a few terms: a mask picks each once,
// and a gather of one label a row has one term a row.
bool may_pile_up(const Call& call) {
  if (call.plan().policy.has(kPools)) return enlarges(call);
  constexpr int64_t kFewTerms = 4;
  const c10::IValue* const along = call.find("dim");
  bool has_index = false;
  bool is_long = false;
  call.visit([&](const Slot& /*slot*/, const at::Tensor& index) {
    if (index.is_floating_point() || index.is_complex()) return;
    has_index = true;
    if (index.scalar_type() == at::kBool) return;
    const c10::SymInt terms =
        along != nullptr && index.dim() > 1 ? index.sym_size(along->toInt()) : index.sym_numel();
    is_long = is_long || terms.maybe_as_int().value_or(INT64_MAX) > kFewTerms;
  });
  return is_long || !has_index;
}

// What the job made 16-bit is left to PyTorch where it is state, of which a copy could be huge.
bool updates_own_state(Call& call) {
  const Phase phase = call.context().phase;
  if (phase == Phase::backward) return internals::running_node_feeds_leaf();
  return phase == Phase::cast_disabled;
}

}  // namespace

bool run_scattered_sum(Call& call) {
  const Plan& plan = call.plan();
  if (!plan.policy.has(kScatters) || plan.is_users || !call.dtypes().has_16bit()) return false;
  const c10::IValue* const accumulates = call.find("accumulate");
  if ((accumulates != nullptr && !accumulates->toBool()) || names_its_dtype(call) ||
      (plan.policy.rule == Rule::fp32 && fp32_rule_widens(call) && !is_left_to_autocast(call)) ||
      !may_pile_up(call) || updates_own_state(call)) {
    return false;
  }
  const Promotion stored = call.dtypes().stored;
  call.cast_all(widened(stored.all().promoted()));
  call.run();
  if (!plan.writes) {
    call.replace_results([&](const at::Tensor& sum) { return cast(sum, stored.result()); });
  }
  return true;
}

}  // namespace dropcast
