#include "dispatcher/thread_setting.h"

namespace dropcast {

void set_thread_setting(Setting setting) {
  const Setting before = thread_setting();
  auto& keys = internals::thread_keys();
  const c10::DispatchKeySet wanted(c10::DispatchKeySet::RAW, setting.bits());
  keys.set_included((keys.included() - Setting::all_keys()) | wanted);
  c10::impl::tls_set_dispatch_key_excluded(internals::kKey, !setting.is_on());

  for (const auto& [device, native_default] :
       {std::pair{c10::kCUDA, c10::kHalf}, std::pair{c10::kCPU, c10::kBFloat16}}) {
    const bool served = setting.serves(device);
    if (!served && !before.serves(device)) continue;
    at::autocast::set_autocast_enabled(device, served && !setting.is_fenced());
    at::autocast::set_autocast_dtype(device, served ? setting.dtype() : native_default);
  }
}

}  // namespace dropcast
