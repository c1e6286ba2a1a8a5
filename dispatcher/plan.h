// All that is known about an operator before it is called: its policy, read against its schema.
#pragma once

#include <ATen/core/function_schema.h>

#include <atomic>
#include <string>
#include <vector>

#include "policies/policy.h"

namespace dropcast {

// An argument that can hold tensors.
struct Slot {
  uint32_t index;
  Role role;
  bool written;
};

struct Plan {
  explicit Plan(const c10::FunctionSchema& schema);

  std::string name;  // as aten::linear
  Policy policy;
  Policy element_policy;  // for _foreach_add, that of add
  std::vector<Slot> tensors;
  std::vector<uint32_t> scalars;  // the arguments that hold a number to compute with
  uint32_t argument_count;
  int dtype_index = -1;
  int device_index = -1;
  int padding_index = -1;  // if the operator is blind to layout only without padding
  bool writes = false;
  bool writes_to_out = false;
  bool is_aten;
  bool is_layout_blind;
  bool is_arithmetic;  // has tensors, writes to none, and needs nothing if they are all fp32
  mutable std::atomic<int64_t> lowered_calls{0};
};

}  // namespace dropcast
