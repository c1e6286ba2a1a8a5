// Note [Thread modes]
//
// A server starts its worker threads, and then its main thread calls `dropcast.enable()`. The next
// request on a worker must be lowered, though nothing has run there to switch it on.
//
// Dispatch keys are switched on for each thread, and PyTorch has no switch for the process. So
// there are two modes: the one that the process should have (process_mode), and the one that a
// thread has.
//
// A thread's mode lives in its dispatch keys. So it travels to autograd's threads with them, and a
// guard that restores old keys restores it too. libtorch calls `sync_thread` whenever it is about
// to read those keys, so a thread catches up before its next operator, however old or new it is. It
// waits while a guard or a torch.autocast scope is open, since closing that would undo the change.
// A scope of ours (scopes) pins the thread's mode until it closes.
//
// Catching up has no range in the profiler, whose own callbacks read the keys. The range
// dropcast::switch covers what the thread that switches has to do.
#pragma once

#include <c10/core/DeviceType.h>
#include <c10/core/DispatchKeySet.h>

#include "dispatcher/torch/thread_keys.h"
#include "policies/promotion.h"
#include "policies/settings/options.h"

namespace dropcast {

class Mode {
 public:
  constexpr Mode() = default;  // off
  constexpr Mode(DeviceSet devices, Dtype dtype)
      : bits_(kOn | (devices.cuda ? kCuda : 0) | (devices.cpu ? kCpu : 0) |
              (dtype == Dtype::Half ? kHalf : 0)) {}

  constexpr bool is_on() const { return (bits_ & kOn) != 0; }
  constexpr bool serves(c10::DeviceType device) const {
    return (bits_ & (device == c10::kCUDA ? kCuda : device == c10::kCPU ? kCpu : 0)) != 0;
  }
  constexpr Dtype dtype() const { return (bits_ & kHalf) != 0 ? Dtype::Half : Dtype::BFloat16; }
  constexpr bool is_fp16() const { return is_on() && dtype() == Dtype::Half; }
  // Repairs dtypes, but lowers only inside a torch.autocast scope of the job's.
  constexpr bool is_cast_disabled() const { return (bits_ & kCastDisabled) != 0; }
  // As if the job had torch.autocast on.
  constexpr bool has_lowered_outputs() const { return (bits_ & kLoweredOutputs) != 0; }
  // Its dtype is bf16, and its large linear layers multiply in FP8.
  constexpr bool is_fp8() const { return (bits_ & (kFp8 | kHalf)) == kFp8; }
  // Its dtype is fp16, but only for a job that asks for 16 bits. No key is left for a flag of its
  // own.
  constexpr bool waits_to_be_asked() const { return (bits_ & (kFp8 | kHalf)) == (kFp8 | kHalf); }
  // Belongs to a scope, so the process-wide mode does not replace it.
  constexpr bool is_scoped() const { return (bits_ & kScoped) != 0; }

  // Ours, and the native ones for its devices, whose kernels must not run.
  constexpr c10::DispatchKeySet own_keys() const {
    return {c10::DispatchKeySet::RAW,
            kOn | (serves(c10::kCUDA) ? internals::bit_of(Key::AutocastCUDA) : 0) |
                (serves(c10::kCPU) ? internals::bit_of(Key::AutocastCPU) : 0)};
  }

  constexpr Mode with_cast_disabled() const {
    return Mode(is_on() ? bits_ | kCastDisabled : bits_);
  }
  constexpr Mode with_lowered_outputs(bool lowered) const {
    return Mode(lowered && is_on() ? bits_ | kLoweredOutputs : bits_ & ~kLoweredOutputs);
  }
  constexpr Mode with_fp8() const { return Mode(bits_ | kFp8); }
  constexpr Mode in_fp16_if_asked() const { return Mode(bits_ | kHalf | kFp8); }
  constexpr Mode scoped() const { return Mode(bits_ | kScoped); }

  constexpr uint64_t bits() const { return bits_; }
  static constexpr Mode from_bits(uint64_t bits) { return Mode(bits & kAll); }
  static constexpr c10::DispatchKeySet all_keys() { return {c10::DispatchKeySet::RAW, kAll}; }
  bool operator==(const Mode&) const = default;

 private:
  explicit constexpr Mode(uint64_t bits) : bits_(bits) {}

  // Including a key that the thread also excludes has no effect on dispatch, so the autocast keys
  // of other accelerators can hold the flags.
  using Key = c10::DispatchKey;
  static constexpr uint64_t kOn = internals::bit_of(internals::kKey);
  static constexpr uint64_t kCuda = internals::bit_of(Key::AutocastIPU);
  static constexpr uint64_t kCpu = internals::bit_of(Key::AutocastHPU);
  static constexpr uint64_t kHalf = internals::bit_of(Key::AutocastXLA);
  static constexpr uint64_t kCastDisabled = internals::bit_of(Key::AutocastMAIA);
  static constexpr uint64_t kScoped = internals::bit_of(Key::AutocastMTIA);
  static constexpr uint64_t kLoweredOutputs = internals::bit_of(Key::AutocastMPS);
  static constexpr uint64_t kFp8 = internals::bit_of(Key::AutocastXPU);
  static constexpr uint64_t kAll =
      kOn | kCuda | kCpu | kHalf | kCastDisabled | kScoped | kLoweredOutputs | kFp8;

  uint64_t bits_ = 0;
};

inline Mode thread_mode(const c10::impl::PODLocalDispatchKeySet& keys = internals::thread_keys()) {
  return Mode::from_bits(keys.included().raw_repr());
}

// With lowered outputs, this also sets PyTorch's autocast flag and dtype.
void set_thread_mode(Mode mode);

extern const bool guards_restore_whole_sets;

// In newer releases of torch, a guard that closes restores the whole excluded set, and with it
// half of any mode that was made while it was open. This makes the halves agree again.
void mend_thread_mode();

}  // namespace dropcast
