#include "dispatcher/lazy/backing.h"

#include <span>

#include "dispatcher/lazy/admission.h"
#include "dispatcher/lazy/copies.h"
#include "dispatcher/torch/device.h"
#include "dispatcher/torch/marks.h"
#include "dispatcher/torch/raw_tensor.h"
#include "dispatcher/torch/storage_barrier.h"
#include "kernels/codegen/interpreter.h"

namespace dropcast::lazy {
namespace {

bool keeps_order(const Value& backed) {
  return backed.box.dims == 1 && backed.operands[0].view.strides[0] == 1;
}

// Turns a view of a backed storage into one of its backing, and returns the offset there. Nothing,
// with the strides spoilt, if one of its dimensions runs across several of the backing's.
template <typename Size>
std::optional<Size> find_in_backing(const Value& backed, Size offset, std::span<const Size> sizes,
                                    std::span<Size> strides) {
  const View& stored = backed.operands[0].view;
  if (keeps_order(backed)) return stored.offset + offset;
  const codegen::Box& box = backed.box;
  const codegen::Extents within = strides_within(box);
  std::array<Size, codegen::kMaxDims> last{};
  Size start = stored.offset;
  for (int k = 0; k < box.dims; ++k) {
    last[k] = offset / within[k] % box.sizes[k];
    start += last[k] * stored.strides[k];
  }
  for (size_t dim = 0; dim < sizes.size(); ++dim) {
    if (sizes[dim] == 1 || strides[dim] == 0) continue;
    int k = 0;
    while (within[k] > strides[dim]) ++k;
    const Size step = strides[dim] / within[k];
    last[k] += step * (sizes[dim] - 1);
    if (strides[dim] % within[k] != 0 || last[k] >= box.sizes[k]) return std::nullopt;
    strides[dim] = step * stored.strides[k];
  }
  return start;
}

// Takes no lock.
bool may_be_backed(const at::Tensor& tensor) {
  const c10::Storage& storage = storage_of(tensor);
  return storage && internals::is_held_back(*storage.unsafeGetStorageImpl()) &&
         is_in_reach(tensor, tensor.device());
}

// Null unless the tensor is backed, and the current stream may read that.
Value* backed_value_of(const Engine::Access& engine, const at::Tensor& tensor) {
  Value* const value = engine->graph.pending_in(storage_of(tensor));
  const bool is_readable = !engine.is_nested() && value != nullptr && value->is_backed() &&
                           value->type == type_of(tensor.scalar_type()) &&
                           value->stream == current_stream(tensor.device());
  return is_readable ? value : nullptr;
}

at::Tensor alias_in_backing(const at::Tensor& tensor, bool only_if_permuted) {
  if (!may_be_backed(tensor)) return {};
  const Engine::Access engine;
  const Value* const backed = backed_value_of(engine, tensor);
  if (backed == nullptr || (only_if_permuted && keeps_order(*backed))) return {};
  at::DimVector strides(tensor.strides());
  const std::optional<int64_t> offset =
      find_in_backing<int64_t>(*backed, tensor.storage_offset(), tensor.sizes(), strides);
  if (!offset) return {};
  at::Tensor alias = shapeless(backed->backing, dtype_of(backed->operands[0].type));
  alias.unsafeGetTensorImpl()->set_sizes_and_strides(tensor.sizes(), strides, offset);
  // Even the strides of dimensions of size 1 decide which layout ATen sees.
  if (!keeps_order(*backed) && is_channels_last(alias)) {
    alias.unsafeGetTensorImpl()->empty_tensor_restride(channels_innermost(alias));
  }
  return alias;
}

at::Tensor back_with(const at::Tensor& stored, c10::ScalarType dtype, Layout layout) {
  if (!type_of(dtype) || !is_in_reach(stored, stored.device())) return {};
  Sketch made(Pointwise(), stored.device(), dtype, std::move(layout));
  made.is_backed = true;
  Admission admission;
  if (!made.take(Term{&stored}) || admission.timing_of(stored) != Timing::later) return {};
  return admission.add(std::move(made), Timing::later);
}

}  // namespace

at::Tensor record_backing(const at::Tensor& stored, c10::ScalarType dtype,
                          at::IntArrayRef strides) {
  if (!may_defer(stored)) return {};
  const at::Tensor deeper = backing_of(stored);
  at::Tensor backed = back_with(deeper.defined() ? deeper : stored, dtype,
                                {at::DimVector(stored.sizes()), at::DimVector(strides)});
  // No rule gives a lineage to the gradients of layers.
  if (backed.defined()) internals::set_lineage(backed, Lineage::layer);
  return backed;
}

at::Tensor backing_of(const at::Tensor& tensor) {
  return alias_in_backing(tensor, /*only_if_permuted=*/false);
}

at::Tensor permuted_backing_of(const at::Tensor& tensor) {
  return alias_in_backing(tensor, /*only_if_permuted=*/true);
}

at::Tensor share_backing(const at::Tensor& tensor, c10::ScalarType dtype, const Layout& layout) {
  const at::Tensor stored = backing_of(tensor);
  // A copy of a part is made to let the rest go, and a transposed one to be read often.
  const bool is_free =
      stored.defined() && (dtype == c10::kFloat || dtype == stored.scalar_type()) &&
      stored.is_non_overlapping_and_dense() && stored.nbytes() == storage_of(stored).nbytes() &&
      (tensor.strides() == layout.strides || (stored.is_contiguous() && layout.is_contiguous()));
  return is_free ? back_with(stored, dtype, layout) : at::Tensor();
}

void read_backings(const Graph& graph, Sketch& sketch) {
  Value& value = *sketch.value;
  // A gather has one type for its table and its result.
  if (value.is<Gather>() && !sketch.only_selects) return;
  for (size_t i = 0; i < sketch.sources.size(); ++i) {
    const Value* const backed =
        sketch.sources[i] == nullptr ? nullptr : graph.pending_in(*sketch.sources[i]);
    // The other kinds have dimensions that their boxes do not show.
    if (backed == nullptr || !backed->is_backed() ||
        (!value.is<Pointwise>() && !keeps_order(*backed))) {
      continue;
    }
    Operand& operand = value.operands[i];
    codegen::Extents strides = operand.view.strides;
    const std::optional<int32_t> offset = find_in_backing<int32_t>(
        *backed, operand.view.offset, std::span(value.box.sizes).first(value.box.dims), strides);
    if (!offset) continue;
    operand = {.value = backed->operands[0].value,
               .type = backed->operands[0].type,
               .view = {*offset, strides},
               .end = operand.end};
    sketch.sources[i] = nullptr;
  }
}

std::optional<codegen::Type> short_type_of_operands(const Graph& graph, const Sketch& sketch) {
  const Value& value = *sketch.value;
  std::optional<codegen::Type> found;
  const auto is_number = [&](size_t i) {
    return sketch.sources[i] == nullptr && value.operands[i].value == nullptr;
  };
  for (size_t i = 0; i < sketch.sources.size(); ++i) {
    codegen::Type type = value.operands[i].type;
    if (is_number(i) || type == codegen::Type::boolean || type == codegen::Type::index) continue;
    if (sketch.sources[i] != nullptr) {
      const Value* const source = graph.pending_in(*sketch.sources[i]);
      if (source != nullptr && source->is_backed()) {
        if (value.is<Gather>()) return std::nullopt;
        type = source->operands[0].type;
      }
    }
    if (type == codegen::Type::f32 || type != found.value_or(type)) return std::nullopt;
    found = type;
  }
  for (size_t i = 0; found && i < sketch.sources.size(); ++i) {
    const float number = value.operands[i].number;
    if (is_number(i) && codegen::narrow(number, *found) != number) return std::nullopt;
  }
  return found;
}

at::Tensor temporary_copy_of(const at::Tensor& tensor) {
  if (!may_be_backed(tensor) || tensor.nbytes() > storage_of(tensor).nbytes()) return {};
  {
    const Engine::Access engine;
    Value* const backed = backed_value_of(engine, tensor);
    if (backed == nullptr || ++backed->temporary_copies > kMostTemporaryCopies) return {};
  }
  return admit(sketch_copy(tensor, tensor.scalar_type(), c10::MemoryFormat::Preserve));
}

void note_stored_in_fp16(const at::Tensor& tensor) {
  if (!may_be_backed(tensor)) return;
  const Engine::Access engine;
  if (Value* const pending = engine->graph.pending_in(storage_of(tensor)))
    pending->is_scaled_fp16 = true;
}

c10::ScalarType stored_dtype_of(const at::Tensor& tensor) {
  if (!may_be_backed(tensor)) return tensor.scalar_type();
  const Engine::Access engine;
  const Value* const pending = engine->graph.pending_in(storage_of(tensor));
  if (pending != nullptr && pending->is_scaled_fp16) return c10::kHalf;
  const bool is_backed = pending != nullptr && pending->is_backed();
  return is_backed ? dtype_of(pending->operands[0].type) : tensor.scalar_type();
}

}  // namespace dropcast::lazy
