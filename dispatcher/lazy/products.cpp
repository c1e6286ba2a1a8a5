#include "dispatcher/lazy/products.h"

#include <ATen/ops/from_blob.h>
#include <ATen/record_function.h>

#include <algorithm>
#include <limits>

#include "dispatcher/launch/cublas.h"
#include "dispatcher/launch/launch.h"
#include "dispatcher/lazy/admission.h"
#include "dispatcher/torch/raw_tensor.h"
#include "dispatcher/torch/storage_barrier.h"

namespace dropcast::lazy {
namespace {

// It owns nothing, so it meets no barrier.
at::Tensor tensor_at(void* address, const Value& product, at::IntArrayRef sizes, const View& view) {
  const std::array<int64_t, 2> strides{view.strides[0], view.strides[1]};
  const auto dtype = product.type == codegen::Type::bf16 ? c10::kBFloat16 : c10::kHalf;
  return at::for_blob(address, sizes)
      .strides(at::IntArrayRef(strides.data(), sizes.size()))
      .storage_offset(view.offset)
      .options(at::TensorOptions(dtype).device(product.device))
      .target_device(product.device)
      .make_tensor();
}

constexpr size_t kOwnOperands = 3;

void keep_finite(const Value& product, void* result) {
  const cuda::Run stored{result, product.box.count(), Element::f16};
  cuda::KeepFinite job{{}, {}, {{stored}, 1}, product.overflow_flag};
  for (const Operand& each : c10::ArrayRef<Operand>(product.operands).slice(kOwnOperands)) {
    const cuda::Run run{static_cast<char*>(address_of(each.value->memory)) +
                            int64_t{each.view.offset} * size_of(each.type),
                        each.view.strides[0],
                        each.type == codegen::Type::f16 ? Element::f16 : Element::f32};
    job.operands.runs[job.operands.count++] = run;
    if (each.number != 0) job.casts.runs[job.casts.count++] = run;
  }
  run_task(job, product.device);
}

}  // namespace

at::Tensor record_product(const at::Tensor& left, const at::Tensor& right, const at::Tensor& bias) {
  const int64_t elements = left.size(0) * right.size(1);
  // A profile should count the product's operations under its layer.
  if (!may_defer(left) || at::hasCallbacks() || !is_worth_it(elements, kSmallestWaitingProduct) ||
      elements > std::numeric_limits<int32_t>::max()) {
    return {};
  }
  Sketch made(Value::Kind::product, left.device(), left.scalar_type(),
              layout_in(c10::MemoryFormat::Contiguous, {left.size(0), right.size(1)}));
  made.value->box = {2, {static_cast<int32_t>(left.size(0)), static_cast<int32_t>(right.size(1))}};
  made.value->is_owed = true;
  made.value->row_length = static_cast<int32_t>(left.size(1));
  for (const at::Tensor* const factor : {&left, &right, &bias}) {
    if (!is_in_reach(*factor, left.device())) return {};
    Operand& operand = made.value->operands.emplace_back();
    operand.type = made.value->type;
    operand.view.offset = static_cast<int32_t>(factor->storage_offset());
    std::ranges::copy(factor->strides(), operand.view.strides.begin());
    made.sources.push_back(&storage_of(*factor));
  }
  Admission admission;
  const auto is_pending = [&](const at::Tensor& each) { return admission.is_pending(each); };
  if (admission.timing_of(made) != Timing::later || is_pending(left) || is_pending(right) ||
      is_pending(bias)) {
    return {};
  }
  return admission.add(std::move(made), Timing::later);
}

bool guard_product(const LayerTensors& layer, const DeviceFlag& overflowed) {
  if (layer.results.size() != 1 || !may_defer(layer.results[0]) ||
      !internals::is_held_back(*storage_of(layer.results[0]).unsafeGetStorageImpl()))
    return false;
  const Admission admission;
  Graph& graph = admission.engine().graph;
  Value* const product =
      graph.contents_of(storage_of(layer.results[0]).unsafeGetStorageImpl()).pending;
  const auto can_wait = [&](const at::Tensor& each) {
    return (each.scalar_type() == c10::kHalf || each.scalar_type() == c10::kFloat) &&
           each.is_non_overlapping_and_dense() && admission.timing_of(each) == Timing::later &&
           !admission.is_pending(each);
  };
  if (product == nullptr || product->kind != Value::Kind::product ||
      !std::ranges::all_of(layer.operands, can_wait)) {
    return false;
  }
  for (const at::Tensor& each : layer.operands) {
    const auto is_it = [&](const at::Tensor& cast) { return cast.is_same(each); };
    graph.add_operand(*product,
                      {.number = std::ranges::any_of(layer.casts, is_it) ? 1.F : 0.F,
                       .type = *type_of(each.scalar_type()),
                       .view = {static_cast<int32_t>(each.storage_offset()),
                                {static_cast<int32_t>(each.numel())}}},
                      storage_of(each));
  }
  product->overflow_flag = overflowed.on_device();
  return true;
}

Value& result_of_product(Value& product) {
  if (product.is_awaited() || product.is_wanted || product.readers.size() != 1) return product;
  Value& reader = *product.readers[0];
  const View& view = reader.operands[0].view;
  const bool rectifies_all = reader.kind == Value::Kind::formula &&
                             reader.formula == codegen::Op::relu && reader.type == product.type &&
                             !reader.overwrites() && reader.box.dims == 1 && view.strides[0] == 1 &&
                             reader.box.count() == product.box.count();
  return rectifies_all ? reader : product;
}

void launch_product(const Value& product, const Value& result, void* address) {
  const UnseenOperators unseen;
  const int32_t height = product.box.sizes[0];
  const int32_t width = product.box.sizes[1];
  const auto operand = [&](size_t index, at::IntArrayRef sizes) {
    const Operand& given = product.operands[index];
    return tensor_at(address_of(given.value->memory), product, sizes, given.view);
  };
  write_product({operand(0, {height, product.row_length}), operand(1, {product.row_length, width}),
                 operand(2, {width})},
                tensor_at(address, product, {height, width}, {0, {width, 1}}),
                /*rectifies=*/&result != &product);
  if (product.overflow_flag != nullptr) keep_finite(product, address);
}

}  // namespace dropcast::lazy
