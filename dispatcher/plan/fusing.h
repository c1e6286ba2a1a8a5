// An operator's row in the table of what fuses, read against its schema.
#pragma once

#include <ATen/core/function_schema.h>
#include <c10/util/SmallVector.h>

#include "policies/fusible.h"

namespace dropcast {

struct Fusing {
  enum class Way : uint8_t { never, itself, by_parts };

  Fusing() = default;
  explicit Fusing(const c10::FunctionSchema& schema);

  Way way = Way::never;
  const Fusible* row = nullptr;
  bool is_list = false;
  bool is_in_place = false;
  // Arguments, by their indices.
  c10::SmallVector<uint8_t, 4> operands;
  int approximation = -1;  // GELU's
  int variation = -1;      // one that asks for another formula, unless it is None or false
};

}  // namespace dropcast
