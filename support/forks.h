// Process-wide state that a forked child can use. A child has only the thread that forked, so a
// plain mutex that another thread held at that moment would stay locked for good.
#pragma once

#include <pthread.h>

#include <mutex>

namespace dropcast {

// A fork waits until no thread holds one of these, so the child finds what it guards whole. It must
// last as long as the process, and its holder must not need Python's lock: the forking thread has
// it.
class ForkSafeMutex {
 public:
  ForkSafeMutex() noexcept;

  void lock() { mutex_.lock(); }
  bool try_lock() { return mutex_.try_lock(); }
  void unlock() { mutex_.unlock(); }

 private:
  static void lock_all();
  static void unlock_between(ForkSafeMutex* first, const ForkSafeMutex* end);

  std::mutex mutex_;
  ForkSafeMutex* older_ = nullptr;
};

// The one `State`, which a forked child starts afresh. For state that a fork cannot wait for.
template <typename State>
State& per_process() {
  static State* current = [] {
    pthread_atfork(nullptr, nullptr, [] { current = new State; });
    return new State;  // operators still run while statics are destroyed
  }();
  return *current;
}

}  // namespace dropcast
