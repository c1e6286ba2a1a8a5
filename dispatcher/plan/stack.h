// An operator's arguments and results, as the dispatcher boxes them.
#pragma once

#include <ATen/core/ivalue.h>

#include <vector>

namespace dropcast {

using Stack = std::vector<c10::IValue>;

// Calls `visit` on each defined tensor in a tensor, an optional or a list.
template <typename Visitor>
void visit_tensors(const c10::IValue& value, Visitor&& visit) {
  if (value.isTensor()) {
    if (value.toTensor().defined()) visit(value.toTensor());
  } else if (value.isList()) {
    for (const c10::IValue& element : value.toListRef()) visit_tensors(element, visit);
  }
}

}  // namespace dropcast
