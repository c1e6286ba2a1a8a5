#include "dispatcher/deferred/launcher.h"

#include <fmt/format.h>

#include "dispatcher/state/captures.h"
#include "dispatcher/state/options.h"
#include "kernels/device.h"
#include "kernels/jit/interpreter.h"
#include "kernels/profiler_range.h"
#include "policies/text.h"

namespace dropcast::deferred {

const jit::DiskCache& Launcher::cache() {
  const std::string& chosen = options().kernel_cache;
  if (!cache_) {
    cache_.emplace(chosen.empty() ? jit::DiskCache::usual_folder()
                                  : std::filesystem::absolute(chosen));
  }
  return *cache_;
}

const std::string& Launcher::problem_of(c10::Device gpu) {
  const auto [entry, is_new] = gpus_.try_emplace(gpu.index());
  if (is_new) {
    try {
      cache();
      entry->second.gpu.emplace(gpu.index(), *cache_);
    } catch (const std::runtime_error& error) {
      entry->second.problem = fmt::format("nothing is fused on {}, so jobs are slower ({})",
                                          gpu.str(), printable(trimmed(error.what())));
      tell_user(entry->second.problem);
    }
  }
  return entry->second.problem;
}

void Launcher::run(jit::Tape& tape, c10::Stream stream) {
  const kernels::ProfilerRange range("dropcast::run_window");
  arrange_dimensions(tape);
  std::optional<kernels::BesideCapture> may_load_kernels;
  if (is_any_capture_under_way()) may_load_kernels.emplace();
  const c10::Device device = stream.device();
  device.is_cuda() ? gpu_of(device).run(tape, stream.native_handle()) : interpret(tape);
  ++launches_;
}

jit::Gpu::Counts Launcher::compile_counts() const {
  jit::Gpu::Counts total;
  for (const auto& [index, attempt] : gpus_) {
    if (!attempt.gpu) continue;
    total.compiled += attempt.gpu->counts().compiled;
    total.loaded += attempt.gpu->counts().loaded;
    total.compile_seconds += attempt.gpu->counts().compile_seconds;
  }
  return total;
}

}  // namespace dropcast::deferred
