#include "dispatcher/lazy/copies.h"

#include "dispatcher/launch/launch.h"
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

// Null unless the current stream may read what the tensor's pending value rests on.
const Value* readable_value_of(const Engine::Access& engine, const at::Tensor& tensor) {
  const Value* const value = engine->graph.pending_in(storage_of(tensor));
  const bool is_readable = !engine.is_nested() && value != nullptr && !value->overwrites() &&
                           value->stream == current_stream(tensor.device());
  return is_readable ? value : nullptr;
}

// False, with nothing done, if the tensor is no such copy.
bool read_original(const at::Tensor& tensor, Reader read) {
  const c10::StorageImpl* const storage = storage_of(tensor).unsafeGetStorageImpl();
  if (!internals::is_held_back(*storage)) return false;
  // Held to the end, so that no other thread's write gets in before the kernel.
  const Engine::Access engine;
  const Value* const copy = readable_value_of(engine, tensor);
  if (copy == nullptr) return false;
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

cuda::Factors Multiple::for_kernel() const {
  return {source<float>(factors[0]), source<float>(factors[1])};
}

Multiple as_multiple(const at::Tensor& tensor) {
  if (!internals::is_held_back(*storage_of(tensor).unsafeGetStorageImpl())) return {tensor, {}};
  const Engine::Access engine;
  const Value* const pending = readable_value_of(engine, tensor);
  if (pending == nullptr || pending->type != type_of(tensor.scalar_type())) return {tensor, {}};
  const auto [original, offset] = original_of(*pending);
  const Value& product = original != nullptr ? *original : *pending;
  const auto is_in_memory = [](const Operand& each) {
    return each.value != nullptr && !each.value->is_pending() && !each.value->is_superseded;
  };
  if (!product.applies(codegen::Op::rescale) || product.type != codegen::Type::f32 ||
      !std::ranges::all_of(product.operands, is_in_memory)) {
    return {tensor, {}};
  }
  const Operand& halves = product.operands[0];
  if (halves.type != codegen::Type::f16 || product.box.dims != 1 || halves.view.strides[0] != 1)
    return {tensor, {}};
  const auto factor = [&](const Operand& each) {
    return strided(tensor_on(each.value->memory, c10::kFloat), {}, {}, each.view.offset);
  };
  return {tensor_on(halves.value->memory, halves.view.offset + offset + tensor.storage_offset(),
                    c10::kHalf, tensor),
          {factor(product.operands[1]), factor(product.operands[2])}};
}

void read_values(const at::Tensor& tensor, Reader read) {
  if (read_original(tensor, read)) return;
  materialize(tensor);
  read(tensor);
}

}  // namespace dropcast::lazy
