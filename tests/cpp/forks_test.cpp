#include "support/forks.h"

#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <latch>
#include <thread>

#include "tests/cpp/catch.h"

namespace {

using dropcast::ForkSafeMutex;
using dropcast::per_process;

template <typename Check>
bool holds_in_a_child(Check check) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(30);  // a hang is a failure
    _exit(check() ? 0 : 1);
  }
  int status = -1;
  return waitpid(child, &status, 0) == child && status == 0;
}

}  // namespace

TEST_CASE("a fork waits for a thread that nests mutexes in either order", "[forks]") {
  static ForkSafeMutex older;
  static ForkSafeMutex newer;
  const bool older_first = GENERATE(true, false);
  bool is_whole = false;
  std::latch holding(1);
  std::thread writer([&] {
    const std::lock_guard outer(older_first ? older : newer);
    holding.count_down();
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    const std::lock_guard inner(older_first ? newer : older);
    is_whole = true;
  });
  holding.wait();
  const auto finds_it_whole = [&] {
    const std::lock_guard first(older);
    const std::lock_guard second(newer);
    return is_whole;
  };
  REQUIRE(holds_in_a_child(finds_it_whole));
  writer.join();
  for (ForkSafeMutex* each : {&older, &newer}) const std::lock_guard free_in_the_parent(*each);
}

TEST_CASE("a child starts per-process state afresh, and the parent keeps its own", "[forks]") {
  struct Guarded {
    std::mutex mutex;
    int value = 0;
  };
  const std::lock_guard lock(per_process<Guarded>().mutex);
  per_process<Guarded>().value = 7;
  REQUIRE(holds_in_a_child(
      [] { return per_process<Guarded>().mutex.try_lock() && per_process<Guarded>().value == 0; }));
  REQUIRE(per_process<Guarded>().value == 7);
}
