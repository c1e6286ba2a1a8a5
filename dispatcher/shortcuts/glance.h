// A quick look at unboxed arguments, to spare the calls that need no cast the cost of boxing.
// Whenever in doubt, it leaves the call to the rules.
#pragma once

#include <ATen/core/IListRef.h>
#include <ATen/core/Tensor.h>

#include <algorithm>
#include <optional>

#include "dispatcher/internals/marks.h"
#include "dispatcher/plan.h"
#include "dispatcher/rules/running_sums.h"
#include "policies/promotion.h"

namespace dropcast {

class Glance {
 public:
  Glance(const Plan& plan, const c10::impl::PODLocalDispatchKeySet& thread)
      : plan_(plan), thread_(thread) {}

  [[gnu::always_inline]] void add(const at::Tensor& tensor) {
    if (!tensor.defined()) return;
    const Dtype dtype = tensor.scalar_type();
    if (!is_castable(dtype) || is_number(tensor)) return add_unusual(tensor);
    ++terms_;
    stored_.add(dtype, tensor.dim() > 0);
    may_need_grad_ = may_need_grad_ || internals::may_need_grad(tensor);
    if (!is_short(dtype)) return;
    const bool lowered = internals::is_lowered(tensor);
    (lowered ? has_lowered_ : has_own_short_) = true;
    if (lowered) longest_sum_ = std::max(longest_sum_, internals::additions_in(tensor));
  }
  void add(const c10::Scalar& number) {
    if (number.isComplex() || number.isSymbolic()) {
      has_other_kind_ = true;
    } else {
      add_number(number.toDouble());
    }
  }
  void add(const at::ITensorListRef& tensors);
  void add(at::TensorList tensors) { add(at::ITensorListRef(tensors)); }
  template <typename T>
  void add(const std::optional<T>& value) {
    if (value) add(*value);
  }
  template <typename T>
  void add(const T& /*no_tensor_or_number*/) {}

  enum class Verdict : uint8_t {
    by_the_rules,
    run,
    run_and_mark,  // the result is lowered, with `additions()` behind it
  };
  // `written` is the tensor that the operator writes to, if any.
  Verdict verdict(c10::DispatchKeySet keys, const at::Tensor* written) const {
    if (plan_.policy.rule == Rule::lower || keys.has(c10::DispatchKey::Python) ||
        steps_with_closures.load(std::memory_order_relaxed) != 0 ||
        (may_need_grad_ && is_tracked())) {
      return Verdict::by_the_rules;
    }
    const DtypeSet& dtypes = stored_.all();
    if (dtypes.has(Dtype::Double)) {
      return dtypes.mixed() || plan_.dtype_index >= 0 ? Verdict::by_the_rules : Verdict::run;
    }
    return dtypes.has_short() ? verdict_on_short(keys, written) : Verdict::run;
  }
  int additions() const { return additions_after(plan_.policy, terms_, longest_sum_); }
  bool has_short() const { return stored_.all().has_short(); }

 private:
  void add_unusual(const at::Tensor& tensor);
  void add_number(double value) {
    if (value != 1) numbers_.push_back(value);  // 1, the usual `alpha`, suits every dtype
  }
  bool is_tracked() const;
  Verdict verdict_on_short(c10::DispatchKeySet keys, const at::Tensor* written) const;

  const Plan& plan_;
  const c10::impl::PODLocalDispatchKeySet& thread_;
  Promotion stored_;
  int terms_ = 0;
  int longest_sum_ = 0;
  c10::SmallVector<double, 4> numbers_;
  bool may_need_grad_ = false;
  bool has_lowered_ = false;
  bool has_own_short_ = false;
  bool has_other_kind_ = false;  // an integer or complex tensor, or a complex or symbolic number
};

}  // namespace dropcast
