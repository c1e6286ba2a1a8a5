// PyTorch's fused attention kernels have no second derivative. Where fp32 would have used plain
// products, which have one, the job must still get it.
#pragma once

#include <ATen/core/Tensor.h>
#include <c10/util/FunctionRef.h>

#include <optional>

#include "dispatcher/tensors/history.h"

namespace dropcast {

// The tensors of scaled_dot_product_attention, in its order.
enum AttentionInput : uint8_t { kQueries, kKeys, kValues, kMask };

struct Attention {
  double dropout;
  bool is_causal;
  std::optional<double> scale;
  bool has_groups;

  // `inputs` are the queries, keys, values and an additive mask, which may be undefined. `attend`
  // runs scaled_dot_product_attention on them. A backward pass that is itself differentiated
  // computes it again with plain products.
  at::Tensor twice_differentiable(const Tensors& inputs,
                                  c10::function_ref<at::Tensor(const Tensors&)> attend) const;
};

}  // namespace dropcast
