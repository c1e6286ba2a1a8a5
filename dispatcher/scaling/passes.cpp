#include "dispatcher/scaling/passes.h"

#include <c10/core/GradMode.h>
#include <torch/csrc/autograd/anomaly_mode.h>

#include <atomic>
#include <limits>

#include "dispatcher/internals/tracing.h"
#include "dispatcher/scaling/boundaries.h"
#include "dispatcher/scaling/hooks.h"
#include "dispatcher/scaling/ranks.h"
#include "dispatcher/scaling/scaler.h"
#include "dispatcher/scaling/steps.h"
#include "dispatcher/scaling/trial.h"
#include "dispatcher/state/job.h"
#include "dispatcher/state/options.h"
#include "dispatcher/state/process_mode.h"
#include "dispatcher/state/scopes.h"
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
      BackwardPass{pass.engine,        wiring.roots,     pass.seeds,  pass.keeps_graph,
                   pass.creates_graph, pass.accumulates, pass.wanted, pass.forbids_fan_in}
          .run();
  const c10::AutoGradMode differentiable(pass.creates_graph);
  for (size_t i = 0; i < results.size(); ++i) {
    if (!results[i].defined() || !is_scaled(graph.kind_of(*pass.wanted[i].function))) continue;
    results[i] = kernels::scaled(results[i], 1 / scaling.scale,
                                 dtype_of_true_gradient(results[i].scalar_type()));
  }
  return results;
}

// Zeros are harmless to whatever the job does before its step. NaN survives reductions and clamps.
std::optional<float> replacement_in(const BackwardPass& pass, const Outlook& outlook) {
  if (!pass.accumulates || outlook.is_stuck) return std::nullopt;
  return overflow_travels() ? std::numeric_limits<float>::quiet_NaN() : 0.0F;
}

// Compiled code may exchange scaled gradients, and then ranks must not choose scales of their own.
bool may_try(const Graph& graph) {
  return !is_distributed() || !graph.has_compiled_code;
}

double with_extra_room(double scale) {
  return std::max(scale / extra_room(), LossScale::kFloor);
}

double scale_for(const BackwardPass& pass, double scale) {
  return pass.creates_graph ? share_of_first_order(scale) : scale;
}

// No step is known to follow, so the gradients have to be right when the pass returns.
Gradients run_with_care(const BackwardPass& pass, Graph& graph, const Outlook& outlook) {
  double scale = scale_for(pass, outlook.scale);
  const std::optional<float> replacement = replacement_in(pass, outlook);
  const bool tries = !outlook.is_fixed && may_try(graph);
  Trial trial(pass, graph);
  const std::optional<double> fitted = tries ? trial.fit(outlook.scale) : std::nullopt;
  const auto lasting = graph.is_repeatable() && !pass.creates_graph ? fitted : std::nullopt;
  if (fitted && trial.is_enough()) {
    graph.scaling = {*fitted, replacement, &step_flags()};
    trial.deliver();
    end_pass(false, lasting);
    return {};
  }
  // A hook may mend what the trial, which calls no hooks, found to be NaN.
  if (tries) scale = fitted.value_or(graph.has_hooks ? scale : LossScale::kFloor);
  const bool is_a_guess = fitted && !graph.is_repeatable();
  if (is_a_guess) scale = with_extra_room(scale);

  // An overflow from earlier passes must not be held against this one.
  const bool is_checked = !overflow_travels();
  const bool overflowed_before = is_checked && step_flags().take();
  Gradients results = run_scaled(pass, graph, {scale, replacement, &step_flags()});
  const bool overflowed = is_checked && step_flags().take();
  // A shard may have replicas that saw no overflow.
  if (overflowed && replacement && !are_gradients_sharded()) zero_gradients(graph.leaves);
  if (is_a_guess && is_checked) note_guess(overflowed);
  if (overflowed && replacement && tries && (!fitted || scale <= LossScale::kFloor))
    blame_the_job();
  end_pass(overflowed || overflowed_before, lasting);
  return results;
}

Gradients run_in_training(const BackwardPass& pass, Graph& graph) {
  if (graph.has_reducer) note_reducer();
  const bool is_too_late_to_skip = begin_pass_in_step();
  const Outlook outlook = begin_pass(graph.leaves, pass.accumulates, graph.has_hooks);
  Gradients results;
  if (outlook.is_routine && !is_too_late_to_skip && !AnomalyMode::is_enabled()) {
    run_scaled(pass, graph,
               {scale_for(pass, outlook.scale), replacement_in(pass, outlook), &step_flags()});
    end_pass(false, std::nullopt);
  } else {
    results = run_with_care(pass, graph, outlook);
  }
  end_pass_in_step();
  return results;
}

// The graph was built in a scope that has closed, so no step will be seen, and none can be skipped.
Gradients run_after_scope(const BackwardPass& pass, Graph& graph) {
  const std::optional<double> fixed = options().fixed_loss_scale;
  Trial trial(pass, graph);
  const std::optional<double> fitted =
      may_try(graph) ? trial.fit(fixed.value_or(LossScale::kStart)) : std::nullopt;
  if (!fitted) return pass.run();
  if (trial.is_enough()) {
    trial.deliver();
    return {};
  }
  kernels::OverflowFlags flags;
  if (graph.is_repeatable()) return run_scaled(pass, graph, {*fitted, std::nullopt, &flags});
  Gradients results = run_scaled(pass, graph, {with_extra_room(*fitted), 0.0F, &flags});
  note_guess(flags.take());
  return results;
}

Gradients run_nested(const BackwardPass& pass) {
  std::optional<Scaling> outer = Graph::scaling_around_true_gradients();
  if (!outer) return pass.run();
  Graph graph(pass.roots, /*is_nested=*/true);
  if (graph.has_odd_leaf) return pass.run();
  add_leaves(graph.leaves);
  return run_scaled(pass, graph, *outer);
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
  if (!told.exchange(true)) {
    tell_user("fp16 gradients are not scaled " + std::string(why) +
              ", so small ones may vanish. Use bf16, or a GradScaler");
  }
  return pass.run();
}

}  // namespace

Gradients run_backward(const BackwardPass& pass) {
  if (internals::is_tracing()) return pass.run();
  const bool is_transformed = internals::is_transformed(pass.seeds);
  if (internals::backward_pass_id() >= 0) return is_transformed ? pass.run() : run_nested(pass);
  note_new_gradients();
  sync_thread();
  const Mode mode = thread_mode();
  const bool may_be_from_scope = Job::knows(Fact::uses_scopes);
  if ((!mode.is_fp16() && !may_be_from_scope) || !is_wanted()) return pass.run();

  Graph graph(pass.roots, /*is_nested=*/false);
  const bool is_on = mode.is_fp16() && graph.may_hold_fp16(mode);
  if (!is_on && !(graph.an_fp16_node && mode_of_node(*graph.an_fp16_node).is_fp16())) {
    return pass.run();
  }
  if (is_transformed || graph.has_odd_leaf) {
    return run_unscaled(pass, "under torch.func or vmap, or for subclasses such as DTensor");
  }
  if (is_captured(pass)) {
    if (pass.accumulates) return run_unscaled(pass, "inside a CUDA graph");
    // make_graphed_callables captures `grad`, and its replays get the outer pass's scale. It has
    // just warmed up on uninitialised gradients, whose overflows belong to no step.
    forget_passes();
    return pass.run();
  }
  return is_on ? run_in_training(pass, graph) : run_after_scope(pass, graph);
}

}  // namespace dropcast::scaling
