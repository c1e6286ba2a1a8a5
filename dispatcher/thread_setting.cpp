#include "dispatcher/thread_setting.h"

#include "dispatcher/phase.h"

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

thread_local Setting last_on;
thread_local bool native_cache_was_on = true;

// make_graphed_callables refuses to run while CUDA's autocast flag and native cache are both on.
void hold_native_cache_off(bool hold) {
  if (hold) native_cache_was_on = at::autocast::is_autocast_cache_enabled();
  at::autocast::set_autocast_cache_enabled(!hold && native_cache_was_on);
}

void apply(Setting before, Setting setting) {
  auto& keys = internals::thread_keys();
  const c10::DispatchKeySet wanted(c10::DispatchKeySet::RAW, setting.bits());
  keys.set_included((keys.included() - Setting::all_keys()) | wanted);
  c10::impl::tls_set_dispatch_key_excluded(internals::kKey, !setting.is_on());
  c10::impl::tls_set_dispatch_key_excluded(internals::kLoweredKey, !setting.is_dormant());
  if (guards_restore_whole_sets)
    c10::impl::tls_set_dispatch_key_excluded(kWitness, setting.is_on());
  if (setting.is_on()) last_on = setting;
  if (setting.serves(c10::kCUDA) != before.serves(c10::kCUDA))
    hold_native_cache_off(setting.serves(c10::kCUDA));

  for (const auto& [device, native_default] :
       {std::pair{c10::kCUDA, c10::kHalf}, std::pair{c10::kCPU, c10::kBFloat16}}) {
    const bool served = setting.serves(device);
    if (!served && !before.serves(device)) continue;
    at::autocast::set_autocast_enabled(device, served && !setting.is_fenced());
    at::autocast::set_autocast_dtype(device, served ? setting.dtype() : native_default);
  }
}

}  // namespace

const bool guards_restore_whole_sets = probe_guards();

void set_thread_setting(Setting setting) {
  apply(thread_setting(), setting);
  if (!setting.is_on()) leave_step();  // its end will not be seen
}

void mend_thread_setting() {
  const Setting setting = thread_setting();
  if (internals::thread_keys().excluded().has(kWitness) != setting.is_on()) apply(last_on, setting);
}

}  // namespace dropcast
