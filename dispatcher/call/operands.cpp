#include "dispatcher/call/operands.h"

namespace dropcast {

Operands operands_of(const Call& call) {
  Operands operands;
  call.visit([&](const Slot& slot, const at::Tensor& tensor) {
    const bool is_factor =
        slot.index == 0 ? !call.plan().has_addend : !slot.written && slot.role != Role::bias;
    if (is_factor && is_castable(tensor.scalar_type())) operands.push_back(&tensor);
  });
  return operands;
}

bool is_transposed_convolution(const Call& call) {
  const c10::IValue* const flag = call.find("transposed");
  return flag != nullptr ? flag->toBool() : call.plan().name.find("transpose") != std::string::npos;
}

}  // namespace dropcast
