#include "dispatcher/lazy/room.h"

#include <c10/core/DeviceGuard.h>

#include "dispatcher/lazy/engine.h"
#include "dispatcher/state/captures.h"
#include "dispatcher/torch/allocator.h"
#include "dispatcher/torch/raw_tensor.h"

namespace dropcast::lazy {
namespace {

int64_t bytes_to_come(const Value& value) {
  if (value.is_backed()) {
    const Value& stored = *value.operands[0].value;
    return stored.is_pending() ? bytes_to_come(stored) : 0;
  }
  if (value.overwrites()) return 0;
  return value.rests_on_16_bits && value.type == codegen::Type::f32 ? value.bytes() / 2
                                                                    : value.bytes();
}

// What succeeds stays reserved, so a steady step tries nothing.
void try_to_allocate(c10::Device device, int64_t bytes) {
  c10::Allocator& allocator = allocator_of(device);
  if (bytes <= internals::spare_bytes(allocator, device.index()).value_or(bytes)) return;
  const c10::DeviceGuard on_device(device);
  static_cast<void>(allocator.allocate(bytes));
}

}  // namespace

void check_room_for(const at::Tensor& result) {
  if (!result.is_cuda() || std::cmp_less(result.nbytes(), kSmallestCheckedBytes) ||
      is_any_capture_under_way()) {
    return;
  }
  const Engine::Access engine;
  Value* const value = engine->graph.pending_in(storage_of(result));
  if (value == nullptr || engine.is_nested() || bytes_to_come(*value) == 0) return;
  int64_t bytes = 0;
  for (const Value* const each : engine->graph.young) {
    if (each->device == result.device()) bytes += bytes_to_come(*each);
  }
  try {
    try_to_allocate(result.device(), bytes);
  } catch (const c10::OutOfMemoryError&) {
    // They may fit apart. Making them shows that, or else raises here.
    engine->compute_all(Flush::shape, Extent::owed);
  }
}

}  // namespace dropcast::lazy
