// How dropcast is set on one thread. The setting lives in the thread's dispatch keys, so it
// travels to autograd's threads with them, and a guard that restores old keys restores it too.
#pragma once

#include <c10/core/DeviceType.h>
#include <c10/core/DispatchKeySet.h>

#include "dispatcher/internals/thread_keys.h"
#include "policies/options.h"
#include "policies/promotion.h"

namespace dropcast {

class Setting {
 public:
  constexpr Setting() = default;  // off
  constexpr Setting(DeviceSet devices, Dtype dtype)
      : bits_(kOn | (devices.cuda ? kCuda : 0) | (devices.cpu ? kCpu : 0) |
              (dtype == Dtype::Half ? kHalf : 0)) {}

  // Off, but lowered tensors may be about. Their operators are still mended.
  static constexpr Setting dormant() { return Setting(kFenced); }
  constexpr bool is_dormant() const { return (bits_ & (kOn | kFenced)) == kFenced; }

  constexpr bool is_on() const { return (bits_ & kOn) != 0; }
  constexpr bool serves(c10::DeviceType device) const {
    return (bits_ & (device == c10::kCUDA ? kCuda : device == c10::kCPU ? kCpu : 0)) != 0;
  }
  constexpr Dtype dtype() const { return (bits_ & kHalf) != 0 ? Dtype::Half : Dtype::BFloat16; }
  constexpr bool is_fp16() const { return is_on() && dtype() == Dtype::Half; }
  // Repairs dtypes, but lowers only inside a torch.autocast scope of the job's.
  constexpr bool is_fenced() const { return (bits_ & kFenced) != 0; }
  // Belongs to a scope, so the process-wide setting does not replace it.
  constexpr bool is_scoped() const { return (bits_ & kScoped) != 0; }

  // Ours, and the native ones that are on only to be seen from Python: their kernels must not run.
  constexpr c10::DispatchKeySet own_keys() const {
    return {c10::DispatchKeySet::RAW,
            kOn | internals::bit_of(internals::kLoweredKey) |
                (serves(c10::kCUDA) ? internals::bit_of(Key::AutocastCUDA) : 0) |
                (serves(c10::kCPU) ? internals::bit_of(Key::AutocastCPU) : 0)};
  }

  constexpr Setting fenced() const { return Setting(is_on() ? bits_ | kFenced : bits_); }
  constexpr Setting scoped() const { return Setting(bits_ | kScoped); }

  constexpr uint64_t bits() const { return bits_; }
  static constexpr Setting from_bits(uint64_t bits) { return Setting(bits & kAll); }
  static constexpr c10::DispatchKeySet all_keys() { return {c10::DispatchKeySet::RAW, kAll}; }
  bool operator==(const Setting&) const = default;

 private:
  explicit constexpr Setting(uint64_t bits) : bits_(bits) {}

  // Including a key that the thread also excludes has no effect on dispatch, so the autocast keys
  // of other accelerators can hold the flags.
  using Key = c10::DispatchKey;
  static constexpr uint64_t kOn = internals::bit_of(internals::kKey);
  static constexpr uint64_t kCuda = internals::bit_of(Key::AutocastIPU);
  static constexpr uint64_t kCpu = internals::bit_of(Key::AutocastHPU);
  static constexpr uint64_t kHalf = internals::bit_of(Key::AutocastXLA);
  static constexpr uint64_t kFenced = internals::bit_of(Key::AutocastMAIA);
  static constexpr uint64_t kScoped = internals::bit_of(Key::AutocastMTIA);
  static constexpr uint64_t kAll = kOn | kCuda | kCpu | kHalf | kFenced | kScoped;

  uint64_t bits_ = 0;
};

inline Setting thread_setting(
    const c10::impl::PODLocalDispatchKeySet& keys = internals::thread_keys()) {
  return Setting::from_bits(keys.included().raw_repr());
}

// Also mirrors the setting in PyTorch's autocast flag and dtype, which Python code reads.
void set_thread_setting(Setting setting);

extern const bool guards_restore_whole_sets;

// In newer releases of torch, a guard that closes restores the whole excluded set, and with it
// half of any setting that was made while it was open. This makes the halves agree again.
void mend_thread_setting();

}  // namespace dropcast
