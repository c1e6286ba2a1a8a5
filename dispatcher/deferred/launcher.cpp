#include "dispatcher/deferred/launcher.h"

#include <c10/util/ScopeExit.h>

#include <algorithm>

#include "dispatcher/state/options.h"
#include "kernels/jit/interpreter.h"
#include "kernels/profiler_range.h"
#include "kernels/raw_tensor.h"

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
      entry->second.problem = error.what();
    }
  }
  return entry->second.problem;
}

bool Launcher::clashes_with_waiting(c10::ArrayRef<Use> uses) const {
  return std::ranges::any_of(held_, [&](const auto& held) {
    return std::ranges::any_of(uses, [&](const Use& use) {
      return kernels::is_same_storage(*use.storage, held.first) && (use.writes || held.second);
    });
  });
}

void Launcher::run(jit::Tape& tape, c10::Device device, c10::ArrayRef<Use> uses, bool may_wait) {
  join_dimensions(tape);
  if (clashes_with_waiting(uses)) run_waiting();
  if (may_wait && jit::Gpu::may_share_launch(tape, tape)) {
    if (has_waiting() &&
        (device != device_of_waiting_ || !jit::Gpu::may_share_launch(waiting_.front(), tape) ||
         std::ssize(waiting_) == batch_capacity(tape))) {
      run_waiting();
    }
    device_of_waiting_ = device;
    waiting_.push_back(tape);
    for (const Use& use : uses) held_.emplace_back(*use.storage, use.writes);
    return;
  }
  const kernels::ProfilerRange range("dropcast::run_window");
  device.is_cuda() ? gpu_of(device).run(tape) : interpret(tape);
  ++launches_;
}

void Launcher::run_waiting() {
  if (!has_waiting()) return;
  const auto forget = c10::make_scope_exit([&] {
    waiting_.clear();
    held_.clear();
  });
  const kernels::ProfilerRange range("dropcast::run_window");
  if (device_of_waiting_.is_cuda()) {
    gpu_of(device_of_waiting_).run_together(waiting_);
  } else {
    // Backwards, since a GPU keeps no order among them either.
    std::for_each(waiting_.rbegin(), waiting_.rend(), jit::interpret);
  }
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
