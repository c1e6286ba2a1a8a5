#include "dispatcher/lazy/engine.h"

#include <c10/core/DeviceGuard.h>
#include <c10/core/StreamGuard.h>
#include <c10/util/ScopeExit.h>
#include <c10/util/irange.h>
#include <pthread.h>

#include <algorithm>
#include <mutex>

#include "dispatcher/launch/early_reads.h"
#include "dispatcher/launch/replay.h"
#include "dispatcher/lazy/launcher.h"
#include "dispatcher/lazy/planner/stores.h"
#include "dispatcher/state/options.h"
#include "dispatcher/state/thread.h"
#include "dispatcher/torch/device.h"
#include "dispatcher/torch/python_api.h"
#include "dispatcher/torch/streams.h"
#include "support/invariant.h"

namespace dropcast::lazy {
namespace {

// The work belongs to the stream that it was asked of, and so must its memory.
class OnOwnStream {
 public:
  explicit OnOwnStream(c10::Stream own)
      : current_(current_stream(own.device())),
        own_(own),
        on_device_(own.device()),
        on_stream_(current_ == own_ ? std::nullopt : std::optional(own_)) {}

  // The reader waits for it. A captured stream can have no dealings with work outside its graph.
  void finish() const {
    if (current_ != own_ && is_capturing(current_) == is_capturing(own_)) {
      order_streams(own_, current_);
    }
  }

