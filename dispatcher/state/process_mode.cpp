#include "dispatcher/state/process_mode.h"

#include <atomic>

#include "dispatcher/state/job.h"
#include "dispatcher/state/scopes.h"
#include "dispatcher/torch/storage_barrier.h"

namespace dropcast {
namespace {

std::atomic<Mode> process_wide{Mode()};

// Inside one of our kernels, or under _DisableAutocast. The guard that is open would undo a change.
bool is_suspended(Mode mode) {
  return mode.is_on() && internals::thread_keys().excluded().has(internals::kKey);
}

// Out of line, so that the check that runs before every operator stays a few instructions.
[[gnu::noinline]] void update_thread() {
  if (guards_restore_whole_sets) mend_thread_mode();
  const Mode current = thread_mode();
  Mode wanted = process_mode();
  const bool scopes_matter = Job::knows(Fact::uses_scopes);
  if ((current == wanted && !scopes_matter) || current.is_scoped() || is_suspended(current)) return;
  if (scopes_matter) {
    // The engine restores the thread's keys when the node is done.
    if (const Mode of_node = mode_of_running_node(); of_node.is_on()) {
      return set_thread_mode(of_node);
    }
    if (const Mode inherited = mode_inherited_from_scope(); inherited.is_on() && !wanted.is_on())
      wanted = inherited;
  }
  // An open torch.autocast scope will restore the flags that it saw on entry: wait for that.
  if (current != wanted && internals::autocast_nesting() == 0) set_thread_mode(wanted);
  if (!thread_mode().is_on() && (scopes_matter || wanted.is_on()))
    internals::note_thread_left_off();
}

}  // namespace

Mode process_mode() {
  return process_wide.load(std::memory_order_acquire);
}

void set_process_mode(Mode mode) {
  process_wide = mode;
}

void sync_thread() {
  if (guards_restore_whole_sets || Job::knows(Fact::uses_scopes) ||
      thread_mode() != process_mode()) {
    update_thread();
  }
}

}  // namespace dropcast
