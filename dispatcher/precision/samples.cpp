#include "dispatcher/precision/samples.h"

#include <ATen/core/dispatch/Dispatcher.h>

#include <cmath>
#include <limits>

#include "dispatcher/lazy/copies.h"
#include "dispatcher/torch/storage_barrier.h"

namespace dropcast::precision {
namespace {

at::Tensor sliced(const at::Tensor& tensor, int64_t dim, int64_t start, int64_t count,
                  int64_t step) {
  const int64_t index = dim < 0 ? dim + tensor.dim() : dim;
  at::DimVector sizes(tensor.sizes());
  at::DimVector strides(tensor.strides());
  sizes[index] = count;
  strides[index] *= step;
  return strided(tensor, sizes, strides, start * tensor.stride(index));
}

}  // namespace

at::Tensor spaced(const at::Tensor& tensor, int64_t dim, int64_t count) {
  // An odd step does not keep meeting one position of each sequence.
  const int64_t step = std::max<int64_t>(tensor.size(dim) / count - 1, 0) | 1;
  return sliced(tensor, dim, 0, (tensor.size(dim) + step - 1) / step, step);
}

at::Tensor first_of(const at::Tensor& tensor, int64_t dim, int64_t count) {
  return sliced(tensor, dim, 0, std::min(count, tensor.size(dim)), 1);
}

at::Tensor middle_of(const at::Tensor& tensor, int64_t dim, int64_t count) {
  const int64_t kept = std::min(count, tensor.size(dim));
  return sliced(tensor, dim, (tensor.size(dim) - kept) / 2, kept, 1);
}

at::Tensor floats_of(const at::Tensor& sample) {
  if (internals::is_held_back(*storage_of(sample).unsafeGetStorageImpl())) {
    at::Tensor copy = lazy::record_copy(sample, c10::kFloat, c10::MemoryFormat::Contiguous);
    if (copy.defined()) {
      materialize(copy);
      return copy;
    }
  }
  const UnseenOperators unseen;
  return sample.to(c10::kFloat, /*non_blocking=*/false, /*copy=*/true,
                   c10::MemoryFormat::Contiguous);
}

// This is Veltkamp's splitting.
at::Tensor with_bits(const at::Tensor& floats, int bits) {
  const UnseenOperators unseen;
  at::Tensor enlarged = floats.mul(std::ldexp(1, std::numeric_limits<float>::digits - bits) + 1);
  return enlarged.sub_(enlarged.sub(floats));
}

Stack with_tensors(const Call& call, c10::ArrayRef<c10::IValue> arguments,
                   c10::function_ref<at::Tensor(const Slot&, const at::Tensor&)> replacement) {
  Stack stack = arguments.vec();
  for (const Slot& slot : call.plan().tensors) {
    stack[slot.index] = map_tensors(stack[slot.index], [&](const at::Tensor& tensor) {
      const bool is_cast =
          tensor.defined() && is_castable(tensor.scalar_type()) && !is_number(tensor);
      return is_cast ? replacement(slot, tensor) : tensor;
    });
  }
  return stack;
}

Tensors run_again(const Call& call, Stack arguments) {
  const UnseenOperators unseen;
  call.op().callBoxed(&arguments);
  Tensors results;
  for (const c10::IValue& value : arguments) {
    visit_tensors(value, [&](const at::Tensor& result) { results.push_back(result); });
  }
  return results;
}

}  // namespace dropcast::precision
