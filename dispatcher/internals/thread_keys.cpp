#include "dispatcher/internals/thread_keys.h"

#include <ATen/ops/empty.h>

#include <atomic>

#include "dispatcher/internals/import_slots.h"

namespace dropcast::internals {

namespace {

// Code that reads an extern thread_local first calls this weak symbol, if it is defined. libc10
// does not define it, because the variable needs no initialiser.
constexpr const char* kInitialiser = "_ZTHN3c104impl26raw_local_dispatch_key_setE";

std::atomic<bool> probe_ran{false};

void probe() {
  probe_ran = true;
}

}  // namespace

bool install_thread_hook(void (*hook)()) {
  redirect_import("", kInitialiser, reinterpret_cast<void*>(&probe));
  at::empty({0});
  redirect_import("", kInitialiser, reinterpret_cast<void*>(hook));
  return probe_ran;
}

}  // namespace dropcast::internals
