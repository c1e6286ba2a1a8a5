// The tensors of vmap and torch.func, which have no memory of their own.
#pragma once

#include <ATen/functorch/BatchedTensorImpl.h>
#include <ATen/functorch/TensorWrapper.h>

namespace dropcast::internals {

// The tensor that the transforms have wrapped, or else the tensor itself.
inline at::Tensor under_transforms(at::Tensor tensor) {
  while (true) {
    if (const auto* const batched = at::functorch::maybeGetBatchedImpl(tensor)) {
      tensor = batched->value();
    } else if (const auto* const tracked = at::functorch::maybeGetTensorWrapper(tensor)) {
      tensor = tracked->value();
    } else {
      return tensor;
    }
  }
}

}  // namespace dropcast::internals
