#include "dispatcher/intercept/dry_run.h"

#include <c10/core/GradMode.h>

#include <unordered_map>
#include <unordered_set>

#include "dispatcher/precision/past_calls.h"
#include "dispatcher/precision/trails.h"
#include "dispatcher/state/job.h"
#include "dispatcher/torch/marks.h"
#include "dispatcher/torch/raw_tensor.h"
#include "dispatcher/torch/transformed.h"
#include "support/invariant.h"

namespace dropcast::dry_run {

struct State {
  std::unordered_set<const c10::StorageImpl*> of_job;
  std::unordered_set<const c10::StorageImpl*> refused;
  bool has_met_side_effect = false;
  std::optional<Step> step;  // that the job is in
};

namespace {

const c10::StorageImpl* memory_of(const at::Tensor& tensor) {
  return storage_of(tensor).unsafeGetStorageImpl();
}

bool has_side_effect(const Call& call) {
  const c10::IValue* const generator = call.find("generator");
  const Plan& plan = call.plan();
  return (!plan.is_aten && !plan.name.starts_with("prims::")) ||
         (generator != nullptr && !generator->isNone());
}

}  // namespace

void begin(at::TensorList jobs_tensors) {
  DROPCAST_ASSERT(!is_under_way());
  auto state = std::make_shared<State>();
  for (const at::Tensor& tensor : jobs_tensors) state->of_job.insert(memory_of(tensor));
  // With gradients off, a step's closure would be taken for its update, which is not lowered.
  if (c10::GradMode::is_enabled()) state->step = std::exchange(this_thread().step, std::nullopt);
  this_thread().dry_run = std::move(state);
  Job::hold_slow_path();
}

void end() {
  DROPCAST_ASSERT(is_under_way());
  const std::shared_ptr<State> state = std::exchange(this_thread().dry_run, nullptr);
  if (state->step) this_thread().step = state->step;
  Job::release_slow_path();
}

void admit(const Call& call) {
  if (this_thread().is_retracing) return;  // a trail mends the graph's inputs for the real run too
  State& state = *this_thread().dry_run;
  bool is_refused = has_side_effect(call);
  state.has_met_side_effect = state.has_met_side_effect || is_refused;
  call.visit([&](const Slot& slot, const at::Tensor& given) {
    if (!slot.written && slot.role != Role::statistic) return;
    const at::Tensor tensor = internals::under_transforms(given);
    // A sparse or nested tensor does not show whose memory it holds.
    if (!is_plain(tensor)) state.has_met_side_effect = is_refused = true;
    if (!state.of_job.contains(memory_of(tensor))) return;
    is_refused = true;
    state.refused.insert(memory_of(tensor));
    precision::close_trails_through(tensor);  // the compiled graph will write there unseen
  });
  TORCH_CHECK(!is_refused, "dropcast: a dry run cannot call ", call.plan().name);
}

bool has_met_side_effect() {
  return this_thread().dry_run->has_met_side_effect;
}

std::vector<at::Tensor> with_copies(std::vector<at::Tensor> tensors) {
  const auto refused = std::exchange(this_thread().dry_run->refused, {});
  const UnseenOperators unseen;
  std::unordered_map<const c10::StorageImpl*, c10::Storage> copies;
  for (at::Tensor& tensor : tensors) {
    if (!refused.contains(memory_of(tensor)) || !is_plain(tensor)) continue;
    c10::Storage& copy = copies[memory_of(tensor)];
    if (!copy) copy = tensor_on(tensor.storage(), c10::kByte).clone().storage();
    const Lineage lineage = internals::lineage_of(tensor);
    tensor = precision::PastTensor(tensor).on(copy);
    internals::set_lineage(tensor, lineage);
  }
  if (copies.empty()) tensors.clear();
  return tensors;
}

}  // namespace dropcast::dry_run
