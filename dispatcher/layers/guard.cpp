#include "dispatcher/layers/guard.h"

#include "dispatcher/call/operands.h"
#include "dispatcher/launch/launch.h"
#include "dispatcher/layers/guard_samples.h"
#include "dispatcher/layers/linear.h"
#include "dispatcher/layers/model_maths.h"
#include "dispatcher/plan/skip_reasons.h"
#include "dispatcher/precision/compiled_layers.h"
#include "dispatcher/state/captures.h"
#include "dispatcher/torch/profiler_range.h"
#include "dispatcher/torch/tracing.h"

namespace dropcast {
namespace {

bool is_lowered_by_rule(const Call& call) {
  const GivenRule* const of_line = call.rule_of_line();
  return call.plan().is_users || call.plan().recipe == Recipe::fp8 ||
         (of_line != nullptr && of_line->overrides_guard());
}

bool has_plain_tensors(const Call& call) {
  bool are_plain = true;
  call.visit([&](const Slot& /*slot*/, const at::Tensor& tensor) {
    are_plain = are_plain && is_plain(tensor) && has_memory(tensor);
  });
  return are_plain && internals::runs_on_real_tensors();
}

}  // namespace

bool may_check_layers() {
  return internals::backward_pass_id() < 0 && !operators_are_observed() &&
         !is_any_capture_under_way();
}

Guard::Guard(Call& call, LayerDtype wanted, c10::function_ref<void()> run_lowered)
    : call_(call), choice_(wanted) {
  if (!wanted.lowered || call.context().shows_16_bits || is_lowered_by_rule(call)) return;
  const Rung rung = choose_rung(run_lowered);
  choice_ =
      rung == Rung::fp32 ? LayerDtype{Dtype::Float, false} : LayerDtype{wanted.dtype, true, rung};
}

Rung Guard::choose_rung(c10::function_ref<void()> run_lowered) {
  if (this_thread().is_retracing) return within_reach(Rung::two_terms);
  const bool is_ruled = this_thread().is_in_lowered_module;
  precision::CompiledNode* const node = this_thread().compiled_node.get();
  if (has_plain_tensors(call_)) {
    record_ = node != nullptr ? node->record_for(call_) : precision::LayerRecord::of(call_);
  }
  const auto decide = [&]() -> std::optional<Rung> {
    const std::optional<Rung> own = record_    ? record_->decide(is_ruled)
                                    : is_ruled ? std::nullopt
                                               : std::optional(Rung::lowered);
    return own ? std::optional(std::max(*own, this_thread().marked_rung)) : std::nullopt;
  };
  std::optional<Rung> rung = decide();
  bool is_checked = false;
  if (rung && is_narrow_layer(call_)) {
    note_skip_reason(SkipReason::narrow);
    // An adapter's second half must not keep the products after it from being lowered.
    if (call_.argument(0).isTensor() && !has_narrow_result(call_) &&
        is_activation(internals::lineage_of(call_.input()))) {
      call_.give_layers_lineage();
    }
    if (record_) record_->note_call();
    return Rung::fp32;
  }
  if (rung && call_.plan().policy.has(kGivesState)) rung = Rung::fp32;
  if (rung && record_ && within_reach(*rung) != Rung::fp32 && may_check_layers() &&
      (node != nullptr ? this_thread().checks_compiled_node : record_->is_due_for_a_check(call_))) {
    check(*rung, run_lowered);
    rung = decide();
    is_checked = true;
  }
  const Rung reached = within_reach(rung.value_or(Rung::lowered));
  if (reached == Rung::fp32) note_skip_reason(SkipReason::needs_digits);
  if (!record_) return reached;
  const precision::LayerRecord::Turn turn = record_->note_call();
  const Form form = call_.plan().policy.form;
  if (is_checked && reached < Rung::two_terms && form != Form::attention &&
      form != Form::recurrent) {
    trail_ = {record_, turn, &site(), has_ladder() ? Rung::two_terms : Rung::fp32,
              dimension_of_outputs(call_)};
    arguments_ = call_.save_arguments();
  }
  return reached;
}

void Guard::check(Rung rung, c10::function_ref<void()> run_lowered) {
  const ProfilerRange range("dropcast::guard");
  std::optional<Need> need;
  try {
    need = call_.plan().policy.form == Form::recurrent ? need_of_recurrent_layer(call_, run_lowered)
                                                       : need_of_layer(call_, choice_.dtype, rung);
  } catch (const c10::Error&) {
    return;  // there is no room for it, or the job's own call will raise
  }
  if (!need) return;
  record_->climb({&site(), has_ladder() ? need->rung : Rung::fp32, Reason::rounding, need->error});
}

const Site& Guard::site() const {
  const std::string_view name = call_.plan().name;
  return is_in_compiled_node() ? this_thread().compiled_node->site(name) : current_site(name);
}

bool Guard::has_ladder() const {
  return choice_.dtype == Dtype::BFloat16 && as_linear_call(call_);
}

Rung Guard::within_reach(Rung rung) const {
  if (rung == Rung::lowered || rung == Rung::fp32) return rung;
  return has_ladder() && suits_precise_linear(call_, rung) ? rung : Rung::fp32;
}

std::function<void(double)> Guard::listener_for_lost_rows() const {
  if (!trail_) return {};
  return [record = record_, site = trail_->site](double share) {
    record->climb({site, Rung::fp32, Reason::lost_rows, share});
  };
}

void Guard::follow_result() {
  if (trail_) precision::open_trail(call_, arguments_, std::move(*trail_));
}

}  // namespace dropcast
