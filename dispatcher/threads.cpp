#include "dispatcher/threads.h"

#include <atomic>

#include "dispatcher/internals/script_autocast.h"
#include "dispatcher/scopes.h"

namespace dropcast {
namespace {

std::atomic<Setting> process_wide{Setting()};

// Inside one of our kernels, or under _DisableAutocast. The guard that is open would undo a change.
bool is_suspended(Setting setting) {
  return setting.is_on() && internals::thread_keys().excluded().has(internals::kKey);
}

// Out of line, so that the check that runs before every operator stays a few instructions.
[[gnu::noinline]] void update_thread() {
  if (guards_restore_whole_sets) mend_thread_setting();
  const Setting current = thread_setting();
  Setting wanted = process_setting();
  const bool scopes_matter = scopes_were_used.load(std::memory_order_relaxed);
  if ((current == wanted && !scopes_matter) || current.is_scoped() || is_suspended(current)) return;
  if (scopes_matter) {
    // The engine restores the thread's keys when the node is done.
    if (const Setting of_node = setting_of_running_node(); of_node.is_on()) {
      return set_thread_setting(of_node);
    }
    if (const Setting inherited = setting_inherited_from_scope();
        inherited.is_on() && !wanted.is_on())
      wanted = inherited;
  }
  // An open torch.autocast scope will restore the flags that it saw on entry: wait for that.
  if (current != wanted && internals::autocast_nesting() == 0) set_thread_setting(wanted);
}

}  // namespace

Setting process_setting() {
  return process_wide.load(std::memory_order_acquire);
}

void set_process_setting(Setting setting) {
  const bool was_on = process_wide.exchange(setting).is_on();
  if (was_on != setting.is_on()) internals::hold_script_autocast_off(setting.is_on());
}

void sync_thread() {
  if (guards_restore_whole_sets || scopes_were_used.load(std::memory_order_relaxed) ||
      thread_setting() != process_setting()) {
    update_thread();
  }
}

}  // namespace dropcast
