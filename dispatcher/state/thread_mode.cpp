#include "dispatcher/state/thread_mode.h"

#include "dispatcher/state/phase.h"
#include "support/invariant.h"

namespace dropcast {
namespace {

// No tensor here has these keys. Excluding them shows that the excluded set belongs to "on", and to
// lowered outputs.
constexpr c10::DispatchKey kWitness = c10::DispatchKey::Vulkan;
constexpr c10::DispatchKey kLoweredWitness = c10::DispatchKey::Metal;

bool sets_native_flag(Mode mode) {
  return mode.is_on() && mode.has_lowered_outputs();
}

bool probe_guards() {
  {
    const c10::impl::ExcludeDispatchKeyGuard guard(internals::kKey);
    c10::impl::tls_set_dispatch_key_excluded(kWitness, true);
  }
  const bool restored = !c10::impl::tls_is_dispatch_key_excluded(kWitness);
  c10::impl::tls_set_dispatch_key_excluded(kWitness, false);
  return restored;
}

void apply(Mode before, Mode mode) {
  auto& keys = internals::thread_keys();
  const c10::DispatchKeySet wanted(c10::DispatchKeySet::RAW, mode.bits());
  keys.set_included((keys.included() - Mode::all_keys()) | wanted);
  c10::impl::tls_set_dispatch_key_excluded(internals::kKey, !mode.is_on());
  if (guards_restore_whole_sets) {
    c10::impl::tls_set_dispatch_key_excluded(kWitness, mode.is_on());
    c10::impl::tls_set_dispatch_key_excluded(kLoweredWitness, sets_native_flag(mode));
  }
  if (mode.is_on()) this_thread().last_on = mode;
  for (const auto& [device, native_default] :
       {std::pair{c10::kCUDA, c10::kHalf}, std::pair{c10::kCPU, c10::kBFloat16}}) {
    const bool served = mode.serves(device) && mode.has_lowered_outputs();
    if (!served && !(before.serves(device) && before.has_lowered_outputs())) continue;
    at::autocast::set_autocast_enabled(device, served && !mode.is_cast_disabled());
    at::autocast::set_autocast_dtype(device, served ? mode.dtype() : native_default);
  }
}

}  // namespace

const bool guards_restore_whole_sets = probe_guards();

void set_thread_mode(Mode mode) {
  apply(thread_mode(), mode);
  // Or `sync_thread` would never be done.
  DROPCAST_ASSERT(thread_mode() == mode);
  if (!mode.is_on()) leave_step();  // its end will not be seen
}

void mend_thread_mode() {
  const Mode mode = thread_mode();
  const c10::DispatchKeySet excluded = internals::thread_keys().excluded();
  const bool was_lowered = excluded.has(kLoweredWitness);
  if (excluded.has(kWitness) != mode.is_on() || was_lowered != sets_native_flag(mode))
    apply(this_thread().last_on.with_lowered_outputs(was_lowered), mode);
}

}  // namespace dropcast
