#include "dispatcher/lazy/copies.h"

#include "dispatcher/lazy/admission.h"
#include "dispatcher/torch/device.h"
#include "dispatcher/torch/raw_tensor.h"
#include "dispatcher/torch/storage_barrier.h"

namespace dropcast::lazy {
namespace {

struct Original {
  Value* value = nullptr;
  int64_t offset = 0;
};

// The earliest value of the same type that the copy came from, through that type and fp32 alone.
Original original_of(const Value& copy) {
  Original found;
  int64_t offset = 0;
  for (const Value* step = &copy; step->applies(codegen::Op::copy);) {
    const Operand& source = step->operands[0];
    const bool keeps_bits = source.type == copy.type || source.type == codegen::Type::f32;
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

// False, with nothing done, if the tensor is no such copy.
bool read_original(const at::Tensor& tensor, Reader read) {
  const c10::StorageImpl* const storage = storage_of(tensor).unsafeGetStorageImpl();
  if (!internals::is_held_back(*storage)) return false;
  // Held to the end, so that no other thread's write gets in before the kernel.
  const Engine::Access engine;
  const Value* const copy = engine->graph.contents_of(storage).pending;
  if (engine.is_nested() || copy == nullptr || copy->overwrites() ||
      copy->stream != current_stream(tensor.device()))
    return false;
  const auto [value, offset] = original_of(*copy);
  if (value == nullptr) return false;
  const Graph::Pin original(engine->graph, *value);
  engine->compute(*value, Flush::read);
  if (value->is_superseded) return false;
  read(tensor_on(value->memory, offset + tensor.storage_offset(), tensor.scalar_type(), tensor));
  return true;
}

}  // namespace

std::optional<Sketch> sketch_copy(const at::Tensor& tensor, c10::ScalarType dtype,
                                  c10::MemoryFormat format) {
  using c10::MemoryFormat;
  const bool suits_format = (format != MemoryFormat::ChannelsLast || tensor.dim() == 4) &&
                            (format != MemoryFormat::ChannelsLast3d || tensor.dim() == 5);
  if (!is_in_reach(tensor, tensor.device()) || !type_of(dtype) || !suits_format) {
    return std::nullopt;
  }
  Sketch made(
      Pointwise(), tensor.device(), dtype,
      format == MemoryFormat::Preserve ? layout_like(tensor) : layout_in(format, tensor.sizes()));
  return made.take(Term{&tensor}) ? std::optional(std::move(made)) : std::nullopt;
}

at::Tensor record_copy(const at::Tensor& tensor, c10::ScalarType dtype, c10::MemoryFormat format,
                       Overflow overflow) {
  if (!may_defer(tensor) || (overflow == Overflow::saturate && dtype != c10::kHalf)) return {};
  std::optional<Sketch> sketch = sketch_copy(tensor, dtype, format);
  if (!sketch) return {};
  if (overflow == Overflow::saturate) sketch->value->operation = Pointwise{codegen::Op::fit_fp16};
  return admit(std::move(sketch));
}

void read_values(const at::Tensor& tensor, Reader read) {
  if (read_original(tensor, read)) return;
  materialize(tensor);
  read(tensor);
}

}  // namespace dropcast::lazy
