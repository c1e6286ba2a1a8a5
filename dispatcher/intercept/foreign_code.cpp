#include "dispatcher/intercept/foreign_code.h"

#include "dispatcher/intercept/registration.h"
#include "dispatcher/lazy/foreign_readers.h"
#include "dispatcher/lazy/window.h"
#include "dispatcher/state/job.h"
#include "dispatcher/torch/address_takers.h"
#include "dispatcher/torch/python_api.h"
#include "dispatcher/torch/python_frames.h"
#include "dispatcher/torch/tensor_methods.h"
#include "dispatcher/weights/weight_cache.h"
#include "policies/callers.h"

namespace dropcast {
namespace {

void before_python_takes(const c10::Storage& storage) {
  if (!is_harmless_taker(internals::calling_module(passes_calls_on))) {
    return before_foreign_code_takes(storage);
  }
  // It may be about to write there, as a Triton launch does.
  weight_cache::Writes(/*finish_later=*/true).add(storage);
  lazy::before_write(storage);
}

}  // namespace

void before_foreign_code_takes(const c10::Storage& storage) {
  lazy::before_foreign_use(storage);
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
