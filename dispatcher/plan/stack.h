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

// The value with each tensor replaced, whether that is defined or not. Lists are shared, so they
// are copied.
template <typename Replacement>
c10::IValue map_tensors(const c10::IValue& value, Replacement&& replacement) {
  if (value.isTensor()) return replacement(value.toTensor());
  if (!value.isList()) return value;
  c10::impl::GenericList list = value.toList().copy();
  for (size_t i = 0; i < list.size(); ++i) list.set(i, map_tensors(list.get(i), replacement));
  return list;
}

}  // namespace dropcast
