#include "dispatcher/torch/thread_keys.h"

#include <ATen/ops/empty.h>

#include <atomic>

#include "dispatcher/torch/patches.h"

namespace dropcast::internals {

namespace {

std::atomic<bool> probe_ran{false};

void probe() {
  probe_ran = true;
}

}  // namespace

// libc10 does not define the symbol, because the variable needs no initialiser.
void install_thread_hook(void (*hook)()) {
  constexpr Patch kInitialiser("thread keys");
  kInitialiser.redirect_imports(probe);
  at::empty({0});
  kInitialiser.redirect_imports(hook);
  kInitialiser.record(probe_ran);
}

}  // namespace dropcast::internals
