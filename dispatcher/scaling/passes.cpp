#include "dispatcher/scaling/passes.h"

#include <ATen/ops/zeros.h>
#include <c10/util/ScopeExit.h>
#include <torch/csrc/autograd/function.h>

#include <limits>
#include <mutex>

#include "dispatcher/internals/tracing.h"
#include "dispatcher/internals/training_entries.h"
#include "dispatcher/scaling/boundaries.h"
#include "dispatcher/scaling/hooks.h"
#include "dispatcher/scaling/scaler.h"
#include "dispatcher/scaling/steps.h"
#include "dispatcher/scopes.h"
#include "dispatcher/settings.h"
#include "dispatcher/threads.h"
#include "kernels/device.h"
#include "policies/loss_scale.h"

namespace dropcast::scaling {
namespace {

using internals::BackwardPass;
using torch::autograd::AnomalyMode;
using Gradients = std::vector<at::Tensor>;

Gradients run_scaled(const BackwardPass& pass, Graph& graph, const Scaling& scaling) {
  graph.scaling = scaling;
  Rewiring wiring;
  wire_for_pass(wiring, graph, pass.roots, pass.wanted, pass.creates_graph);
  const WrappedHooks hooks(graph, scaling.scale);
  Gradients results =
      BackwardPass{pass.engine,        wiring.roots,     pass.seeds, pass.keeps_graph,
                   pass.creates_graph, pass.accumulates, pass.wanted}
          .run();
  const at::AutoGradMode differentiable(pass.creates_graph);
  for (size_t i = 0; i < results.size(); ++i) {
    if (!results[i].defined() || !is_scaled(graph.kind_of(*pass.wanted[i].function))) continue;
    results[i] = kernels::scaled(results[i], 1 / scaling.scale,
                                 dtype_of_true_gradient(results[i].scalar_type()));
  }
  return results;
}

bool is_whole(const Graph& graph) {
  return !graph.has_functions && !graph.has_opaque;
}

// A run of the graph that the job cannot notice, to see whether a scale fits.
class Trial {
 public:
  Trial(const BackwardPass& pass, const Graph& graph)
      : pass_(pass),
        graph_(graph),
        is_enough_(is_whole(graph) && !graph.has_hooks && pass.accumulates && pass.wanted.empty() &&
                   !pass.creates_graph && !AnomalyMode::is_enabled()) {}

  // The highest scale that fits, from `scale` down. None if none does.
  std::optional<double> fit(double scale) {
    const bool finds_anomalies = AnomalyMode::is_enabled();
    const bool finds_nan = AnomalyMode::should_check_nan();
    const auto restore =
        c10::make_scope_exit([&] { AnomalyMode::set_enabled(finds_anomalies, finds_nan); });
    if (finds_anomalies) AnomalyMode::set_enabled(false, finds_nan);
    try {
      for (; !fits(scale); scale = std::max(scale / kTrialStride, LossScale::kFloor)) {
        if (scale <= LossScale::kFloor) return std::nullopt;
      }
    } catch (const c10::Error&) {
      // It ran out of memory, or met a fault that the real pass will report if it meets it too.
      return std::nullopt;
    }
    return scale;
  }

  // After a scale was found: whether `deliver` can stand in for the real pass.
  bool is_enough() const { return is_enough_; }

  void deliver() {
    if (!pass_.keeps_graph) {
      for (Node* node : graph_.nodes) node->release_variables();
    }
    Rewiring wiring;
    const Edges root{delivery_to(wiring, leaves_, std::move(gradients_))};
    BackwardPass{pass_.engine, root, {at::zeros({})}, pass_.keeps_graph, false, true, {}}.run();
  }

