#include "dispatcher/report.h"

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
#include <map>
#include <mutex>

#include "dispatcher/cache/weight_cache.h"
#include "dispatcher/plan_table.h"
#include "dispatcher/report_file.h"
#include "dispatcher/scaling/scaler.h"
#include "dispatcher/settings.h"
#include "kernels/cast_spans.h"
#include "kernels/launch.h"
#include "kernels/layout.h"
#include "policies/text.h"

namespace dropcast {
namespace {

constexpr int kFormat = 1;

// In the order of Obstacle.
constexpr std::array<std::string_view, 6> kExplanations{
    "its layers ran on the CPU. Move the model to the GPU, or set DROPCAST_DEVICES=cpu",
    "its layers ran on a device that DROPCAST_DEVICES does not name",
    "its layers are float64, which is never lowered",
    "its layers are 16-bit already",
    "its layers ran with casting switched off, as under torch.autocast(enabled=False)",
    "its products were small, or had no trainable operand, so they stayed fp32",
};

std::atomic<unsigned> obstacles{0};
std::atomic<int64_t> second_tries{0};
std::atomic<bool> is_forked_child{false};

std::map<std::string, int64_t> lowered_by_operator() {
  std::map<std::string, int64_t> counts;
  for_each_plan([&](const Plan& plan) {
    if (const int64_t calls = plan.lowered_calls; calls > 0) counts[plan.name] += calls;
  });
  return counts;
}

int64_t lowered_calls() {
  int64_t total = 0;
  for_each_plan([&](const Plan& plan) { total += plan.lowered_calls; });
  return total;
}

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

void print_table() {
  if (lowered_calls() == 0 && is_helper_process()) return;
  std::string table = fmt::format("report for process {}, rank {}\n  {:<44}{:>14}\n", getpid(),
                                  process_rank(), "operator", "lowered calls");
  for (const auto& [name, calls] : lowered_by_operator()) {
    table += fmt::format("  {:<44}{:>14}\n", name, calls);
  }
  const weight_cache::Statistics cache = weight_cache::statistics();
  tell_user(table + fmt::format("  {:<44}{:>14}\n  weight cache: {} hits, {} recasts", "total",
                                lowered_calls(), cache.hits, cache.recasts));
}

void explain_if_idle() {
  if (lowered_calls() > 0 || is_helper_process()) return;
  std::string_view why = "it ran no linear, convolution, RNN or attention layer";
  for (size_t i = kExplanations.size(); i-- > 0;) {
    if ((obstacles & (1U << i)) != 0) why = kExplanations.at(i);
  }
  tell_user(fmt::format("nothing was lowered in process {} ({}): {}", getpid(),
                        program_invocation_short_name, why));
}

void count_forks_separately() {
  static std::once_flag once;
  std::call_once(once, [] {
    pthread_atfork(nullptr, nullptr, [] {
      is_forked_child = true;
      second_tries = 0;
      for_each_plan([](const Plan& plan) { plan.lowered_calls = 0; });
    });
  });
}

}  // namespace

void note_obstacle(Obstacle obstacle) {
  const unsigned bit = 1U << static_cast<unsigned>(obstacle);
  if ((obstacles.load(std::memory_order_relaxed) & bit) == 0) obstacles |= bit;
}

void note_second_try() {
  second_tries.fetch_add(1, std::memory_order_relaxed);
}

std::string report_json() {
  std::string operators;
  for (const auto& [name, calls] : lowered_by_operator()) {
    operators += fmt::format(R"({}{}: {{"lowered": {}}})", operators.empty() ? "" : ", ",
                             json_string(name), calls);
  }
  const weight_cache::Statistics cache = weight_cache::statistics();
  const kernels::LayoutCounts layout = kernels::layout_counts();
  return fmt::format(
      R"({{"format": {}, "pid": {}, "rank": {}, "lowered_calls": {}, "retried_calls": {}, )"
      R"("operators": {{{}}}, )"
      R"("cache": {{"hits": {}, "recasts": {}, "bytes": {}}}, "cast_kernel_launches": {}, )"
      R"("fused_kernel_calls": {}, "layout": {{"relaid": {}, "restored": {}}}, "loss_scale": {}}})",
      kFormat, getpid(), process_rank(), lowered_calls(), second_tries.load(), operators,
      cache.hits, cache.recasts, cache.bytes, kernels::cuda_kernel_launches(),
      kernels::fused_kernel_calls(), layout.relaid, layout.restored, scaling::report_json());
}

void report_at_exit() {
  count_forks_separately();
  if (options().report_table) static_cast<void>(std::atexit(print_table));
  if (options().report_path.empty()) return;
  static const auto* const file = new ReportFile(options().report_path);
  static_cast<void>(std::atexit([] {
    const bool idle = lowered_calls() == 0;
    if (!idle || !is_helper_process()) file->write(report_json(), idle);
  }));
}

void explain_at_exit_if_idle() {
  count_forks_separately();
  static_cast<void>(std::atexit(explain_if_idle));
}

}  // namespace dropcast
