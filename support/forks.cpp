#include "support/forks.h"

#include <atomic>

namespace dropcast {
namespace {

std::atomic<ForkSafeMutex*> newest_mutex{nullptr};
thread_local ForkSafeMutex* newest_at_fork = nullptr;

}  // namespace

ForkSafeMutex::ForkSafeMutex() noexcept {
  while (!newest_mutex.compare_exchange_weak(older_, this)) {
  }
  if (older_ != nullptr) return;
  const auto unlock_all = [] { unlock_between(newest_at_fork, nullptr); };
  pthread_atfork(lock_all, unlock_all, unlock_all);
}

// It never waits while it holds one, so other threads may nest them in any order.
void ForkSafeMutex::lock_all() {
  for (;;) {
    newest_at_fork = newest_mutex.load();
    ForkSafeMutex* busy = newest_at_fork;
    while (busy != nullptr && busy->mutex_.try_lock()) busy = busy->older_;
    if (busy == nullptr) return;
    unlock_between(newest_at_fork, busy);
    const std::lock_guard wait(*busy);
  }
}

void ForkSafeMutex::unlock_between(ForkSafeMutex* first, const ForkSafeMutex* end) {
  for (; first != end; first = first->older_) first->unlock();
}

}  // namespace dropcast
