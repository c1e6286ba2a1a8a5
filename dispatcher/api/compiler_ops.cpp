#include "dispatcher/api/compiler_ops.h"

#include <algorithm>
#include <string>
#include <tuple>
#include <vector>

#include "dispatcher/api/unruled_operator.h"
#include "dispatcher/intercept/dry_run.h"
#include "dispatcher/layers/guard.h"
#include "dispatcher/precision/compiled_layers.h"
#include "dispatcher/precision/trails.h"
#include "dispatcher/state/options.h"
#include "dispatcher/state/phase.h"
#include "dispatcher/torch/tracing.h"
#include "policies/lookup.h"

namespace dropcast {
namespace {

using precision::CompiledModel;

// Compiled layers that would need scaling run in fp32.
bool guards_compiled_code() {
  const Mode mode = thread_mode();
  return mode.is_on() && !mode.has_lowered_outputs() && !(mode.is_fp16() && options().scales_loss);
}

// Whether a layer that ran now would be lowered without the job asking.
bool guards_layers_on(c10::Device device) {
  if (!thread_mode().serves(device.type())) return false;
  const Context context =
      current_context(device.type(), {}, at::autocast::is_autocast_enabled(device.type()));
  return context.phase == Phase::forward && !context.shows_16_bits;
}

// Whether ATen's operator of this name multiplies matrices, or has layers inside it.
bool runs_layers(const std::string& name) {
  const Policy policy = built_in_policy({"aten", name, ""});
  return policy.rule == Rule::lower || policy.form == Form::whole_module;
}

// Whether the rule for this line goes before the guard. Nothing if it has no rule.
std::optional<bool> lowers_line(const std::string& path, int64_t line) {
  const LineRule* const rule = user_rules().find(path, [&] { return static_cast<int>(line); });
  if (rule == nullptr) return std::nullopt;
  if (rule->overrides_guard()) rule->note_call();
  return rule->overrides_guard();
}

bool is_on_a_trail(at::TensorList tensors) {
  return std::ranges::any_of(tensors, precision::is_on_a_trail);
}

void close_trails_through(at::TensorList tensors) {
  std::ranges::for_each(tensors, precision::close_trails_through);
}

// Gives the model's number, whether it is due for a check, and whether any trail could enter it.
std::tuple<int64_t, bool, bool> meet_compiled_call(int64_t graph, at::TensorList weights) {
  const int64_t model = CompiledModel::find(graph, weights);
  if (!may_check_layers() || !internals::runs_on_real_tensors() || dry_run::is_under_way()) {
    return {model, false, false};
  }
  return {model, CompiledModel::numbered(model).is_due_for_a_check(weights),
          precision::has_open_trails()};
}

// The weights tell of the node's rung even if no check reaches it. The path may be empty.
void add_compiled_node(int64_t model, int64_t number, at::TensorList weights,
                       const std::string& path, int64_t line, const std::string& module,
                       bool is_ruled) {
  const SourceLine place{path.empty() ? nullptr : &internals::source_file_of_job(path),
                         static_cast<int>(line)};
  auto node = std::make_shared<precision::CompiledNode>(place, module, is_ruled);
  for (const at::Tensor& weight : weights) node->add(precision::LayerRecord::of_weight(weight));
  CompiledModel::numbered(model).add_node(number, std::move(node));
}

void enter_compiled_node(int64_t model, int64_t number, bool is_due) {
  ThreadState& thread = this_thread();
  thread.compiled_node = CompiledModel::numbered(model).node(number);
  thread.checks_compiled_node = is_due && !thread.compiled_node->is_ruled();
}

// Each node's number is followed by its rung.
std::vector<int64_t> marks_of(int64_t model, bool is_for_call) {
  CompiledModel& found = CompiledModel::numbered(model);
  std::vector<int64_t> numbers;
  for (const auto& [node, rung] : is_for_call ? found.decide() : found.needs()) {
    numbers.insert(numbers.end(), {node, static_cast<int64_t>(rung)});
  }
  return numbers;
}

// Returns the former one.
int64_t set_marked_rung(int64_t rung) {
  TORCH_CHECK(rung >= 0 && rung < std::ssize(kRungNames), "dropcast: there is no rung ", rung);
  return static_cast<int64_t>(std::exchange(this_thread().marked_rung, static_cast<Rung>(rung)));
}

}  // namespace

void define_compiler_ops(torch::Library& library) {
  const auto define = [&](const char* name, auto function) {
    define_without_rule(library, name, function);
  };
  define("guards_compiled_code", guards_compiled_code);
  define("guards_layers_on", guards_layers_on);
  define("runs_layers", runs_layers);
  define("lowers_line", lowers_line);
  define("meet_compiled_call", meet_compiled_call);
  define("forget_compiled_graph", CompiledModel::forget_graph);
  define("add_compiled_node", add_compiled_node);
  define("enter_compiled_node", enter_compiled_node);
  define("leave_compiled_node", [] { this_thread().compiled_node = nullptr; });
  define("marks_of", marks_of);
  define("set_marked_rung", set_marked_rung);
  define("saved_tensors_are_hooked", saved_tensors_are_hooked);
  define("begin_dry_run", dry_run::begin);
  define("end_dry_run", dry_run::end);
  define("has_met_side_effect", dry_run::has_met_side_effect);
  define("with_copies", dry_run::with_copies);
  define("is_on_a_trail", is_on_a_trail);
  define("close_trails", precision::close_trails);
  define("close_trails_through", close_trails_through);
  define("set_trails_aside", precision::set_trails_aside);
  define("resume_trails", precision::resume_trails);
}

}  // namespace dropcast
