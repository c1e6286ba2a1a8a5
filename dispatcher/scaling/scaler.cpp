#include "dispatcher/scaling/scaler.h"

#include <c10/core/GradMode.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>
#include <unordered_map>
#include <utility>

#include "dispatcher/internals/local_shard.h"
#include "dispatcher/scaling/ranks.h"
#include "dispatcher/state/job.h"
#include "dispatcher/state/options.h"
#include "kernels/forks.h"
#include "policies/loss_scale.h"

namespace dropcast::scaling {
namespace {

using WeakTensor = c10::weak_intrusive_ptr<c10::TensorImpl, c10::UndefinedTensorImpl>;

struct Leaf {
  WeakTensor tensor;  // which also keeps its address from being used again
  int64_t first_step;
  int64_t last_step;
};

// The backward passes between two steps.
struct Window {
  int accumulating_passes = 0;
  bool had_hooks = false;
  bool has_ended_pass = false;
  bool overflowed = false;
  bool has_known_model = false;
  bool last_started_afresh = false;
  std::optional<double> fitted;
};

// No tensor is locked, freed or computed with under the mutex: any of these may need Python's GIL.
struct State {
  kernels::ForkSafeMutex mutex;
  LossScale scale{options().fixed_loss_scale};
  LossScale guesses;
  std::unordered_map<const c10::TensorImpl*, Leaf> leaves;
  size_t leaves_after_pruning = 0;
  int64_t steps = 0;
  Window window;
  std::array<Window, 2> recent;  // two, since a GAN's windows alternate
  std::atomic<bool> last_step_overflowed{false};
  bool has_scaled = false;
};

State& state() {
  static auto* const only = new State;  // passes may run while statics are destroyed
  return *only;
}

std::atomic<int64_t> trials{0};

// Returns how many of them a step has followed before.
size_t remember(State& s, Leaves leaves) {
  if (s.leaves.size() > 2 * s.leaves_after_pruning) {
    std::erase_if(s.leaves, [](const auto& entry) { return entry.second.tensor.expired(); });
    s.leaves_after_pruning = s.leaves.size();
  }
  size_t trained = 0;
  for (const at::Tensor* leaf : leaves) {
    auto known = s.leaves.find(leaf->unsafeGetTensorImpl());
    if (known == s.leaves.end()) {
      known = s.leaves
                  .emplace(leaf->unsafeGetTensorImpl(),
                           Leaf{WeakTensor(leaf->getIntrusivePtr()), s.steps, s.steps})
                  .first;
    }
    known->second.last_step = s.steps;
    trained += known->second.first_step < s.steps ? 1 : 0;
  }
  return trained;
}

// A pass over new leaves says nothing of the scale that a model beside it needs.
std::optional<double> scale_found_in(const Window& window) {
  if (!window.has_known_model) return window.fitted.value_or(LossScale::kStart);
  return window.last_started_afresh ? std::nullopt : window.fitted;
}

std::vector<at::Tensor> leaves_used_since(int64_t step) {
  std::vector<WeakTensor> weak;
  {
    const std::lock_guard lock(state().mutex);
    for (const auto& [address, leaf] : state().leaves) {
      if (leaf.last_step >= step) weak.push_back(leaf.tensor);
    }
  }
  std::vector<at::Tensor> alive;
  for (const WeakTensor& each : weak) {
    if (auto tensor = each.lock()) alive.emplace_back(std::move(tensor));
  }
  return alive;
}

void zero_gradient(const at::Tensor& leaf) {
  const c10::NoGradGuard no_history;
  if (leaf.grad().defined()) internals::local_shard_of(leaf.grad()).zero_();
}

// As the ranks have reduced them, so each comes to the same answer.
bool gradients_hold_an_overflow() {
  std::vector<at::Tensor> gradients = known_leaves();
  for (at::Tensor& each : gradients) each = internals::local_shard_of(each.grad());
  kernels::OverflowFlags flags;
  kernels::check(gradients, 1, std::nullopt, flags);
  return flags.take();
}

// Reads the flags, with one wait for the GPU. `was_raised` tells of earlier readings.
bool take_overflow(bool was_raised) {
  if (!are_gradients_sharded()) return step_flags().take() || was_raised;
  return is_raised_on_any_rank(step_flags().take_as_tensor().add_(was_raised ? 1 : 0));
}

void tell_once(std::atomic<bool>& told, std::string_view message) {
  if (!told.exchange(true)) tell_user(message);
}

}  // namespace

Outlook begin_pass(Leaves leaves, bool accumulates, bool has_hooks) {
  watch_reductions();
  State& s = state();
  const std::lock_guard lock(s.mutex);
  const size_t trained = remember(s, leaves);
  s.has_scaled = true;
  s.window.accumulating_passes += accumulates ? 1 : 0;
  s.window.had_hooks = s.window.had_hooks || has_hooks;
  const bool is_usual = std::any_of(s.recent.begin(), s.recent.end(), [&](const Window& earlier) {
    return s.window.accumulating_passes <= earlier.accumulating_passes &&
           (earlier.had_hooks || !has_hooks);
  });
  const bool is_routine = accumulates && is_usual && trained == leaves.size();
  // A new model owes nothing to what an earlier one did to the scale.
  const bool starts_afresh = !is_routine && trained == 0 && !s.scale.is_fixed();
  s.window.has_known_model = s.window.has_known_model || !starts_afresh;
  s.window.last_started_afresh = starts_afresh;
  if (starts_afresh) return {LossScale::kStart, false, false, false};
  return {s.scale.value(), s.scale.is_fixed(), s.scale.is_stuck(), is_routine};
}

void add_leaves(Leaves leaves) {
  const std::lock_guard lock(state().mutex);
  remember(state(), leaves);
}

void end_pass(bool overflowed, std::optional<double> fitted) {
  const std::lock_guard lock(state().mutex);
  Window& window = state().window;
  window.has_ended_pass = true;
  window.overflowed = window.overflowed || overflowed;
  window.fitted = fitted;
}

kernels::OverflowFlags& step_flags() {
  return kernels::per_process<kernels::OverflowFlags>();
}

Verdict judge_passes() {
  State& s = state();
  std::unique_lock lock(s.mutex);
  if (!s.window.has_ended_pass) {
    return s.last_step_overflowed ? Verdict::overflowed_earlier : Verdict::clean;
  }
  const Window window = std::exchange(s.window, {});
  s.recent = {window, s.recent[0]};
  const int64_t step = s.steps++;
  lock.unlock();

  const bool overflowed =
      overflow_travels() ? gradients_hold_an_overflow() : take_overflow(window.overflowed);
  if (overflowed) {
    step_flags().forget();  // which an overflow that travelled leaves raised
    const int64_t first_step = is_distributed() || are_gradients_sharded() ? 0 : step;
    for (const at::Tensor& leaf : leaves_used_since(first_step)) {
      zero_gradient(leaf);
    }
  }
  forget_reductions();

  lock.lock();
  if (const std::optional<double> scale = scale_found_in(window)) s.scale.adopt(*scale);
  s.scale.note_step(overflowed);
  s.last_step_overflowed = overflowed;
  if (s.scale.is_stuck()) blame_the_job();
  return overflowed ? Verdict::overflowed : Verdict::clean;
}

void note_new_gradients() {
  state().last_step_overflowed = false;
}

void forget_passes() {
  note_new_gradients();
  step_flags().forget();
  forget_reductions();
  const std::lock_guard lock(state().mutex);
  state().window = {};
}

bool has_overflowed_so_far() {
  const bool raised = take_overflow(false);
  const std::lock_guard lock(state().mutex);
  return state().window.overflowed = state().window.overflowed || raised;
}

std::vector<at::Tensor> known_leaves() {
  return leaves_used_since(0);
}

void forget_leaves() {
  const std::lock_guard lock(state().mutex);
  state().leaves.clear();
}

void zero_gradients(Leaves leaves) {
  for (const at::Tensor* leaf : leaves) zero_gradient(*leaf);
}

bool is_wanted() {
  return options().scales_loss && !Job::knows(Fact::has_own_scaler);
}

void note_own_scaler() {
  Job::learn(Fact::has_own_scaler);
}

double extra_room() {
  const std::lock_guard lock(state().mutex);
  return LossScale::kStart / state().guesses.value();
}

void note_guess(bool overflowed) {
  static std::atomic<bool> told{false};
  if (overflowed) {
    tell_once(
        told,
        "a backward pass overflowed below a checkpoint, a custom Function or a sharded layer, so "
        "its gradients were dropped. Later passes use a lower loss scale");
  }
  const std::lock_guard lock(state().mutex);
  LossScale& guesses = state().guesses;
  guesses.note_step(overflowed);
  guesses.adopt(std::min(guesses.value(), LossScale::kStart));
}

void note_trial() {
  trials.fetch_add(1, std::memory_order_relaxed);
}

void blame_the_job() {
  static std::atomic<bool> told{false};
  const std::optional<double> fixed = options().fixed_loss_scale;
  tell_once(told,
            fixed ? fmt::format("gradients are Inf or NaN at DROPCAST_LOSS_SCALE={}, and steps are "
                                "being skipped. Lower it or unset it; if that does not help, the "
                                "NaN is the job's own",
                                *fixed)
                  : "gradients are Inf or NaN even at the lowest loss scale, 1, so scaling is not "
                    "the cause: the NaN is the job's own, or its values are too large for fp16. "
                    "Such steps are skipped. Run with DROPCAST=off or bf16 to tell which");
}

Statistics statistics() {
  State& s = state();
  const std::lock_guard lock(s.mutex);
  return {s.has_scaled ? std::optional(s.scale.value()) : std::nullopt, s.scale.skipped_steps(),
          trials};
}

}  // namespace dropcast::scaling
