#include "dispatcher/scaling/steps.h"

#include <atomic>
#include <optional>
#include <utility>
#include <vector>

#include "dispatcher/internals/autograd_state.h"
#include "dispatcher/phase.h"
#include "dispatcher/scaling/scaler.h"
#include "dispatcher/scaling/undo_log.h"
#include "policies/loss_scale.h"

namespace dropcast::scaling {
namespace {

// An optimizer that finds no gradients does nothing, at no cost. One that might not expect that
// finds zeros. In both cases, whatever it still writes is taken back.
class Skip {
 public:
  Skip() { ++reasons_to_watch; }
  Skip(const Skip&) = delete;
  Skip& operator=(const Skip&) = delete;
  ~Skip() { --reasons_to_watch; }

  void hide_gradients() {
    for (at::Tensor& leaf : known_leaves()) {
      at::Tensor gradient = std::exchange(leaf.mutable_grad(), at::Tensor());
      if (gradient.defined()) hidden_.emplace_back(std::move(leaf), std::move(gradient));
    }
  }
  void finish() {
    log.undo();
    for (auto& [leaf, gradient] : hidden_) {
      if (!leaf.grad().defined()) leaf.mutable_grad() = std::move(gradient);
    }
  }

  UndoLog log;

 private:
  std::vector<std::pair<at::Tensor, at::Tensor>> hidden_;
};

struct Step {
  int depth = 0;
  int passes = 0;
  Verdict verdict = Verdict::clean;
  bool may_hide_gradients = false;
  std::optional<Skip> skip;
};

thread_local Step step;
// Optimizers that step from a hook, as each gradient arrives.
std::atomic<bool> stepped_during_pass{false};

}  // namespace

void begin_step(std::string_view optimizer) {
  if (step.depth++ > 0) return;
  step.passes = 0;
  step.may_hide_gradients = skips_missing_gradients(optimizer);
  if (internals::backward_pass_id() >= 0) {
    stepped_during_pass = true;
    if (has_overflowed_so_far()) step.skip.emplace();
    return;
  }
  step.verdict = judge_passes();
  if (step.verdict == Verdict::clean) return;
  step.skip.emplace();
  if (step.may_hide_gradients) step.skip->hide_gradients();
}

void note_sharded_parameters(at::TensorList parameters) {
  std::vector<const at::Tensor*> leaves;
  for (const at::Tensor& each : parameters) leaves.push_back(&each);
  add_leaves(leaves);
  if (!step.skip) return;
  zero_gradients(leaves);
  if (step.may_hide_gradients && internals::backward_pass_id() < 0) step.skip->hide_gradients();
}

void end_step() {
  if (step.depth == 0 || --step.depth > 0 || !step.skip) return;
  step.skip->finish();
  step.skip.reset();
}

bool begin_pass_in_step() {
  if (step.depth == 0) return false;
  if (step.passes++ > 0) return true;
  if (step.verdict == Verdict::overflowed_earlier) step.skip.reset();  // it gets new gradients
  if (step.skip) step.skip->log.forget();                              // of the forward pass
  return false;
}

void end_pass_in_step() {
  if (step.depth == 0) {
    if (stepped_during_pass.exchange(false)) judge_passes();
  } else if (judge_passes() == Verdict::overflowed && !step.skip) {
    step.skip.emplace();
  }
}

void note_closure_returned() {
  if (step.skip) step.skip->hide_gradients();
}

void note_write(const at::Tensor& tensor) {
  if (reasons_to_watch.load(std::memory_order_relaxed) != 0 && step.skip) {
    step.skip->log.note_write(tensor);
  }
}

}  // namespace dropcast::scaling
