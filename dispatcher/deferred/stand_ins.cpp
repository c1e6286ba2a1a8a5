#include "dispatcher/deferred/stand_ins.h"

#include "dispatcher/deferred/admission.h"
#include "dispatcher/deferred/elementwise.h"
#include "dispatcher/deferred/window.h"
#include "dispatcher/internals/storage_barrier.h"
#include "kernels/device.h"
#include "kernels/raw_tensor.h"

namespace dropcast::deferred {
namespace {

bool keeps_order(const Value& value) {
  return value.box.dims == 1 && value.operands[0].view.strides[0] == 1;
}

// Whether the stand-in is all of its original, read as a channels-last `wide` would be.
bool reads_channels_last(const Value& stand_in, const at::Tensor& wide) {
  if (!wide.is_contiguous() || wide.numel() != stand_in.box.count()) return false;
  const auto images = static_cast<int32_t>(wide.size(0));
  const auto channels = static_cast<int32_t>(wide.size(1));
  const auto places = static_cast<int32_t>(wide.numel() / images / channels);
  if (channels == 1 || places == 1) return keeps_order(stand_in);
  const jit::Extents& strides = stand_in.operands[0].view.strides;
  if (images == 1) {
    return stand_in.box.sizes == jit::Extents{channels, places} &&
           strides == jit::Extents{1, channels};
  }
  return stand_in.box.sizes == jit::Extents{images, channels, places} &&
         strides == jit::Extents{channels * places, 1, channels};
}

}  // namespace

at::Tensor record_widening(const at::Tensor& tensor, c10::MemoryFormat format) {
  if (!tensor.is_non_overlapping_and_dense()) return {};
  std::optional<Sketch> sketch = sketch_copy(tensor, c10::kFloat, format);
  Admission admission;
  if (!sketch || admission.timing_of(tensor) != Timing::later) return {};
  sketch->value->is_stand_in = true;
  at::Tensor wide = admission.add(std::move(*sketch), Timing::later);
  admission.engine().graph.seal(kernels::storage_of(tensor));
  return wide;
}

at::Tensor find_original(const at::Tensor& wide, c10::ScalarType dtype, c10::MemoryFormat format) {
  const c10::StorageImpl* const storage = kernels::storage_of(wide).unsafeGetStorageImpl();
  if (!internals::is_held_back(*storage) || kernels::current_stream(wide.device()).id() != 0 ||
      wide.scalar_type() != c10::kFloat) {
    return {};
  }
  const Engine::Access engine;
  const Value* const stand_in = engine->graph.contents_of(storage).pending;
  if (engine.is_nested() || stand_in == nullptr || !stand_in->is_stand_in) return {};
  const Operand source = stand_in->operands[0];
  const bool keeps_strides = format == c10::MemoryFormat::Preserve;
  if (source.type != type_of(dtype) ||
      !(keeps_strides ? keeps_order(*stand_in) : reads_channels_last(*stand_in, wide))) {
    return {};
  }
  const Graph::Pin original(engine->graph, *source.value);
  if (original->is_pending()) engine->compute(*original, Flush::read);
  at::Tensor found =
      kernels::tensor_on(original->memory, source.view.offset + wide.storage_offset(), dtype, wide);
  if (!keeps_strides) found.unsafeGetTensorImpl()->empty_tensor_restride(format);
  return found;
}

c10::ScalarType stored_dtype_of(const at::Tensor& tensor) {
  if (!kernels::is_plain(tensor)) return tensor.scalar_type();
  const Engine::Access engine;
  const Value* const pending =
      engine->graph.contents_of(kernels::storage_of(tensor).unsafeGetStorageImpl()).pending;
  if (pending == nullptr || !pending->is_stand_in) return tensor.scalar_type();
  return pending->operands[0].type == jit::Type::bf16 ? c10::kBFloat16 : c10::kHalf;
}

std::optional<Graph::Pin> rectify_original(Graph& graph, Sketch& sketch) {
  Value& relu = *sketch.value;
  if (relu.kind != Value::Kind::formula || relu.formula != jit::Op::relu) return std::nullopt;
  const Value* const read = graph.contents_of(sketch.sources[0]->unsafeGetStorageImpl()).pending;
  if (read == nullptr || !read->is_stand_in || !keeps_order(relu) ||
      relu.box.count() != read->box.count()) {
    return std::nullopt;
  }
  Operand source = read->operands[0];
  auto narrow = std::make_unique<Value>(Value::Kind::formula, relu.device);
  narrow->formula = jit::Op::relu;
  narrow->type = source.type;
  narrow->box = relu.box;
  narrow->is_sealed = true;
  narrow->operands.push_back(
      {.value = source.value, .type = source.type, .view = {source.view.offset, {1}}});
  sketch.sources[0] = nullptr;
  Graph::Pin rectified = graph.add(std::move(narrow), sketch.sources, /*ticks=*/false);

  source.value = &*rectified;
  source.view.offset = 0;
  relu.formula = jit::Op::copy;
  relu.box = read->box;
  relu.operands[0] = source;
  relu.is_stand_in = true;
  return rectified;
}

}  // namespace dropcast::deferred