 private:
  c10::Stream current_;
  c10::Stream own_;
  c10::DeviceGuard on_device_;
  c10::OptionalStreamGuard on_stream_;
};

}  // namespace

Engine& Engine::instance() {
  static Engine* const engine = [] {
    pthread_atfork(nullptr, nullptr, [] { instance().graph.set_gpu_work_aside(); });
    return new Engine;  // tensors outlive static destruction
  }();
  return *engine;
}

// The holder may need Python's lock, to free a storage or to record an allocation. So nobody waits
// for this one while holding that.
void Engine::lock() {
  const internals::PythonApi& python = internals::python();
  while (!mutex_.try_lock()) {
    if (!python.is_running() || python.has_lock() == 0) return mutex_.lock();
    void* const thread = python.let_others_run();
    mutex_.lock();
    mutex_.unlock();
    python.resume(thread);
  }
}

Engine::Access::Access()
    : engine_(instance()), is_inside_(this_thread().is_inside_window), is_nested_(is_inside_) {
  if (!is_nested_) engine_.lock();
  is_inside_ = true;
}

Engine::Access::~Access() {
  if (is_nested_) return;
  const Graph& graph = engine_.graph;
  const bool has_young = !graph.young.empty() || !graph.due.empty() || !graph.dropped.empty();
  engine_.has_young_.store(has_young, std::memory_order_release);
  engine_.has_awaited_.store(has_young || !graph.kept.empty() || !graph.backed.empty(),
                             std::memory_order_release);
  is_inside_ = false;
  engine_.mutex_.unlock();
}

// Sums down columns go first: their launch can store the value, but its launch cannot add them up.
void Engine::compute(c10::ArrayRef<Value*> values, Flush reason) {
  c10::SmallVector<Graph::Pin, 4> wanted;
  for (Value* const value : values) wanted.emplace_back(graph, *value)->is_wanted = true;
  while (!graph.band_sums.empty()) run(*graph.band_sums.back(), reason, /*may_keep=*/true);
  for (Value* const value : values) run(*value, reason, /*may_keep=*/true);
}

void Engine::run(Value& value, Flush reason, bool may_keep) {
  const Graph::Pin root(graph, value);
  if (value.is_backed()) graph.end_backing(value);
  while (root->is_pending()) {
    closure_.collect(value, may_keep);
    Decision& decision = schedules.decide(closure_.snapshot(), options().printing);
    auto* const schedule = std::get_if<Schedule>(&decision);
    Value* const first = schedule != nullptr
                             ? closure_.reader_to_run_before(*schedule)
                             : &closure_.value_of(std::get<RunFirst>(decision).node);
    if (first == nullptr) return run_schedule(*schedule, reason);
    DROPCAST_ASSERT(first != &value && first->is_pending());
    run(*first, Flush::shape, may_keep);
  }
}

void Engine::run_dropped(Flush reason) {
  while (!graph.dropped.empty()) {
    const Graph::Pin product = std::move(graph.dropped.front());
    graph.dropped.pop_front();
    run(*product, reason, /*may_keep=*/false);
  }
}

// The job has ordered its streams, and freed the inputs, as if the work had run before its event.
void Engine::order_late_launch(const Schedule& schedule) {
  const Value& root = closure_.value_of(schedule.stored.front());
  if (!root.device.is_cuda()) return;
  const auto nodes = c10::irange(static_cast<NodeIndex>(schedule.fates.size()));
  const auto is_late = [&](NodeIndex node) {
    const Value& each = closure_.value_of(node);
    return schedule.fates[node] != Fate::untouched && each.waits_before != graph.waits &&
           !each.is_backed();
  };
  if (std::none_of(nodes.begin(), nodes.end(), is_late)) return;
  for (const NodeIndex node : nodes) {
    if (const Value& input = closure_.value_of(node); !input.is_pending())
      record_stream(input.memory, root.stream);
  }
  order_others_after(root.stream);
  // A green context has a default stream of its own, which no event of PyTorch's can name.
  const runtime::Gpu& gpu = *gpu_of(root.device);
  if (!gpu.is_in_other_context()) return;
  replay::submit();
  gpu.wait_for(root.stream.native_handle());
}

void Engine::run_schedule(Schedule& schedule, Flush reason) {
  const c10::Stream stream = closure_.value_of(schedule.stored.front()).stream;
  const OnOwnStream on_stream(stream);
  const auto release = c10::make_scope_exit([&] { results_.clear(); });
  SlotValues& slots = closure_.slots();
  for (const NodeIndex node : schedule.stored) {
    const Graph::Result& result =
        results_.emplace_back(graph.make_room_for(closure_.value_of(node)));
    slots.addresses[closure_.snapshot().nodes[node].address] =
        reinterpret_cast<uintptr_t>(result.address());
    early_reads::note_write(result.storage);
  }
  for (auto& each : schedule.launches) {
    std::visit([&](auto& work) { launch(work, slots, stream); }, each);
  }
  if (stream.device().is_cpu()) replay::submit_on_cpu();
  order_late_launch(schedule);
  for (NodeIndex node = 0; std::cmp_less(node, schedule.fates.size()); ++node) {
    if (schedule.fates[node] == Fate::untouched) continue;
    Value& value = closure_.value_of(node);
    value.has_run = true;
    value.is_owed = false;
    if (schedule.fates[node] == Fate::kept && value.is_awaited()) graph.move_to(graph.kept, value);
  }
  for (Graph::Result& result : results_) graph.commit(result);
  on_stream.finish();
  if (std::holds_alternative<ProductLaunch>(schedule.launches.front())) return;
  launches += std::ssize(schedule.launches);
  ++windows;
  ++flushes.at(static_cast<size_t>(reason));
  ++this_thread().flushes;
}

bool Engine::is_cheap_to_keep(Value& value) {
  if (value.overwrites()) return false;
  closure_.collect(value, /*may_keep=*/true);
  return is_cheap(closure_.snapshot(), closure_.snapshot().root());
}

void Engine::compute_readers_of(const c10::StorageImpl& storage) {
  if (Value* const pending = graph.contents_of(&storage).pending) compute(*pending, Flush::read);
  while (const Value* const old = graph.contents_of(&storage).in_memory) {
    run(consumer_of(*old->readers.back()), Flush::write, /*may_keep=*/false);
  }
}

// The newest first, since its launch can store the others.
void Engine::run_due(Flush reason, bool may_keep) {
  while (!graph.due.empty()) {
    const Graph::Pin value(graph, *graph.due.back());
    graph.abandon_if_unwanted(*value);
    if (!value->is_awaited()) continue;
    const bool keeps = may_keep && is_cheap_to_keep(*value);
    keeps ? graph.move_to(graph.kept, *value) : run(*value, reason, may_keep);
  }
  run_dropped(reason);
}

void Engine::review_old() {
  graph.move_old_to_due();
  run_due(Flush::age, /*may_keep=*/true);
}

void Engine::review_all(Flush reason) {
  while (!graph.young.empty()) graph.move_to(graph.due, *graph.young.front());
  run_due(reason, /*may_keep=*/true);
}

void Engine::compute_small(int64_t most_bytes) {
  c10::SmallVector<Graph::Pin, 4> small;
  for (const std::list<Value*>* const list : {&graph.kept, &graph.young}) {
    for (Value* const value : *list) {
      if (value->bytes() <= most_bytes) small.emplace_back(graph, *value);
    }
  }
  // The newest first, since its launch can store the others.
  for (; !small.empty(); small.pop_back()) {
    if (small.back()->is_awaited()) compute(*small.back(), Flush::read);
  }
}

void Engine::compute_all(Flush reason, Extent extent) {
  while (extent == Extent::all && !graph.backed.empty()) graph.end_backing(*graph.backed.front());
  while (!graph.young.empty()) graph.move_to(graph.due, *graph.young.front());
  for (auto next = graph.kept.begin(); next != graph.kept.end();) {
    Value& value = **next++;
    if (extent != Extent::owed || !value.has_run) graph.move_to(graph.due, value);
  }
  graph.due.sort([](const Value* a, const Value* b) { return a->sequence < b->sequence; });
  run_due(reason, /*may_keep=*/false);
}

}  // namespace dropcast::lazy
