#include "dispatcher/scaling/ranks.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <utility>
#include <vector>

#include "dispatcher/internals/autograd_state.h"
#include "dispatcher/internals/rank_group.h"
#include "dispatcher/state/job.h"
#include "kernels/forks.h"
#include "kernels/raw_tensor.h"

namespace dropcast::scaling {
namespace {

using internals::RankGroup;

struct Reductions {
  std::vector<RankGroup> of_gradients;
  // Sums after a pass may be of gradients, or of metrics with ranks that never step.
  std::vector<RankGroup> doubtful;
};

// Nothing is freed under the mutex: a process group may need Python's lock for that.
struct Watched {
  std::mutex mutex;
  Reductions reductions;
};

Watched& watched() {
  return kernels::per_process<Watched>();
}

std::atomic<bool> is_watching{false};

void note_reduction(const Call& call, bool scatters) {
  const c10::IValue* const process_group = call.argument("process_group");
  const c10::IValue* const ranks = process_group ? process_group : call.argument("group_name");
  at::Tensor operand;
  visit_tensors(call.argument(0), [&](const at::Tensor& tensor) { operand = tensor; });
  // A compiler's stand-ins reach no other rank.
  if (ranks == nullptr || !operand.defined() || !kernels::is_plain(operand)) return;
  const RankGroup group(*ranks, operand.device());
  const bool is_in_pass = internals::backward_pass_id() >= 0;
  if (scatters) Job::learn(Fact::scatters_gradients);

  const std::lock_guard lock(watched().mutex);
  Reductions& seen = watched().reductions;
  std::vector<RankGroup>& groups = scatters || is_in_pass ? seen.of_gradients : seen.doubtful;
  if (std::find(groups.begin(), groups.end(), group) == groups.end()) groups.push_back(group);
}

Reductions reductions_so_far() {
  const std::lock_guard lock(watched().mutex);
  return watched().reductions;
}

}  // namespace

void note_collective(const Call& call) {
  Job::learn(Fact::has_collectives);
  const Policy& policy = call.plan().policy;
  if (is_watching && policy.has(kReduces)) note_reduction(call, policy.has(kShards));
}

void note_reducer() {
  Job::learn(Fact::has_collectives);
}

bool overflow_travels() {
  return is_distributed() && !are_gradients_sharded();
}

bool is_distributed() {
  return Job::knows(Fact::has_collectives);
}

bool are_gradients_sharded() {
  return Job::knows(Fact::scatters_gradients) || Job::knows(Fact::frees_weights);
}

void watch_reductions() {
  is_watching = true;
}

void forget_reductions() {
  is_watching = false;
  Reductions former;
  const std::lock_guard lock(watched().mutex);
  std::swap(former, watched().reductions);
}

bool is_raised_on_any_rank(at::Tensor flag) {
  const kernels::BareOperators bare;
  const Reductions seen = reductions_so_far();
  // With hybrid sharding, one group after the other reaches every rank.
  for (const RankGroup& group : seen.of_gradients.empty() ? seen.doubtful : seen.of_gradients) {
    flag = group.sum(flag);
  }
  return flag.item<float>() != 0;
}

}  // namespace dropcast::scaling
