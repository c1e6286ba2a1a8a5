#include "dispatcher/intercept/script_scopes.h"

#include <ATen/core/ivalue.h>

#include "dispatcher/state/fences.h"
#include "dispatcher/state/process_mode.h"
#include "dispatcher/torch/script_autocast.h"

namespace dropcast {
namespace {

class OpenScriptScope final : public torch::CustomClassHolder {
 public:
  explicit OpenScriptScope(const internals::ScriptScope& scope)
      : before_{scope.device, at::autocast::get_autocast_dtype(scope.device),
                at::autocast::is_autocast_enabled(scope.device)} {
    put_in_force(scope);
    if (!scope.is_enabled && thread_mode().serves(scope.device)) set_fenced(true);
    // PyTorch's own cache of weights is emptied only when a scope of Python's ends.
    at::autocast::set_autocast_cache_enabled(false);
  }
  OpenScriptScope(const OpenScriptScope&) = delete;
  OpenScriptScope& operator=(const OpenScriptScope&) = delete;
  ~OpenScriptScope() override {
    put_in_force(before_);
    set_fenced(was_fenced_);
    at::autocast::set_autocast_cache_enabled(had_cache_);
  }

 private:
  static void put_in_force(const internals::ScriptScope& scope) {
    at::autocast::set_autocast_dtype(scope.device, scope.dtype);
    at::autocast::set_autocast_enabled(scope.device, scope.is_enabled);
  }

  internals::ScriptScope before_;
  bool was_fenced_ = is_fenced();
  bool had_cache_ = at::autocast::is_autocast_cache_enabled();
};

bool is_thread_on() {
  sync_thread();
  return thread_mode().is_on();
}

c10::intrusive_ptr<torch::CustomClassHolder> open_script_scope(
    const internals::ScriptScope& scope) {
  return c10::make_intrusive<OpenScriptScope>(scope);
}

}  // namespace

void watch_script_scopes() {
  internals::run_scopes_in_scripts({is_thread_on, open_script_scope});
}

}  // namespace dropcast
