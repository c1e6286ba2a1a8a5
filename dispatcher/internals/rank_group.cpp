#include "dispatcher/internals/rank_group.h"

#include <ATen/core/class_type.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/core/function.h>
#include <torch/custom_class.h>

namespace dropcast::internals {
namespace {

// Returns the last result. Arguments that are left out get their defaults.
c10::IValue call_collective(const char* name, std::vector<c10::IValue> stack) {
  const c10::OperatorHandle op = c10::Dispatcher::singleton().findSchemaOrThrow(name, "");
  op.schema().checkAndNormalizeInputs(stack);
  op.callBoxed(stack);
  return std::move(stack.back());
}

c10::IValue summing() {
  const c10::ClassTypePtr type = torch::getCustomClass("__torch__.torch.classes.c10d.ReduceOp");
  c10::IValue reduction = c10::ivalue::Object::create(c10::StrongTypePtr(nullptr, type), 1);
  type->getMethod("__init__")({reduction});  // a sum is the default
  return reduction;
}

}  // namespace

bool RankGroup::operator==(const RankGroup& other) const {
  if (group_.isString() != other.group_.isString()) return false;
  if (group_.isString()) return group_.toStringRef() == other.group_.toStringRef();
  // Each call wraps the group anew.
  return group_.toObjectRef().getSlot(0).toCapsule() ==
         other.group_.toObjectRef().getSlot(0).toCapsule();
}

at::Tensor RankGroup::sum(const at::Tensor& tensor) const {
  at::Tensor local = tensor.to(device_);
  if (group_.isString()) {
    const c10::IValue total =
        call_collective("_c10d_functional::all_reduce", {local, "sum", group_});
    return call_collective("_c10d_functional::wait_tensor", {total}).toTensor();
  }
  const c10::IValue work = call_collective(
      "c10d::allreduce_", {c10::List<at::Tensor>({local}), group_, summing(), c10::IValue()});
  work.toObjectRef().type()->getMethod("wait")({work});
  return local;
}

void await_collective_on(const at::Tensor& tensor) {
  call_collective("_c10d_functional::wait_tensor", {tensor});
}

}  // namespace dropcast::internals
