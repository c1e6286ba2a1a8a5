#include "dispatcher/insight/termination.h"

#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <thread>

namespace dropcast {
namespace {

constexpr std::chrono::seconds kPatience{5};

sem_t terminated;
pid_t watching_process = 0;

void die_of_sigterm() {
  static_cast<void>(std::signal(SIGTERM, SIG_DFL));
  kill(getpid(), SIGTERM);
}

void on_sigterm(int /*signal*/) {
  // A forked child has no watching thread.
  if (getpid() == watching_process) {
    sem_post(&terminated);
  } else {
    die_of_sigterm();
  }
}

void watch_for_sigterm(void (*action)()) {
  while (sem_wait(&terminated) != 0) {
  }
  // A job's own handler may have passed the signal on to ours, and still be saving its state.
  struct sigaction current {};
  sigaction(SIGTERM, nullptr, &current);
  if (current.sa_handler != on_sigterm) return;
  std::thread([action] {
    action();
    die_of_sigterm();
  }).detach();
  std::this_thread::sleep_for(kPatience);  // the GPU may hang
  die_of_sigterm();
}

}  // namespace

void call_before_termination(void (*action)()) {
  struct sigaction handling {};
  if (sigaction(SIGTERM, nullptr, &handling) != 0 || handling.sa_handler != SIG_DFL) return;
  sem_init(&terminated, 0, 0);
  watching_process = getpid();
  // The new thread must not take signals that the job's threads are waiting for.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  std::thread(watch_for_sigterm, action).detach();
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  handling.sa_handler = on_sigterm;
  handling.sa_flags = SA_RESTART;
  sigaction(SIGTERM, &handling, nullptr);
}

}  // namespace dropcast