 private:
  bool fits(double scale) {
    note_trial();
    gradients_.clear();
    Rewiring wiring;
    const WrappedHooks silenced(graph_, std::nullopt);
    TrialEnds ends = wire_for_trial(wiring, graph_, pass_.roots, pass_.wanted, scale);
    Edges captured = ends.at_leaves;
    std::copy_if(pass_.wanted.begin(), pass_.wanted.end(), std::back_inserter(captured),
                 [&](const Edge& edge) { return graph_.has_formula(edge); });
    const size_t first_cut = captured.size();
    captured.insert(captured.end(), ends.at_cuts.begin(), ends.at_cuts.end());
    if (captured.empty()) return true;
    Gradients found =
        BackwardPass{pass_.engine, wiring.roots, Gradients(pass_.seeds), true, pass_.creates_graph,
                     false,        captured}
            .run();

    kernels::OverflowFlags flags;
    if (is_enough_) {
      std::vector<Dtype> dtypes;
      for (const Edge& leaf : ends.leaves) dtypes.push_back(true_dtype_at(leaf, Kind::leaf));
      kernels::unscale(found, dtypes, 1 / scale, std::nullopt, flags);
      leaves_ = std::move(ends.leaves);
      gradients_ = std::move(found);
    } else {
      kernels::check(at::TensorList(found).slice(0, first_cut), 1, std::nullopt, flags);
      // At the floor there is nothing to gain from leaving room.
      for (size_t i = first_cut; scale > LossScale::kFloor && i < found.size(); ++i) {
        if (!found[i].defined()) continue;
        kernels::check(found[i], untried_growth(found[i].numel()), Dtype::Half, flags);
      }
    }
    return !flags.take();
  }

