#include "dispatcher/deferred/originals.h"

#include "dispatcher/deferred/engine.h"
#include "dispatcher/internals/storage_barrier.h"
#include "kernels/device.h"
#include "kernels/raw_tensor.h"

namespace dropcast::deferred {
namespace {

struct Original {
  Value* value = nullptr;
  int64_t offset = 0;
};

// The earliest value of the same type that the copy came from, through that type and fp32 alone.
Original original_of(const Value& copy) {
  Original found;
  int64_t offset = 0;
  for (const Value* step = &copy; step->is_plain_copy();) {
    const Operand& source = step->operands[0];
    const bool keeps_bits = source.type == copy.type || source.type == jit::Type::f32;
    if (source.value == nullptr || !keeps_bits || step->box.dims != 1 ||
        source.view.strides[0] != 1) {
      break;
    }
    offset += source.view.offset;
    if (source.type == copy.type) found = {source.value, offset};
    step = source.value;
  }
  return found;
}

}  // namespace

bool read_original(const at::Tensor& tensor, kernels::Reader read) {
  const c10::StorageImpl* const storage = kernels::storage_of(tensor).unsafeGetStorageImpl();
  if (!internals::is_held_back(*storage)) return false;
  // Held to the end, so that no other thread's write gets in before the kernel.
  const Engine::Access engine;
  const Value* const copy = engine->graph.contents_of(storage).pending;
  if (engine.is_nested() || copy == nullptr || copy->overwrites() ||
      copy->stream != kernels::current_stream(tensor.device()))
    return false;
  const auto [value, offset] = original_of(*copy);
  if (value == nullptr) return false;
  const Graph::Pin original(engine->graph, *value);
  engine->compute(*value, Flush::read);
  if (value->is_superseded) return false;
  read(kernels::tensor_on(value->memory, offset + tensor.storage_offset(), tensor.scalar_type(),
                          tensor));
  return true;
}

}  // namespace dropcast::deferred
