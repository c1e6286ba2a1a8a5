// Note [The guard]
//
// GPT-2's logits all lie near -100, and differ by a few units. bf16's steps are half a unit there,
// so the 50 best words share about 20 values. The error is tiny beside the logits' size, and large
// beside how much they vary, which is what the job wants from them.
//
// So at a layer's first calls, and at rare later ones, a sample is computed both exactly and with
// the layer's rounding. A layer that loses too much climbs to the first rung that is good enough,
// before that call runs. A layer also climbs if it decides among near ties: see Note [Trails].
// Narrow layers and recurrent cells need no check, and stay fp32. For torch.compile, see Note [The
// guard in compiled code].
//
// - Decisions rest on the data and on counts of calls, never on timing. Only a checked call waits.
// - A checkpoint recomputes on the rung of its first run, and is not checked.
// - One call, one effect: a check leaves no history, and draws no random numbers.
// - What is learnt of a layer stays with its parameter. Products with none share their line's rung.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "dispatcher/call/call.h"
#include "dispatcher/layers/layer_dtype.h"
#include "dispatcher/precision/trails.h"

namespace dropcast {

// Whether a check could run now. A recomputation must choose as its first run did, and a capture
// forbids the wait.
bool may_check_layers();

// Lives while a layer, product or convolution runs.
class Guard {
 public:
  // `run_lowered` runs the call as it stands, in 16 bits.
  Guard(Call& call, LayerDtype wanted, c10::function_ref<void()> run_lowered);

  const LayerDtype& choice() const { return choice_; }

  // Empty unless this call has been checked.
  std::function<void(double)> listener_for_lost_rows() const;

  // Once the call has the job's result.
  void follow_result();

 private:
  Rung choose_rung(c10::function_ref<void()> run_lowered);
  void check(Rung rung, c10::function_ref<void()> run_lowered);
  const Site& site() const;
  // Other layers go straight to fp32.
  bool has_ladder() const;
  // That rung, or else the next one that this call can take.
  Rung within_reach(Rung rung) const;

  Call& call_;
  LayerDtype choice_;
  std::shared_ptr<precision::LayerRecord> record_;
  std::optional<precision::TrailStart> trail_;
  Call::Arguments arguments_;  // for the trail
};

}  // namespace dropcast
