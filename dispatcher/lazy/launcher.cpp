#include "dispatcher/lazy/launcher.h"

#include <fmt/format.h>

#include "dispatcher/state/captures.h"
#include "dispatcher/state/options.h"
#include "dispatcher/torch/device.h"
#include "dispatcher/torch/profiler_range.h"
#include "kernels/codegen/interpreter.h"
#include "policies/text.h"

namespace dropcast::lazy {

const runtime::DiskCache& Launcher::cache() {
  const std::string& chosen = options().kernel_cache;
  if (!cache_) {
    cache_.emplace(chosen.empty() ? runtime::DiskCache::usual_folder()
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

void Launcher::run(codegen::Tape& tape, c10::Stream stream) {
  const ProfilerRange range("dropcast::run_window");
  arrange_dimensions(tape);
  std::optional<BesideCapture> may_load_kernels;
  if (is_any_capture_under_way()) may_load_kernels.emplace();
  const c10::Device device = stream.device();
  device.is_cuda() ? gpu_of(device).run(tape, stream.native_handle()) : interpret(tape);
  ++launches_;
}

runtime::Gpu::Counts Launcher::compile_counts() const {
  runtime::Gpu::Counts total;
  for (const auto& [index, attempt] : gpus_) {
    if (!attempt.gpu) continue;
    total.compiled += attempt.gpu->counts().compiled;
    total.loaded += attempt.gpu->counts().loaded;
    total.compile_seconds += attempt.gpu->counts().compile_seconds;
  }
  return total;
}

}  // namespace dropcast::lazy
