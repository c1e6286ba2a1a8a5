#include "dispatcher/deferred/admission.h"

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

// Some jobs keep integers in fp16 tensors, and a trip through floats would change those that look
// like NaN.
bool copies_fp16_bits(const Value& value, const Operand& operand) {
  const bool only_moves = value.kind == Value::Kind::pieces ||
                          (value.kind == Value::Kind::formula && value.formula == jit::Op::copy);
  return only_moves && value.type == jit::Type::f16 && operand.type == jit::Type::f16;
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

Timing Admission::timing_of(const Sketch& sketch) const {
  const Value& value = *sketch.value;
  if (engine_.is_nested()) return Timing::declined;
  bool has_pending = false;
  bool must_run = false;
  const auto can_hold = [&](const c10::Storage& storage) {
    const auto [pending, in_memory] = contents_of(storage);
    has_pending = has_pending || pending != nullptr;
    must_run = must_run || may_change_unseen(storage);
    return pending != nullptr || in_memory != nullptr ||
           (kernels::is_private(storage) &&
            !internals::has_write_check(*storage.unsafeGetStorageImpl()));
  };
  for (size_t i = 0; i < sketch.sources.size(); ++i) {
    const c10::Storage* const source = sketch.sources[i];
    if (source == nullptr) continue;
    if (!can_hold(*source)) return Timing::declined;
    if (!sketch.holds_floats && copies_fp16_bits(value, value.operands[i]) &&
        contents_of(*source).pending == nullptr) {
      return Timing::declined;
    }
  }
  if (const at::Tensor* const target = sketch.target) {
    if (!can_hold(kernels::storage_of(*target))) return Timing::declined;
    // C++ code may hold a pointer to any other tensor that it updates.
    must_run = must_run || !(is_listed_ || is_pending(*target) || inside_optimizer_step() ||
                             internals::is_lowered(*target));
  }
  const bool is_large = sketch.work >= kSmallestFused || level() == FusionLevel::always;
  // ATen would add in another order, so a sum must not go there just because it has to run now.
  const bool is_sum = value.kind == Value::Kind::row_sum;
  if (is_sum ? !is_large : !has_pending && (!is_large || must_run)) return Timing::declined;
  if (value.device.is_cuda() && (kernels::current_stream(value.device).id() != 0 ||
                                 !engine_->launcher.problem_of(value.device).empty())) {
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
