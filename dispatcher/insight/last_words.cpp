#include "dispatcher/insight/last_words.h"

#include <fmt/format.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <mutex>

#include "dispatcher/insight/line_rules.h"
#include "dispatcher/insight/obstacles.h"
#include "dispatcher/insight/report_file.h"
#include "dispatcher/insight/report_text.h"
#include "dispatcher/insight/termination.h"
#include "dispatcher/internals/python_frames.h"
#include "dispatcher/plan_table.h"
#include "dispatcher/settings.h"

namespace dropcast {
namespace {

const ReportFile* report_file = nullptr;
std::atomic<bool> is_forked_child{false};
std::atomic<bool> was_switched_on{false};
std::atomic<bool> has_spoken{false};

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

void speak() {
  if (has_spoken.exchange(true)) return;
  const Report report = current_report();
  const bool is_idle = report.total.lowered == 0;
  if (is_idle && is_helper_process()) return;
  if (report_file != nullptr) report_file->write(json_of(report), is_idle);
  if (is_idle && was_switched_on) {
    tell_user(fmt::format("nothing was lowered in process {} ({}): {}", getpid(),
                          program_invocation_short_name, why_nothing_was_lowered()));
  }
  if (!is_idle) tell_of_unused_line_rules();
  if (options().report_table) tell_user(table_of(report));
  if (report.check && was_switched_on) tell_user(text_of(*report.check));
}

}  // namespace

void prepare_last_words() {
  if (!options().report_path.empty()) report_file = new ReportFile(options().report_path);
  pthread_atfork(nullptr, nullptr, [] {
    is_forked_child = true;
    for_each_plan([](const Plan& plan) { plan.counts.reset(); });
  });
  static_cast<void>(std::atexit(speak));
  if (report_file == nullptr && !options().report_table && !options().checks) return;
  internals::at_python_exit(speak);
  call_before_termination(speak);
}

void note_switched_on() {
  was_switched_on = true;
}

void speak_before_cuda_ends() {
  // Exit handlers run in the reverse of their order, and CUDA has registered its own by now.
  static const int registered = std::atexit(speak);
  static_cast<void>(registered);
}

}  // namespace dropcast
