#include "dispatcher/deferred/admission.h"

#include "dispatcher/deferred/stand_ins.h"
#include "dispatcher/internals/marks.h"
#include "dispatcher/internals/storage_barrier.h"
#include "dispatcher/state/exposed_memory.h"
#include "dispatcher/state/phase.h"
#include "kernels/device.h"
#include "kernels/raw_tensor.h"

namespace dropcast::deferred {
namespace {

void forget_dropped(void* storage) {
  const Engine::Access engine;
  Value* const awaited = engine->graph.contents_of(static_cast<c10::StorageImpl*>(storage)).pending;
  if (awaited != nullptr) engine->graph.abandon(*awaited);
}

}  // namespace

Graph::Contents Admission::contents_of(const c10::Storage& storage) const {
  return engine_->graph.contents_of(storage.unsafeGetStorageImpl());
}

bool Admission::is_pending(const at::Tensor& tensor) const {
  return contents_of(kernels::storage_of(tensor)).pending != nullptr;
}

// Saving a checkpoint, or one compiled pass, takes the address of every weight. A step's lists are
// put off all the same, since they run before the step ends.
bool Admission::may_change_unseen(const c10::Storage& storage) const {
  if (is_exposed(storage)) return true;
  return (is_address_taken(storage) ||
          internals::has_python_object(*storage.unsafeGetStorageImpl())) &&
         !(is_listed_ && inside_optimizer_step());
}

bool Admission::can_hold(const c10::Storage& storage) const {
  const auto [pending, in_memory] = contents_of(storage);
  return pending != nullptr || in_memory != nullptr ||
         (kernels::is_private(storage) &&
          !internals::has_write_check(*storage.unsafeGetStorageImpl()));
}

bool Admission::can_run_on(c10::Device device) const {
  if (!device.is_cuda()) return true;
  Launcher& launcher = engine_->launcher;
  return kernels::current_stream(device).id() == 0 && launcher.problem_of(device).empty() &&
         !launcher.gpu_of(device).is_in_other_context();
}

Timing Admission::timing_of(const at::Tensor& input) const {
  const c10::Storage& storage = kernels::storage_of(input);
  if (engine_.is_nested() || !is_in_reach(input, input.device()) || !can_hold(storage) ||
      !can_run_on(input.device())) {
    return Timing::declined;
  }
  return may_change_unseen(storage) ? Timing::at_once : Timing::later;
}

Timing Admission::timing_of(const Sketch& sketch) const {
  const Value& value = *sketch.value;
  if (engine_.is_nested()) return Timing::declined;
  bool has_pending = false;
  bool must_run = false;
  const auto admits = [&](const c10::Storage& storage) {
    has_pending = has_pending || contents_of(storage).pending != nullptr;
    must_run = must_run || may_change_unseen(storage);
    return can_hold(storage);
  };
  for (const c10::Storage* const source : sketch.sources) {
    if (source != nullptr && !admits(*source)) return Timing::declined;
  }
  if (const at::Tensor* const target = sketch.target) {
    if (!admits(kernels::storage_of(*target))) return Timing::declined;
    // C++ code may hold a pointer to any other tensor that it updates.
    must_run = must_run || !(is_listed_ || is_pending(*target) || inside_optimizer_step() ||
                             internals::is_lowered(*target));
  }
  const bool is_large = is_worth_it(sketch.work, kSmallestFused);
  if ((!has_pending && (!is_large || must_run)) || !can_run_on(value.device)) {
    return Timing::declined;
  }
  return must_run ? Timing::at_once : Timing::later;
}

at::Tensor Admission::add(Sketch sketch, Timing timing) {
  for (size_t i = 0; i < sketch.sources.size(); ++i) {
    if (sketch.sources[i] == nullptr) continue;
    Value* const pending = contents_of(*sketch.sources[i]).pending;
    if (pending != nullptr &&
        (pending->depth >= kDeepestPending || pending->type != sketch.value->operands[i].type)) {
      engine_->compute(*pending, Flush::shape);
    }
  }
  Graph& graph = engine_->graph;
  const std::optional<Graph::Pin> original = rectify_original(graph, sketch);
  const Graph::Pin value = graph.add(std::move(sketch.value), sketch.sources, !is_listed_);
  at::Tensor result;
  if (sketch.target != nullptr) {
    result = *sketch.target;
    graph.await_in_place(*value, kernels::storage_of(result));
  } else {
    result = kernels::shapeless(graph.await_in_new_storage(*value, forget_dropped), sketch.dtype);
    result.unsafeGetTensorImpl()->set_sizes_and_strides(at::IntArrayRef(sketch.layout.sizes),
                                                        at::IntArrayRef(sketch.layout.strides));
  }
  if (timing == Timing::at_once) engine_->compute(*value, Flush::address);
  return result;
}

void Admission::finish() {
  ++engine_->recorded_operators;
  engine_->review_old();
}

at::Tensor admit(std::optional<Sketch> sketch) {
  if (!sketch) return {};
  Admission admission;
  const Timing timing = admission.timing_of(*sketch);
  if (timing == Timing::declined) return {};
  at::Tensor result = admission.add(std::move(*sketch), timing);
  admission.finish();
  return result;
}

}  // namespace dropcast::deferred
