#include "dispatcher/api/torch_ops.h"

#include <fmt/format.h>
#include <torch/library.h>

#include <string>
#include <tuple>
#include <vector>

#include "dispatcher/api/compiler_ops.h"
#include "dispatcher/api/unruled_operator.h"
#include "dispatcher/intercept/foreign_code.h"
#include "dispatcher/launch/replay.h"
#include "dispatcher/lazy/backing.h"
#include "dispatcher/lazy/window.h"
#include "dispatcher/precision/passes.h"
#include "dispatcher/precision/unscale.h"
#include "dispatcher/report/check.h"
#include "dispatcher/report/report.h"
#include "dispatcher/state/fences.h"
#include "dispatcher/state/job.h"
#include "dispatcher/state/options.h"
#include "dispatcher/state/process_mode.h"
#include "dispatcher/state/thread.h"
#include "dispatcher/weights/gradients.h"
#include "dispatcher/weights/updates.h"
#include "policies/text.h"

namespace dropcast {
namespace {

// The true gradients, in the dtypes of their parameters, and whether any overflowed.
std::tuple<std::vector<at::Tensor>, bool> unscale_gradients(std::vector<at::Tensor> gradients,
                                                            at::TensorList parameters,
                                                            double scale) {
  TORCH_CHECK(gradients.size() == parameters.size(), "dropcast: each gradient needs a parameter");
  std::vector<Dtype> dtypes;
  for (const at::Tensor& parameter : parameters) dtypes.push_back(parameter.scalar_type());
  const bool overflowed = unscale(gradients, dtypes, 1 / scale);
  return {std::move(gradients), overflowed};
}

// The settings that decide which casts a compiler traces, for the key of its cache. Python adds
// PyTorch's autocast flags. The text is empty while dropcast is off.
std::string describe_casting() {
  const Mode mode = thread_mode();
  if (!mode.is_on()) return {};
  return fmt::format("dropcast {} {} {} {} {} {} {} {} {} {}", DROPCAST_VERSION,
                     mode.serves(c10::kCPU), mode.serves(c10::kCUDA),
                     Job::knows(Fact::wants_repairs_only) || mode.waits_to_be_asked(),
                     name_of(mode.dtype()), mode.has_lowered_outputs(), is_fenced(),
                     options().scales_loss && mode.is_fp16(),
                     options().fixed_loss_scale.value_or(0), user_rules().describe());
}

// A row says whether the rule is for a class, and gives its pattern and its word, such as fp32.
std::vector<std::tuple<bool, std::string, std::string>> module_rules() {
  std::vector<std::tuple<bool, std::string, std::string>> rows;
  for (const ModuleRule& each : user_rules().by_module()) {
    rows.emplace_back(each.is_for_class, printable(each.pattern), each.word());
  }
  return rows;
}

// Notes that the module rule with this index has met a call. Returns the devices that the thread
// casts on, whether it casts to fp16, and whether its outputs are lowered.
std::tuple<std::vector<std::string>, bool, bool> enter_ruled_module(int64_t index) {
  const Mode mode = thread_mode();
  std::vector<std::string> devices;
  if (mode.serves(c10::kCUDA)) devices.emplace_back("cuda");
  if (mode.serves(c10::kCPU)) devices.emplace_back("cpu");
  const std::vector<ModuleRule>& rules = user_rules().by_module();
  if (static_cast<size_t>(index) < rules.size()) rules[index].note_call();
  return {devices, mode.is_fp16(), mode.has_lowered_outputs()};
}

// Gives the thread the module rule with this index, which is `lower` or a recipe. Returns what
// `leave_lowered_module` needs.
std::tuple<int64_t, bool> enter_lowered_module(int64_t index) {
  ThreadState& thread = this_thread();
  const std::tuple former{static_cast<int64_t>(thread.recipe_of_module),
                          thread.is_in_lowered_module};
  const std::vector<ModuleRule>& rules = user_rules().by_module();
  if (static_cast<size_t>(index) >= rules.size()) return former;
  if (rules[index].recipe != Recipe::automatic) thread.recipe_of_module = rules[index].recipe;
  thread.is_in_lowered_module = thread.is_in_lowered_module || rules[index].overrides_guard();
  return former;
}

void leave_lowered_module(int64_t recipe, bool was_in_one) {
  this_thread().recipe_of_module = static_cast<Recipe>(recipe);
  this_thread().is_in_lowered_module = was_in_one;
}

// A tensor's memory must come from the pool that was in force when it was made.
void before_pool_changes(bool begins) {
  lazy::flush(lazy::Extent::all);
  int& open = this_thread().open_memory_pools;
  open = std::max(0, open + (begins ? 1 : -1));  // pools of other kinds end by the same function
}

}  // namespace

void define_torch_ops() {
  static auto* const own =
      new torch::Library(torch::Library::FRAGMENT, "dropcast", std::nullopt, __FILE__, __LINE__);
  own->def("note_scaled_by_job", scaling::note_scaled_by_job);
  own->def("only_repair", [] { Job::learn(Fact::wants_repairs_only); });
  own->def("serve_apex", [] { Job::learn(Fact::serves_apex); });
  own->def("before_pool_changes", before_pool_changes);
  own->def("pause_replay", replay::pause_on_gpus);
  own->def("submit_launches", replay::submit);
  own->def("stored_as", [](const at::Tensor& tensor) {
    return std::string(name_of(lazy::stored_dtype_of(tensor)));
  });
  own->def("unscale", unscale_gradients);
  own->def("describe_casting", describe_casting);
  own->def("module_rules", module_rules);
  own->def("enter_ruled_module", enter_ruled_module);
  own->def("enter_lowered_module", enter_lowered_module);
  own->def("leave_lowered_module", leave_lowered_module);
  own->def("report", [] { return json_text(current_report()); });
  own->def("reports_sites", [] { return options().checks || options().wants_report(); });
  own->def("name_lines", lazy::name_lines);
  own->def("set_checking", check::set_on);
  own->def("set_fusion",
           [](const std::string& level) { lazy::set_level(parse_fusion("level", level)); });
  own->def("note_torch_imported", watch_addresses);
  define_without_rule(*own, "places_with_gradients", updates::places_with_gradients);
  define_without_rule(*own, "update", updates::run);
  define_without_rule(*own, "clip_gradients", updates::clip_gradients);
  define_without_rule(*own, "clear_gradients", updates::clear_gradients);
  define_compiler_ops(*own);
}

}  // namespace dropcast
