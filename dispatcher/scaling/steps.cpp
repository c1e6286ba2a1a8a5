#include "dispatcher/scaling/steps.h"

#include <atomic>
#include <optional>
#include <utility>
#include <vector>

#include "dispatcher/internals/autograd_state.h"
#include "dispatcher/scaling/scaler.h"
#include "dispatcher/scaling/undo_log.h"
#include "dispatcher/state/job.h"
#include "dispatcher/state/thread.h"
#include "policies/loss_scale.h"

namespace dropcast::scaling {

// An optimizer that finds no gradients does nothing, at no cost. One that might not expect that
// finds zeros. In both cases, whatever it still writes is taken back.
class Skip {
 public:
  Skip() { Job::hold_slow_path(); }
  Skip(const Skip&) = delete;
  Skip& operator=(const Skip&) = delete;
  ~Skip() { Job::release_slow_path(); }  // NOLINT(bugprone-exception-escape): only an assert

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

struct StepState {
  int passes = 0;
  Verdict verdict = Verdict::clean;
  bool may_hide_gradients = false;
  std::optional<Skip> skip;
};

namespace {

// Optimizers that step from a hook, as each gradient arrives.
std::atomic<bool> stepped_during_pass{false};

// Null outside a step.
StepState* open_step() {
  const std::optional<Step>& step = this_thread().step;
  return step ? step->scaling.get() : nullptr;
}

Skip* open_skip() {
  StepState* const step = open_step();
  return step != nullptr && step->skip ? &*step->skip : nullptr;
}

}  // namespace

std::shared_ptr<StepState> begin_step(std::string_view optimizer) {
  auto step = std::make_shared<StepState>();
  step->may_hide_gradients = skips_missing_gradients(optimizer);
  if (internals::backward_pass_id() >= 0) {
    stepped_during_pass = true;
    if (has_overflowed_so_far()) step->skip.emplace();
    return step;
  }
  step->verdict = judge_passes();
  if (step->verdict != Verdict::clean) step->skip.emplace();
  if (step->skip && step->may_hide_gradients) step->skip->hide_gradients();
  return step;
}

void note_sharded_parameters(at::TensorList parameters) {
  std::vector<const at::Tensor*> leaves;
  for (const at::Tensor& each : parameters) leaves.push_back(&each);
  add_leaves(leaves);
  Skip* const skip = open_skip();
  if (skip == nullptr) return;
  zero_gradients(leaves);
  if (open_step()->may_hide_gradients && internals::backward_pass_id() < 0) skip->hide_gradients();
}

void end_step(StepState& step) {
  if (step.skip) step.skip->finish();
}

bool begin_pass_in_step() {
  StepState* const step = open_step();
  if (step == nullptr) return false;
  if (step->passes++ > 0) return true;
  if (step->verdict == Verdict::overflowed_earlier) step->skip.reset();  // it gets new gradients
  if (step->skip) step->skip->log.forget();                              // of the forward pass
  return false;
}

void end_pass_in_step() {
  StepState* const step = open_step();
  if (step == nullptr) {
    if (stepped_during_pass.exchange(false)) judge_passes();
  } else if (judge_passes() == Verdict::overflowed && !step->skip) {
    step->skip.emplace();
  }
}

void note_closure_returned() {
  if (Skip* const skip = open_skip()) skip->hide_gradients();
}

void note_write(const at::Tensor& tensor) {
  if (Skip* const skip = open_skip()) skip->log.note_write(tensor);
}

}  // namespace dropcast::scaling
