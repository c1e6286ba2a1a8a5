// The calling thread's dispatch keys and PyTorch's own autocast state.
#pragma once

#include <c10/core/DeviceType.h>
#include <c10/core/DispatchKeySet.h>
#include <c10/core/ScalarType.h>
#include <c10/core/impl/LocalDispatchKeySet.h>

// Declared here because ATen/autocast_mode.h includes every operator.
namespace at::autocast {
bool is_autocast_enabled(c10::DeviceType device_type);
void set_autocast_enabled(c10::DeviceType device_type, bool enabled);
c10::ScalarType get_autocast_dtype(c10::DeviceType device_type);
void set_autocast_dtype(c10::DeviceType device_type, c10::ScalarType dtype);
int increment_nesting();
int decrement_nesting();
bool is_autocast_cache_enabled();
void set_autocast_cache_enabled(bool enabled);
}  // namespace at::autocast

namespace dropcast::internals {

// DispatchKey is a closed enum. This key has no kernels, and sits above native autocast.
constexpr c10::DispatchKey kKey = c10::DispatchKey::AutocastPrivateUse1;

// DispatchKeySet(key).raw_repr(), which is not constexpr.
constexpr uint64_t bit_of(c10::DispatchKey key) {
  return uint64_t{1} << (c10::num_backends + static_cast<unsigned>(key) - 1);
}

constexpr c10::DispatchKey native_key(c10::DeviceType device) {
  return device == c10::kCUDA ? c10::DispatchKey::AutocastCUDA : c10::DispatchKey::AutocastCPU;
}

// c10::impl::raw_local_dispatch_key_set. As `__thread` it has no initialiser call.
extern __thread c10::impl::PODLocalDispatchKeySet raw_keys asm(
    "_ZN3c104impl26raw_local_dispatch_key_setE") __attribute__((visibility("default")));

// The thread's key sets, reached without running the hook that install_thread_hook sets.
inline c10::impl::PODLocalDispatchKeySet& thread_keys() {
  return raw_keys;
}

// c10::impl::ExcludeDispatchKeyGuard, for a caller that has the thread's keys at hand.
class Excluding {
 public:
  Excluding(c10::impl::PODLocalDispatchKeySet& thread, c10::DispatchKeySet keys)
      : thread_(thread), added_(keys - thread.excluded()) {
    thread_.set_excluded(thread_.excluded() | added_);
  }
  Excluding(const Excluding&) = delete;
  Excluding& operator=(const Excluding&) = delete;
  ~Excluding() { thread_.set_excluded(thread_.excluded() - added_); }

 private:
  c10::impl::PODLocalDispatchKeySet& thread_;
  c10::DispatchKeySet added_;
};

// Makes libtorch call `hook` before it reads a thread's keys, so before every operator.
void install_thread_hook(void (*hook)());

inline int autocast_nesting() {
  at::autocast::increment_nesting();
  return at::autocast::decrement_nesting();
}

}  // namespace dropcast::internals
