// A quick look at the arguments, to spare the calls that need no cast the cost of the rules.
// Whenever in doubt, it leaves the call to the rules.
#pragma once

#include <ATen/core/IListRef.h>
#include <ATen/core/Tensor.h>

#include <algorithm>
#include <optional>

#include "dispatcher/call/operands.h"
#include "dispatcher/call/plan.h"
#include "dispatcher/internals/marks.h"
#include "dispatcher/state/job.h"
#include "dispatcher/state/phase.h"
#include "dispatcher/state/thread_mode.h"
#include "kernels/raw_tensor.h"
#include "policies/growth.h"

namespace dropcast {

class FastPath {
 public:
  FastPath(const Plan& plan, const c10::impl::PODLocalDispatchKeySet& thread)
      : plan_(plan), thread_(thread), makes_weights_(plan.policy.has(kScales) && !plan.writes) {}

  void add(const at::Tensor& tensor) {
    ++arguments_;
    if (!tensor.defined()) return;
    has_autograd_data_ = has_autograd_data_ || internals::has_autograd_data(tensor);
    const Dtype dtype = tensor.scalar_type();
    if (!is_castable(dtype) || is_number(tensor)) return add_unusual(tensor);
    stored_.add(dtype, tensor.dim() > 0);
    has_grad_mark_ = has_grad_mark_ || internals::has_grad_mark(tensor);
    makes_weights_ = makes_weights_ && is_made_of_weights(tensor);
    if (!is_16bit(dtype)) return add_wide(tensor);
    is_unsettled_ = is_unsettled_ || is_unsettled(tensor);
    const bool lowered = internals::is_lowered(tensor);
    (lowered ? has_lowered_ : has_own_16bit_) = true;
    bounds_.add(lowered ? internals::additions_in(tensor) : 0);
  }
  void add(const c10::Scalar& number) {
    ++arguments_;
    if (number.isComplex() || number.isSymbolic()) {
      has_other_kind_ = true;
    } else if (arguments_ == 2 || !number.equal(1)) {  // the usual `alpha` suits every dtype
      numbers_.push_back({.value = number.toDouble(), .is_operand = arguments_ == 2});
    }
  }
  void add(double rate) { dropout_rate_ = rate; }
  void add(bool trains) { dropout_rate_ = trains ? dropout_rate_ : 0; }
  void add(const at::ITensorListRef& tensors);
  void add(at::TensorList tensors) { add(at::ITensorListRef(tensors)); }
  template <typename T>
  void add(const std::optional<T>& value) {
    if (value) add(*value);
  }
  template <typename T>
  void add(const T& /*no_tensor_or_number*/) {}

  enum class Verdict : uint8_t {
    slow_path,
    run,
    run_and_mark,  // the result is lowered or stands in, with `additions()` behind it
  };
  // `written` is the tensor that the operator writes to, if any.
  Verdict verdict(c10::DispatchKeySet keys, const at::Tensor* written) {
    if (plan_.policy.rule == Rule::lower || makes_weights_ || is_unsettled_ ||
        !kernels::only_ordinary(keys) || Job::is_on_slow_path() ||
        (plan_.policy.has(kLooksUp) && thread_mode(thread_).is_fp8()) ||
        ((has_autograd_data_ || has_grad_mark_) && is_tracked()) ||
        (Job::knows(Fact::has_site_rules) && is_ruled(keys))) {
      return Verdict::slow_path;
    }
    const DtypeSet& dtypes = stored_.all();
    if (dtypes.has(Dtype::Double)) {
      return dtypes.mixed() || plan_.dtype_index >= 0 ? Verdict::slow_path : Verdict::run;
    }
    if (has_stand_in_) return verdict_on_stand_ins(keys, written);
    return dtypes.has_16bit() ? verdict_on_16bit(keys, written) : Verdict::run;
  }
  int additions() const { return additions_; }
  // The keys to exclude while the operator runs. Autograd's are among them if its kernel would only
  // pass the call on, which pays for this look. A write must still reach the version counter.
  c10::DispatchKeySet skipped() const {
    constexpr c10::DispatchKeySet kTracking(c10::DispatchKey::ADInplaceOrView);
    const c10::DispatchKeySet own = thread_mode(thread_).own_keys();
    if (has_autograd_data_) return own;
    return own | c10::autograd_dispatch_keyset | (plan_.writes ? c10::DispatchKeySet() : kTracking);
  }
  void count_call() const {
    count(stored_.all().mixed() ? plan_.counts.promoted : plan_.counts.kept);
  }
  Dtype dtype() const { return stored_.result(); }
  bool has_16bit() const { return stored_.all().has_16bit(); }

 private:
  void add_wide(const at::Tensor& tensor) {
    if (internals::has_stand_in_mark(tensor)) {
      has_stand_in_ = true;
      bounds_.add(internals::additions_in(tensor));
    } else {
      bounds_.add(0);
      has_other_wide_ = has_other_wide_ || tensor.dim() > 0 || plan_.policy.has(kAdds);
    }
  }
  void add_unusual(const at::Tensor& tensor);
  bool is_tracked() const;
  bool is_ruled(c10::DispatchKeySet keys) const;
  Verdict verdict_on_16bit(c10::DispatchKeySet keys, const at::Tensor* written);
  Verdict verdict_on_stand_ins(c10::DispatchKeySet keys, const at::Tensor* written);
  Verdict verdict_to_mark(const ElementwiseFacts& facts, Dtype dtype, const at::Tensor* written);
  bool is_elementary() const;
  Context context_on(c10::DeviceType device, c10::DispatchKeySet keys) const;
  ElementwiseFacts facts_in(Phase phase, Dtype dtype) const;

  const Plan& plan_;
  const c10::impl::PODLocalDispatchKeySet& thread_;
  bool makes_weights_;
  bool is_unsettled_ = false;
  Promotion stored_;
  Bounds bounds_;
  int additions_ = 0;
  int arguments_ = 0;  // tensors and numbers
  c10::SmallVector<Number, 4> numbers_;
  double dropout_rate_ = 0;
  bool has_autograd_data_ = false;
  bool has_grad_mark_ = false;
  bool has_lowered_ = false;
  bool has_stand_in_ = false;
  bool has_other_wide_ = false;
  bool has_own_16bit_ = false;
  bool has_other_kind_ = false;  // an integer or complex tensor, or a complex or symbolic number
};

// Runs a boxed call that has no 16-bit tensor and needs nothing. Otherwise returns false.
bool run_by_fast_path(const c10::OperatorHandle& op, const Plan& plan, c10::DispatchKeySet keys,
                      Stack& stack);

}  // namespace dropcast
