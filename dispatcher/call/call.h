// One call of an operator, with the means to read, cast and pass on its arguments.
#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/core/ivalue.h>
#include <c10/core/impl/LocalDispatchKeySet.h>
#include <c10/util/FunctionRef.h>
#include <c10/util/SmallVector.h>

#include <optional>
#include <vector>

#include "dispatcher/plan/plan.h"
#include "dispatcher/plan/stack.h"
#include "dispatcher/state/phase.h"
#include "kernels/cuda/cast.h"
#include "policies/promotion.h"

namespace c10 {
class OperatorHandle;
}

namespace dropcast {

// A Python number arrives as a tensor, but has no dtype to speak of.
inline bool is_number(const at::Tensor& tensor) {
  return tensor.unsafeGetTensorImpl()->is_wrapped_number();
}

// What the tensor arguments are.
struct ArgumentDtypes {
  Promotion stored;
  bool has_complex = false;

  bool has_16bit() const { return stored.all().has_16bit(); }
  bool mixed() const { return stored.all().mixed(); }
};

// While it lives, the thread's operators skip dropcast: kernels and casts run as they are.
class Call {
 public:
  Call(const c10::OperatorHandle& op, const Plan& plan, c10::DispatchKeySet keys, Stack& stack);

  const c10::OperatorHandle& op() const { return op_; }
  const Plan& plan() const { return *plan_; }
  // Another plan for the same operator.
  void use_plan(const Plan& plan) { plan_ = &plan; }
  // Null if there is none.
  const GivenRule* rule_of_line() const { return rule_of_line_; }
  void note_rule_of_line(const GivenRule& rule) { rule_of_line_ = &rule; }
  c10::DeviceType device() const { return device_; }
  bool is_served() const { return is_served_; }
  const ArgumentDtypes& dtypes() const { return dtypes_; }
  void read_dtypes();
  const Context& context();

  const c10::IValue& argument(size_t index) const { return stack_[base_ + index]; }
  void set_argument(size_t index, c10::IValue value);

  size_t index_of(ArgumentName name) const;
  // Null if the operator has no such argument.
  const c10::IValue* find(ArgumentName name) const;
  const c10::IValue& operator[](ArgumentName name) const { return argument(index_of(name)); }
  void set(ArgumentName name, c10::IValue value) { set_argument(index_of(name), std::move(value)); }
  // It is undefined if the argument is None.
  const at::Tensor& tensor(ArgumentName name) const { return tensor_at(index_of(name)); }

  // Operators of one kind do not agree on these names. The input is the first argument, which is
  // also the addend of an operator such as addmm. The factors are the two tensors that a product, a
  // convolution or a linear layer multiplies.
  const at::Tensor& input() const { return tensor_at(0); }
  const at::Tensor& left_factor() const { return tensor_at(plan_->has_addend ? 1 : 0); }
  const at::Tensor& right_factor() const { return tensor_at(plan_->has_addend ? 2 : 1); }

  template <typename Visitor>
  void visit(Visitor&& visitor) const {
    for (const Slot& slot : plan_->tensors) {
      visit_tensors(argument(slot.index), [&](const at::Tensor& tensor) { visitor(slot, tensor); });
    }
  }

  // Replaces each floating tensor for which `replacement` returns a defined one. It also gets the
  // tensor's position in its list.
  using Replacement = c10::function_ref<at::Tensor(const Slot&, const at::Tensor&, size_t)>;
  void replace(Replacement replacement);

  // A copy in `dtype` to pass instead, or an undefined tensor if none is needed. If the operator
  // writes to the copy, `run` passes the write on.
  at::Tensor cast_copy(const Slot& slot, const at::Tensor& tensor, Dtype dtype,
                       Overflow overflow = Overflow::infinity);
  void cast_all(Dtype dtype);

  // Runs the operator with the arguments as they now are.
  void run();
  // Runs it as torch.autocast would. Only for a forward phase that shows 16 bits.
  void run_native_autocast();
  // Puts `results` in place of the arguments, without running the operator.
  void finish_with(at::TensorList results);

  // After `run`.
  template <typename Visitor>
  void visit_results(Visitor&& visitor) const {
    for (size_t i = base_; i < stack_.size(); ++i) visit_tensors(stack_[i], visitor);
  }
  void replace_results(c10::function_ref<at::Tensor(const at::Tensor&)> replacement);
  c10::IValue& last_result() { return stack_.back(); }
  // Whether an argument was cast, or a kernel of dropcast's own did without that.
  bool has_cast() const { return changed_; }
  void note_lowered() { is_lowered_ = true; }
  bool is_lowered() const { return is_lowered_; }
  // For a layer that stays fp32, but whose result is to count as a lowered one's.
  void give_layers_lineage() { gives_layers_lineage_ = true; }
  bool gives_layers_lineage() const { return is_lowered_ || gives_layers_lineage_; }
  void note_fp8() { is_fp8_ = true; }
  bool is_fp8() const { return is_fp8_; }

  using Arguments = c10::SmallVector<c10::IValue, 10>;
  Arguments save_arguments() const;
  void restore_arguments(const Arguments& saved);

 private:
  struct WriteBack {
    at::Tensor original;
    at::Tensor cast_copy;
    bool declared;
  };

  const at::Tensor& tensor_at(size_t index) const;
  void pass_writes_on();

  const c10::OperatorHandle& op_;
  const Plan* plan_;
  c10::DispatchKeySet keys_;
  c10::DeviceType device_;
  Stack& stack_;
  size_t base_;
  bool is_served_;
  bool autocast_on_;
  c10::DispatchKeySet own_keys_;
  c10::impl::ExcludeDispatchKeyGuard guard_;
  ArgumentDtypes dtypes_;
  std::optional<Context> context_;
  std::vector<WriteBack> write_backs_;
  bool changed_ = false;
  bool is_lowered_ = false;
  bool gives_layers_lineage_ = false;
  bool is_fp8_ = false;
  const GivenRule* rule_of_line_ = nullptr;
};

}  // namespace dropcast
