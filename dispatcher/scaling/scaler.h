// The process's loss scale, and what it has learnt of the training loop. Backward passes report
// here, and optimizer steps ask whether those passes overflowed.
#pragma once

#include <ATen/core/Tensor.h>

#include <optional>
#include <span>
#include <vector>

#include "kernels/unscale.h"

namespace dropcast::scaling {

using Leaves = std::span<const at::Tensor* const>;

struct Outlook {
  double scale;
  bool is_fixed;
  // The NaN is the job's own, so it should see it. It may have a scaler that is looking for it.
  bool is_stuck;
  // The pass looks like those that optimizer steps have followed, so a step can be skipped for it.
  bool is_routine;
};

Outlook begin_pass(Leaves leaves, bool accumulates, bool has_hooks);
void add_leaves(Leaves leaves);
// `fitted` is a scale that a trial of the whole graph found.
void end_pass(bool overflowed, std::optional<double> fitted);
// The flags that the next step reads.
kernels::OverflowFlags& step_flags();

enum class Verdict : uint8_t {
  clean,
  overflowed,
  overflowed_earlier,  // another optimizer has already been skipped for these gradients
};
// Judges the passes since the last step, with one wait for the GPU, and updates the scale. After an
// overflow their gradients are zeroed.
Verdict judge_passes();
// Any backward pass, scaled or not, ends the skipping of further optimizers.
void note_new_gradients();
// For when the mode changes, after which the passes' step may never be seen.
void forget_passes();
// For a step that runs inside a backward pass, which is judged when it ends.
bool has_overflowed_so_far();

std::vector<at::Tensor> known_leaves();
// torch.utils.swap_tensors refuses a tensor that anything holds weakly.
void forget_leaves();
void zero_gradients(Leaves leaves);

// False if the job scales by itself, or DROPCAST_LOSS_SCALE is off.
bool is_wanted();
void note_own_scaler();

// After a trial of only a part of a graph, the scale is a guess. It is divided by this, which grows
// when such passes overflow all the same.
double extra_room();
void note_guess(bool overflowed);

void note_trial();
// Says once that gradients are not finite at the lowest scale.
void blame_the_job();

struct Statistics {
  std::optional<double> scale;  // none until a pass has been scaled
  int64_t skipped_steps = 0;
  int64_t trials = 0;
};
Statistics statistics();

}  // namespace dropcast::scaling
