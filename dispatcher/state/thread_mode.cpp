#include "dispatcher/state/thread_mode.h"

#include "dispatcher/state/phase.h"
#include "kernels/invariant.h"

namespace dropcast {
namespace {

// No tensor here has this key. Excluding it shows that the excluded set belongs to "on".
constexpr c10::DispatchKey kWitness = c10::DispatchKey::Vulkan;

bool probe_guards() {
  {
    const c10::impl::ExcludeDispatchKeyGuard guard(internals::kKey);
    c10::impl::tls_set_dispatch_key_excluded(kWitness, true);
  }
  const bool restored = !c10::impl::tls_is_dispatch_key_excluded(kWitness);
  c10::impl::tls_set_dispatch_key_excluded(kWitness, false);
  return restored;
}

// make_graphed_callables refuses to run while CUDA's autocast flag and native cache are both on.
void hold_native_cache_off(bool hold) {
  bool& native_cache_was_on = this_thread().native_cache_was_on;
  if (hold) native_cache_was_on = at::autocast::is_autocast_cache_enabled();
  at::autocast::set_autocast_cache_enabled(!hold && native_cache_was_on);
}

void apply(Mode before, Mode mode) {
  auto& keys = internals::thread_keys();
  const c10::DispatchKeySet wanted(c10::DispatchKeySet::RAW, mode.bits());
  keys.set_included((keys.included() - Mode::all_keys()) | wanted);
  c10::impl::tls_set_dispatch_key_excluded(internals::kKey, !mode.is_on());
  c10::impl::tls_set_dispatch_key_excluded(internals::kLoweredKey, !mode.is_dormant());
  if (guards_restore_whole_sets) c10::impl::tls_set_dispatch_key_excluded(kWitness, mode.is_on());
  if (mode.is_on()) this_thread().last_on = mode;
  if (mode.serves(c10::kCUDA) != before.serves(c10::kCUDA))
    hold_native_cache_off(mode.serves(c10::kCUDA));

  for (const auto& [device, native_default] :
       {std::pair{c10::kCUDA, c10::kHalf}, std::pair{c10::kCPU, c10::kBFloat16}}) {
    const bool served = mode.serves(device);
    if (!served && !before.serves(device)) continue;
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
  if (internals::thread_keys().excluded().has(kWitness) != mode.is_on())
    apply(this_thread().last_on, mode);
}

}  // namespace dropcast
