#include "dispatcher/precision/scaled_node.h"

#include <c10/core/GradMode.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>
#include <thread>

#include "dispatcher/launch/launch.h"
#include "dispatcher/precision/errors.h"
#include "dispatcher/state/job.h"
#include "dispatcher/state/options.h"
#include "dispatcher/tensors/history.h"
#include "dispatcher/tensors/products.h"
#include "dispatcher/torch/autograd_nodes.h"
#include "dispatcher/torch/device.h"
#include "dispatcher/torch/profiler_range.h"
#include "policies/promotion.h"
#include "policies/scaling.h"

namespace dropcast::scaling {
namespace {

using torch::autograd::Node;
using torch::autograd::variable_list;

struct OfLayer final : internals::NodeMark {
  explicit OfLayer(LayerNote given) : note(std::move(given)) {}
  LayerNote note;
};

std::atomic<double> first_scale{0};

// The factor of the true gradient.
void note_factor(const at::Tensor& factor, const at::Tensor& inverse) {
  if (first_scale.load(std::memory_order_relaxed) != 0) return;
  if (const std::optional<double> most = options().fixed_loss_scale) {
    first_scale = *most;
  } else if (may_bypass_dispatcher(factor) && !is_capturing(current_stream(factor.device()))) {
    first_scale = precision::wait_for_numbers(inverse.defined() ? factor.mul(inverse) : factor)[0];
  }
}

bool is_floating(const at::Tensor& tensor) {
  return tensor.defined() && (tensor.is_floating_point() || tensor.is_complex());
}

// What each thread that is inside the node has to undo.
class Runs {
 public:
  struct Run {
    at::Tensor inverse;
    variable_list true_gradients;  // if other hooks follow
  };

  void begin(Run run) {
    const std::lock_guard lock(mutex_);
    std::swap(runs_[std::this_thread::get_id()], run);
  }
  Run end() {
    const std::lock_guard lock(mutex_);
    return std::exchange(runs_[std::this_thread::get_id()], {});
  }

 private:
  std::mutex mutex_;
  std::map<std::thread::id, Run> runs_;
};

class ScaleGradients final : public torch::autograd::FunctionPreHook {
 public:
  ScaleGradients(Node& node, std::shared_ptr<Runs> runs)
      : node_(node), runs_(std::move(runs)), is_linear_(node.name() == kLinearNode) {}

  variable_list operator()(const variable_list& gradients) override {
    const ProfilerRange range("dropcast::scale_gradients");
    variable_list scaled = gradients;
    const std::optional<Scale> scale = choose_scale(scaled);
    runs_->begin({scale ? scale->inverse : at::Tensor(),
                  node_.post_hooks().size() > 1 ? gradients : variable_list()});
    for (size_t i = 0; scale && i < scaled.size(); ++i) {
      if (is_floating(scaled[i])) scaled[i] = times(scaled[i], scale->factor, dtype_of(i));
    }
    return scaled;
  }

 private:
  std::optional<Scale> choose_scale(const variable_list& gradients) const {
    constexpr int64_t kUnknownSize = int64_t{1} << 28;  // asking a compiler would add a guard
    Tensors given;
    int64_t elements = 0;
    for (const at::Tensor& gradient : gradients) {
      if (!is_floating(gradient)) continue;
      given.push_back(gradient);
      elements += gradient.sym_numel().maybe_as_int().value_or(kUnknownSize);
    }
    if (given.empty()) return std::nullopt;
    const OfLayer* const layer = internals::find_pre_hook<OfLayer>(node_);
    const Gain gain{sums_in_fp32(given[0]) ? 1 : least_gain(elements),
                    layer != nullptr ? layer->note.norm : at::Tensor()};
    return scale_of_gradients(given, gain, layer != nullptr ? layer->note.inverse : at::Tensor());
  }

  // Then only the gradient has to fit.
  bool sums_in_fp32(const at::Tensor& gradient) const {
    return is_linear_ && can_sum_in_fp32(gradient) && internals::gives_only_fp32_gradients(node_);
  }

  Dtype dtype_of(size_t index) const { return node_.input_metadata(index).dtype().toScalarType(); }

  Node& node_;
  std::shared_ptr<Runs> runs_;
  bool is_linear_;
};

class UnscaleResults final : public torch::autograd::FunctionPostHook {
 public:
  explicit UnscaleResults(std::shared_ptr<Runs> runs) : runs_(std::move(runs)) {}

  variable_list operator()(const variable_list& results, const variable_list& gradients) override {
    const ProfilerRange range("dropcast::unscale_gradients");
    Runs::Run run = runs_->end();
    if (!run.true_gradients.empty()) {
      internals::show_later_hooks(gradients, std::move(run.true_gradients));
    }
    variable_list unscaled = results;
    for (at::Tensor& each : unscaled) {
      if (run.inverse.defined() && is_floating(each))
        each = times(each, run.inverse, each.scalar_type());
    }
    return unscaled;
  }

 private:
  std::shared_ptr<Runs> runs_;
};

}  // namespace

void note_fp16_layer(at::TensorList results, internals::GraphPosition first,
                     const LayerNote& note) {
  if (note.inverse.defined()) Job::learn(Fact::scales_operands);
  internals::visit_nodes(results, first,
                         [&](Node& node) { node.add_pre_hook(std::make_unique<OfLayer>(note)); });
}

bool is_of_fp16_layer(const Node& node) {
  return internals::find_pre_hook<OfLayer>(node) != nullptr;
}

bool has_scaled_operands(const Node& node) {
  const OfLayer* const layer = internals::find_pre_hook<OfLayer>(node);
  return layer != nullptr && layer->note.inverse.defined();
}

Scale scale_of_gradients(at::TensorList gradients, const Gain& gain, const at::Tensor& inverse) {
  const std::optional<double> most = options().fixed_loss_scale;
  Scale scale = scale_for(gradients, gain, inverse.defined() ? std::nullopt : most);
  if (most && inverse.defined()) {
    scale.factor =
        scale.factor.minimum(inverse.abs().reciprocal().mul(*most).log2().floor().exp2());
    scale.inverse = scale.factor.reciprocal();
  }
  note_factor(scale.factor, inverse);
  return scale;
}

void scale_around(Node& node) {
  auto& before = node.pre_hooks();
  const auto ours = std::ranges::find(before, internals::find_pre_hook<ScaleGradients>(node),
                                      [](const auto& hook) { return hook.get(); });
  // A graph that is kept may have gained hooks since its last pass.
  if (ours != before.end()) return void(std::rotate(ours, ours + 1, before.end()));
  const auto runs = std::make_shared<Runs>();
  before.push_back(std::make_unique<ScaleGradients>(node, runs));
  node.post_hooks().insert(node.post_hooks().begin(), std::make_unique<UnscaleResults>(runs));
}

std::optional<double> reported_scale() {
  const double scale = first_scale;
  return scale != 0 ? std::optional(scale) : std::nullopt;
}

}  // namespace dropcast::scaling
