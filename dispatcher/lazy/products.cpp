#include "dispatcher/lazy/products.h"

#include <ATen/record_function.h>

#include <algorithm>
#include <limits>

#include "dispatcher/lazy/admission.h"
#include "dispatcher/torch/raw_tensor.h"

namespace dropcast::lazy {

at::Tensor record_product(const at::Tensor& left, const at::Tensor& right, const at::Tensor& bias) {
  const int64_t elements = left.size(0) * right.size(1);
  // A profile should count the product's operations under its layer.
  if (!may_defer(left) || at::hasCallbacks() || !is_worth_it(elements, kSmallestWaitingProduct) ||
      elements > std::numeric_limits<int32_t>::max()) {
    return {};
  }
  Sketch made(MatrixProduct{static_cast<int32_t>(left.size(1))}, left.device(), left.scalar_type(),
              layout_in(c10::MemoryFormat::Contiguous, {left.size(0), right.size(1)}));
  made.value->box = {2, {static_cast<int32_t>(left.size(0)), static_cast<int32_t>(right.size(1))}};
  made.value->is_owed = true;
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

}  // namespace dropcast::lazy
