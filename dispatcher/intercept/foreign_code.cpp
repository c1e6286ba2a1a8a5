#include "dispatcher/intercept/foreign_code.h"

#include "dispatcher/intercept/registration.h"
#include "dispatcher/launch/early_reads.h"
#include "dispatcher/launch/replay.h"
#include "dispatcher/lazy/foreign_readers.h"
#include "dispatcher/lazy/window.h"
#include "dispatcher/state/job.h"
#include "dispatcher/torch/address_takers.h"
#include "dispatcher/torch/dlpack.h"
#include "dispatcher/torch/older_memory.h"
#include "dispatcher/torch/patches.h"
#include "dispatcher/torch/python_api.h"
#include "dispatcher/torch/python_frames.h"
#include "dispatcher/torch/tensor_methods.h"
#include "dispatcher/weights/weight_cache.h"
#include "policies/callers.h"

namespace dropcast {
namespace {

void before_foreign_code_takes(const c10::Storage& storage) {
  lazy::before_foreign_use(storage);
  weight_cache::never_cache(storage);
  early_reads::note_obstacle();
  if (!storage.device().is_cuda()) return;
  replay::submit();
  early_reads::settle();
}

void before_dlpack_export(const at::Tensor& tensor) {
  if (storage_of(tensor)) before_foreign_code_takes(storage_of(tensor));
}

void before_python_takes(const c10::Storage& storage) {
  if (!is_harmless_taker(internals::python_caller(passes_calls_on))) {
    return before_foreign_code_takes(storage);
  }
  // It may be about to write there, as a Triton launch does.
  weight_cache::Writes(/*finish_later=*/true).add(storage);
  lazy::before_write(storage);
  // A kernel may use the host's memory too, if that is pinned.
  if (!storage.device().is_cuda()) return early_reads::note_obstacle();
  lazy::before_use(storage);
  replay::submit();
  replay::note_use_of(storage);
  early_reads::settle_if_on_other_stream();
}

void watch_native_code() {
  [[maybe_unused]] static const bool tried = [] {
    internals::watch_native_takers(before_foreign_code_takes);
    lazy::watch_memory(before_foreign_code_takes);
    internals::mark_memory_as_older();
    return true;
  }();
}

}  // namespace

void watch_addresses() {
  if (Job::knows(Fact::sees_addresses) ||
      (internals::python().is_running() && !internals::has_tensor_class())) {
    return;
  }
  [[maybe_unused]] static const bool tried = [] {
    if (internals::has_python_bindings())
      internals::call_before_dlpack_exports(before_dlpack_export);
    const bool sees_python = internals::watch_python_takers(before_python_takes);
    watch_native_code();
    if (sees_python) Job::learn(Fact::sees_addresses);
    tell_of_missing_patches();
    return true;
  }();
}

void watch_addresses_early() {
  if (internals::python_function<int()>("Py_IsInitialized") == nullptr) return watch_native_code();
  if (internals::python().is_running()) watch_addresses();
}

}  // namespace dropcast
