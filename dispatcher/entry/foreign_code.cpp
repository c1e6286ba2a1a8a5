#include "dispatcher/entry/foreign_code.h"

#include "dispatcher/cache/weight_cache.h"
#include "dispatcher/deferred/foreign_readers.h"
#include "dispatcher/deferred/window.h"
#include "dispatcher/entry/registration.h"
#include "dispatcher/internals/address_takers.h"
#include "dispatcher/internals/python_api.h"
#include "dispatcher/internals/python_frames.h"
#include "dispatcher/internals/tensor_methods.h"
#include "dispatcher/state/job.h"
#include "policies/callers.h"

namespace dropcast {
namespace {

void before_python_takes(const c10::Storage& storage) {
  if (!is_harmless_taker(internals::calling_module(passes_calls_on))) {
    return before_foreign_code_takes(storage);
  }
  // It may be about to write there, as a Triton launch does.
  weight_cache::Writes(/*finish_later=*/true).add(storage);
  deferred::before_write(storage);
}

}  // namespace

void before_foreign_code_takes(const c10::Storage& storage) {
  deferred::before_foreign_use(storage);
  weight_cache::never_cache(storage);
}

void watch_addresses() {
  [[maybe_unused]] static const bool tried = [] {
    if (internals::watch_python_takers(before_python_takes)) Job::learn(Fact::sees_addresses);
    tell_of_missing_patches();
    return true;
  }();
}

void watch_addresses_if_ready() {
  if (!internals::python().is_running() || internals::has_tensor_class()) watch_addresses();
}

}  // namespace dropcast
