#include "dispatcher/deferred/engine.h"

#include <c10/core/DeviceGuard.h>
#include <c10/core/StreamGuard.h>

#include <algorithm>
#include <mutex>

#include "dispatcher/internals/python_api.h"
#include "dispatcher/state/thread.h"
#include "kernels/device.h"
#include "kernels/invariant.h"
#include "kernels/streams.h"

namespace dropcast::deferred {

Engine& Engine::instance() {
  static auto* const engine = new Engine;  // tensors outlive static destruction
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
  const bool has_young = !engine_.graph.young.empty() || !engine_.graph.due.empty();
  engine_.has_young_.store(has_young, std::memory_order_release);
  engine_.has_awaited_.store(has_young || !engine_.graph.kept.empty(), std::memory_order_release);
  is_inside_ = false;
  engine_.mutex_.unlock();
}

void Engine::compute(Value& value, Flush reason) {
  run(value, reason, /*may_keep=*/true);
}

void Engine::run(Value& value, Flush reason, bool may_keep) {
  const Graph::Pin root(graph, value);
  while (root->is_pending()) {
    if (Value* const first = planner_.plan(value, may_keep)) {
      DROPCAST_ASSERT(first != &value && first->is_pending());
      run(*first, Flush::shape, may_keep);
      continue;
    }
    launch_plan(value.device);
    ++windows;
    ++flushes.at(static_cast<size_t>(reason));
    ++this_thread().flushes;
  }
}

void Engine::launch_plan(c10::Device device) {
  // The work belongs to the default stream, and so must its memory.
  const c10::Stream current = kernels::current_stream(device);
  const c10::Stream home(c10::Stream::DEFAULT, device);
  const c10::DeviceGuard on_device(device);
  const c10::OptionalStreamGuard at_home(current == home ? std::nullopt : std::optional(home));

  std::vector<Graph::Result> results;
  results.reserve(planner_.written().size());
  for (Value* const value : planner_.written()) results.push_back(graph.make_room_for(*value));
  for (Trace& trace : planner_.traces()) {
    for (int i = 0; i < trace.buffer_values.size(); ++i) {
      const Value* const value = trace.buffer_values[i];
      if (value == nullptr) continue;
      const auto result =
          std::ranges::find(results, value, [](auto& each) { return &*each.value; });
      const void* const base =
          result != results.end() ? result->address() : address_of(value->memory);
      DROPCAST_ASSERT(base != nullptr);
      jit::Buffer& buffer = trace.tape.buffers[i];
      buffer.address = reinterpret_cast<uintptr_t>(base) + buffer.address * size_of(buffer.type);
    }
    launcher.run(trace.tape, device);
  }
  for (Graph::Result& result : results) graph.commit(result);
  if (current != home && !kernels::is_capturing(current)) kernels::order_streams(home, current);
}

void Engine::compute_readers_of(const c10::StorageImpl& storage) {
  if (Value* const pending = graph.contents_of(&storage).pending) compute(*pending, Flush::read);
  while (const Value* const old = graph.contents_of(&storage).in_memory) {
    run(purpose_of(*old->readers.back()), Flush::write, /*may_keep=*/false);
  }
}

// The newest first, since its launch can store the others.
void Engine::run_due(Flush reason, bool may_keep) {
  while (!graph.due.empty()) {
    const Graph::Pin value(graph, *graph.due.back());
    graph.abandon_if_unwanted(*value);
    if (!value->is_awaited()) continue;
    const bool keeps = may_keep && !value->overwrites() && planner_.is_cheap(*value);
    keeps ? graph.move_to(graph.kept, *value) : run(*value, reason, may_keep);
  }
}

void Engine::review_old() {
  graph.move_old_to_due();
  if (!graph.due.empty()) run_due(Flush::age, /*may_keep=*/true);
}

void Engine::review_all(Flush reason) {
  while (!graph.young.empty()) graph.move_to(graph.due, *graph.young.front());
  run_due(reason, /*may_keep=*/true);
}

void Engine::compute_all(Flush reason) {
  for (std::list<Value*>* const list : {&graph.kept, &graph.young}) {
    while (!list->empty()) graph.move_to(graph.due, *list->front());
  }
  graph.due.sort([](const Value* a, const Value* b) { return a->sequence < b->sequence; });
  run_due(reason, /*may_keep=*/false);
}

}  // namespace dropcast::deferred
