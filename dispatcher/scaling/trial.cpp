#include "dispatcher/scaling/trial.h"

#include <ATen/ops/zeros.h>
#include <c10/util/ScopeExit.h>
#include <torch/csrc/autograd/function.h>

#include <algorithm>
#include <iterator>

#include "dispatcher/internals/tracing.h"
#include "dispatcher/scaling/boundaries.h"
#include "dispatcher/scaling/hooks.h"
#include "dispatcher/scaling/scaler.h"
#include "kernels/raw_tensor.h"
#include "policies/loss_scale.h"

namespace dropcast::scaling {

using internals::BackwardPass;
using torch::autograd::AnomalyMode;

Trial::Trial(const BackwardPass& pass, const Graph& graph)
    : pass_(pass),
      graph_(graph),
      is_enough_(graph.is_repeatable() && !graph.has_hooks && pass.accumulates &&
                 pass.wanted.empty() && !pass.creates_graph && !pass.forbids_fan_in &&
                 !AnomalyMode::is_enabled() && !kernels::operators_are_observed()) {}

std::optional<double> Trial::fit(double scale) {
  const internals::WithoutModes unseen;
  const bool finds_anomalies = AnomalyMode::is_enabled();
  const bool finds_nan = AnomalyMode::should_check_nan();
  const auto restore = c10::make_scope_exit([&] {
    if (finds_anomalies) AnomalyMode::set_enabled(true, finds_nan);
  });
  if (finds_anomalies) AnomalyMode::set_enabled(false, finds_nan);

  std::optional<double> fitted;
  try {
    while (!fitted) {
      if (fits(scale)) {
        fitted = scale;
      } else if (scale <= LossScale::kFloor) {
        break;
      }
      scale = std::max(scale / kTrialStride, LossScale::kFloor);
    }
  } catch (const c10::Error&) {  // NOLINT(bugprone-empty-catch)
    // It ran out of memory, or met a fault that the real pass will report if it meets it too.
  }
  if (fitted && pass_.creates_graph)
    fitted = share_of_first_order(*fitted, largest_result() / *fitted);
  if (!fitted || !is_enough_) results_.clear();
  return fitted;
}

bool Trial::fits(double scale) {
  note_trial();
  results_.clear();
  Rewiring wiring;
  const WrappedHooks silenced(graph_, std::nullopt);
  TrialEnds ends = wire_for_trial(wiring, graph_, pass_.roots, pass_.wanted, scale);
  Edges captured = ends.at_leaves;
  std::copy_if(pass_.wanted.begin(), pass_.wanted.end(), std::back_inserter(captured),
               [&](const Edge& edge) { return graph_.has_formula(edge); });
  const size_t first_cut = captured.size();
  captured.insert(captured.end(), ends.at_cuts.begin(), ends.at_cuts.end());
  if (captured.empty()) return true;
  const std::vector<at::Tensor> seeds = pass_.seeds;  // the engine converts them in place
  results_ = BackwardPass{pass_.engine,          wiring.roots, seeds, /*keeps_graph=*/true,
                          pass_.creates_graph,
                          /*accumulates=*/false, captured}
                 .run();

  kernels::OverflowFlags flags;
  // At the floor there is nothing to gain from leaving room.
  for (size_t i = first_cut; scale > LossScale::kFloor && i < results_.size(); ++i) {
    if (!results_[i].defined()) continue;
    kernels::check(results_[i], untried_growth(results_[i].numel()), Dtype::Half, flags);
  }
  results_.resize(first_cut);
  if (is_enough_) {
    leaves_ = std::move(ends.leaves);
    std::vector<Dtype> dtypes(leaves_.size());
    std::transform(leaves_.begin(), leaves_.end(), dtypes.begin(),
                   [](const Edge& leaf) { return true_dtype_at(leaf, Kind::leaf); });
    kernels::unscale(results_, dtypes, 1 / scale, std::nullopt, flags);
  } else {
    kernels::check(results_, 1, std::nullopt, flags);
  }
  return !flags.take();
}

double Trial::largest_result() const {
  at::Tensor largest;
  for (const at::Tensor& result : results_) {
    if (!result.defined() || !kernels::is_plain(result) || result.numel() == 0) continue;
    const at::Tensor its = result.detach().abs().max().to(c10::kDouble);
    largest = largest.defined() ? largest.maximum(its.to(largest.device())) : its;
  }
  return largest.defined() ? largest.item<double>() : 0;
}

void Trial::deliver() {
  if (!pass_.keeps_graph) {
    for (Node* node : graph_.nodes) node->release_variables();
  }
  Rewiring wiring;
  const Edges root{delivery_to(wiring, leaves_, std::move(results_))};
  BackwardPass{
      pass_.engine,         root, {at::zeros({})}, pass_.keeps_graph, /*creates_graph=*/false,
      /*accumulates=*/true, {}}
      .run();
}

}  // namespace dropcast::scaling