  const BackwardPass& pass_;
  const Graph& graph_;
  bool is_enough_;
  Edges leaves_;
  Gradients gradients_;
};

// Zeros are harmless to whatever the job does before its step. NaN survives reductions and clamps.
std::optional<float> replacement_in(const BackwardPass& pass) {
  if (!pass.accumulates) return std::nullopt;
  return is_distributed() ? std::numeric_limits<float>::quiet_NaN() : 0.0F;
}

double scale_for(const BackwardPass& pass, double scale) {
  return pass.creates_graph ? share_of_first_order(scale) : scale;
}

// No step is known to follow, so the gradients have to be right when the pass returns.
Gradients run_with_care(const BackwardPass& pass, Graph& graph, const Outlook& outlook) {
  double scale = scale_for(pass, outlook.scale);
  // Compiled code may exchange scaled gradients, so ranks must not choose scales of their own.
  const bool may_try = !outlook.is_fixed && !(is_distributed() && graph.has_compiled_code);
  Trial trial(pass, graph);
  const std::optional<double> fitted = may_try ? trial.fit(scale) : std::nullopt;
  const auto lasting = is_whole(graph) && !pass.creates_graph ? fitted : std::nullopt;
  if (fitted && trial.is_enough()) {
    graph.scaling = {*fitted, replacement_in(pass), &step_flags()};
    trial.deliver();
    end_pass(false, lasting);
    return {};
  }
  // A hook may mend what the trial, which calls no hooks, found to be NaN.
  if (may_try) scale = fitted.value_or(graph.has_hooks ? scale : LossScale::kFloor);
  const bool is_a_guess = fitted && !is_whole(graph);
  if (is_a_guess) scale = std::max(scale / extra_room(), LossScale::kFloor);

  // An overflow from earlier passes must not be held against this one.
  const bool is_checked = !is_distributed();
  const bool overflowed_before = is_checked && step_flags().take();
  Gradients results = run_scaled(pass, graph, {scale, replacement_in(pass), &step_flags()});
  const bool overflowed = is_checked && step_flags().take();
  if (overflowed && pass.accumulates) zero_gradients(graph.leaves);
  if (is_a_guess && is_checked) note_guess(overflowed);
  if (overflowed && may_try && (!fitted || scale <= LossScale::kFloor)) blame_the_job();
  end_pass(overflowed || overflowed_before, lasting);
  return results;
}

Gradients run_in_training(const BackwardPass& pass, Graph& graph) {
  if (graph.has_reducer) note_collective(/*shards_gradients=*/false);
  const bool is_too_late_to_skip = begin_pass_in_step();
  const Outlook outlook = begin_pass(graph.leaves, pass.accumulates, graph.has_hooks);
  Gradients results;
  if (outlook.is_routine && !is_too_late_to_skip && !AnomalyMode::is_enabled()) {
    run_scaled(pass, graph, {scale_for(pass, outlook.scale), replacement_in(pass), &step_flags()});
    end_pass(false, std::nullopt);
  } else {
    results = run_with_care(pass, graph, outlook);
  }
  end_pass_in_step();
  return results;
}

// The graph was built in a scope that has closed, and no step will be seen. So the pass is scaled
// only if a trial shows that to be safe.
Gradients run_after_scope(const BackwardPass& pass, Graph& graph) {
  const std::optional<double> fixed = options().fixed_loss_scale;
  Trial trial(pass, graph);
  const std::optional<double> fitted =
      is_whole(graph) ? trial.fit(scale_for(pass, fixed.value_or(LossScale::kStart)))
                      : std::nullopt;
  if (!fitted) return pass.run();
  if (trial.is_enough()) {
    trial.deliver();
    return {};
  }
  kernels::OverflowFlags unread;
  return run_scaled(pass, graph, {*fitted, std::nullopt, &unread});
}

Gradients run_nested(const BackwardPass& pass) {
  std::optional<Scaling> outer = Graph::scaling_around_true_gradients();
  if (!outer) return pass.run();
  Graph graph(pass.roots, /*is_nested=*/true);
  if (graph.has_odd_leaf) return pass.run();
  add_leaves(graph.leaves);
  return run_scaled(pass, graph, *outer);
}

bool is_fp16(Setting setting) {
  return setting.is_on() && setting.dtype() == Dtype::Half;
}

// A replay could neither change the scale nor skip its step.
bool is_captured(const BackwardPass& pass) {
  return std::any_of(pass.seeds.begin(), pass.seeds.end(), [](const at::Tensor& seed) {
    return seed.defined() && seed.is_cuda() &&
           kernels::is_capturing(kernels::current_stream(seed.device()));
  });
}

Gradients run_unscaled(const BackwardPass& pass, std::string_view why) {
  static std::atomic<bool> told{false};
  if (pass.accumulates && !told.exchange(true)) {
    tell_user("fp16 gradients are not scaled " + std::string(why) +
              ", so small ones may vanish. Use bf16, or a GradScaler");
  }
  return pass.run();
}

Gradients run_backward(const BackwardPass& pass) {
  if (internals::is_transformed(pass.seeds)) return pass.run();
  if (internals::backward_pass_id() >= 0) return run_nested(pass);
  note_new_gradients();
  sync_thread();
  const Setting setting = thread_setting();
  const bool may_be_from_scope = scopes_were_used.load(std::memory_order_relaxed);
  if ((!is_fp16(setting) && !may_be_from_scope) || !is_wanted()) return pass.run();

  Graph graph(pass.roots, /*is_nested=*/false);
  const bool is_on = is_fp16(setting) && graph.may_hold_fp16(setting);
  if (!is_on && !(graph.an_fp16_node && is_fp16(setting_of_node(*graph.an_fp16_node)))) {
    return pass.run();
  }
  if (graph.has_odd_leaf) return run_unscaled(pass, "for tensor subclasses, such as DTensor");
  if (is_captured(pass)) return run_unscaled(pass, "inside a CUDA graph");
  return is_on ? run_in_training(pass, graph) : run_after_scope(pass, graph);
}

at::Tensor run_step(std::string_view optimizer, const internals::Closure& closure,
                    const std::function<at::Tensor(internals::Closure)>& step) {
  begin_step(optimizer);
  const auto end = c10::make_scope_exit(end_step);
  if (!closure) return step(nullptr);
  return step([&] {
    at::Tensor loss = closure();
    note_closure_returned();
    return loss;
  });
}

}  // namespace

void install() {
  static std::once_flag once;
  std::call_once(once, [] {
    if (!internals::take_over_training(run_backward, run_step)) {
      tell_user(
          "this libtorch's backward passes could not be hooked, so fp16 gradients are not scaled. "
          "Use bf16, or a GradScaler");
    }
  });
}

}  // namespace dropcast::scaling
