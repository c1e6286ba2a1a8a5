#include "dispatcher/report/exit_report.h"

#include <fmt/format.h>
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <thread>

#include "dispatcher/plan/plan.h"
#include "dispatcher/plan/skip_reasons.h"
#include "dispatcher/report/output/check_layout.h"
#include "dispatcher/report/output/layout.h"
#include "dispatcher/report/report.h"
#include "dispatcher/report/report_file.h"
#include "dispatcher/state/options.h"
#include "dispatcher/torch/python_frames.h"
#include "policies/text.h"

namespace dropcast {
namespace {

const ReportFile* report_file = nullptr;
std::atomic<bool> is_forked_child{false};
std::atomic<bool> was_switched_on{false};
std::atomic<bool> has_reported{false};

// Launchers, and the workers of data loaders and compilers, are not expected to lower anything.
bool is_helper_process() {
  std::ifstream file("/proc/self/cmdline");
  const std::string command(std::istreambuf_iterator<char>(file), {});
  constexpr auto kSigns = std::to_array<std::string_view>(
      {"from multiprocessing.", "compile_worker", "bin/torchrun", "torch.distributed.run",
       "torch.distributed.launch", "bin/accelerate"});
  return is_forked_child || std::any_of(kSigns.begin(), kSigns.end(), [&](std::string_view sign) {
           return command.find(sign) != std::string::npos;
         });
}

void tell_of_unused_rules() {
  for (const std::string& target : user_rules().unused()) {
    tell_user(
        fmt::format("the rule for {} met no call to cast. Check its spelling; `--check` "
                    "shows the names of operators, lines and modules",
                    json_string(target)));
  }
}

void write_exit_report() {
  if (has_reported.exchange(true)) return;
  Json report = current_report(Paths::short_for_a_terminal);
  const bool lowered_nothing = report["lowered_calls"] == 0;
  const bool is_idle = lowered_nothing && report["matrix_flops"]["all"] == 0;
  if (is_idle && is_helper_process()) return;
  if (report_file != nullptr) report_file->write(json_text(current_report()), is_idle);
  if (lowered_nothing && was_switched_on) {
    tell_user(fmt::format("nothing was lowered in process {} ({}): {}", getpid(),
                          program_invocation_short_name, why_nothing_was_lowered()));
  }
  if (!is_idle) tell_of_unused_rules();
  report.erase("unused_rules");  // the table must not repeat them
  if (options().report_table) tell_user(output::table_of(report));
  if (options().checks && was_switched_on) tell_user(output::check_text_of(report));
}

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

void watch_for_sigterm() {
  while (sem_wait(&terminated) != 0) {
  }
  // A job's own handler may have passed the signal on to ours, and still be saving its state.
  struct sigaction current {};
  sigaction(SIGTERM, nullptr, &current);
  if (current.sa_handler != on_sigterm) return;
  std::thread([] {
    write_exit_report();
    die_of_sigterm();
  }).detach();
  std::this_thread::sleep_for(kPatience);  // the GPU may hang
  die_of_sigterm();
}

// Schedulers and torchrun end a job with SIGTERM. A handler may not write the report, so a thread
// does. A job that handles or ignores the signal, now or later, keeps its own way.
void report_before_termination() {
  struct sigaction handling {};
  if (sigaction(SIGTERM, nullptr, &handling) != 0 || handling.sa_handler != SIG_DFL) return;
  sem_init(&terminated, 0, 0);
  watching_process = getpid();
  // The new thread must not take signals that the job's threads are waiting for.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  std::thread(watch_for_sigterm).detach();
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  handling.sa_handler = on_sigterm;
  handling.sa_flags = SA_RESTART;
  sigaction(SIGTERM, &handling, nullptr);
}

}  // namespace

void prepare_exit_report() {
  if (!options().report_path.empty()) report_file = new ReportFile(options().report_path);
  pthread_atfork(nullptr, nullptr, [] {
    is_forked_child = true;
    for_each_plan([](const Plan& plan) { plan.counts.reset(); });
  });
  static_cast<void>(std::atexit(write_exit_report));
  if (!options().wants_report() && !options().checks) return;
  internals::at_python_exit(write_exit_report);
  report_before_termination();
}

void note_switched_on() {
  was_switched_on = true;
}

void write_exit_report_before_cuda_ends() {
  // Exit handlers run in the reverse of their order, and CUDA has registered its own by now.
  static const int registered = std::atexit([] {
    // This thread's thread-locals are gone, and c10 keeps the current streams in one.
    if (!has_reported) std::thread(write_exit_report).join();
  });
  static_cast<void>(registered);
}

}  // namespace dropcast
