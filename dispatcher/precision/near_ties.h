// Whether rounding could change what a `topk`, an `argmax` or the like chooses.
#pragma once

#include <ATen/core/Tensor.h>

#include <optional>

#include "dispatcher/plan/plan.h"

namespace dropcast::precision {

struct Choice {
  // Nothing unless the operator chooses among the floats of its first argument.
  static std::optional<Choice> of(const Plan& plan, c10::ArrayRef<c10::IValue> arguments);

  // How many of the rows have a near tie among the values that decide. It waits.
  double share_of_near_ties(const at::Tensor& got, const at::Tensor& want) const;

  std::optional<int64_t> dim;  // or else it chooses among all values
  int64_t count;
  bool takes_smallest;
  bool may_pool;
};

}  // namespace dropcast::precision
