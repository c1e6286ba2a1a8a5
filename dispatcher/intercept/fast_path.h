// A quick look at the arguments, to spare the calls that need no cast the cost of the rules.
// Whenever in doubt, it leaves the call to the rules.
#pragma once

#include <ATen/core/IListRef.h>
#include <ATen/core/Tensor.h>

#include <algorithm>
#include <optional>

#include "dispatcher/call/descent.h"
#include "dispatcher/call/operands.h"
#include "dispatcher/plan/plan.h"
#include "dispatcher/state/job.h"
#include "dispatcher/state/phase.h"
#include "dispatcher/state/thread_mode.h"
#include "dispatcher/torch/marks.h"
#include "dispatcher/torch/raw_tensor.h"

namespace dropcast {

class FastPath {
 public:
  FastPath(const Plan& plan, const c10::impl::PODLocalDispatchKeySet& thread)
      : plan_(plan), thread_(thread), descent_(plan.policy, plan.writes) {}

  void add(const at::Tensor& tensor) {
    if (!tensor.defined()) return;
    if (arguments_++ == 0) may_round_ = may_round_result(plan_, tensor);
    has_autograd_data_ = has_autograd_data_ || internals::has_autograd_data(tensor);
    add_operand(descent_, tensor);
    if (is_castable(tensor.scalar_type()) && !is_number(tensor))
      stored_.add(tensor.scalar_type(), tensor.dim() > 0);
  }
  // One that follows two tensors is a factor, such as `alpha`.
  void add(const c10::Scalar& /*number*/) {
    if (arguments_++ < 2 || plan_.policy.has(kStoresScalar)) descent_.add_number();
  }
  void add(const at::ITensorListRef& tensors);
  void add(at::TensorList tensors) { add(at::ITensorListRef(tensors)); }
  template <typename T>
  void add(const std::optional<T>& value) {
    if (value) add(*value);
  }
  template <typename T>
  void add(const T& /*no_tensor_or_number*/) {}

  // Whether the call needs no cast.
  bool suits(c10::DispatchKeySet keys) const {
    // Inside an optimizer's step, a call with a history shows that the closure is running.
    if (plan_.policy.rule == Rule::lower || !only_ordinary(keys) || Job::is_on_slow_path() ||
        (plan_.policy.has(kLooksUp) && thread_mode(thread_).is_fp8()) ||
        (has_autograd_data_ && c10::GradMode::is_enabled() && inside_optimizer_step()) ||
        (Job::knows(Fact::has_site_rules) && is_ruled(keys))) {
      return false;
    }
    const DtypeSet& dtypes = stored_.all();
    if (dtypes.has(Dtype::Double)) return !dtypes.mixed() && plan_.dtype_index < 0;
    return !dtypes.has_16bit() || suits_16_bits();
  }

  bool rounds_result(c10::DispatchKeySet keys) const {
    return may_round_ && descent_.ends_block() && is_rounding_allowed(keys);
  }
  Lineage lineage() const { return descent_.of_result(); }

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
  bool has_16bit() const { return stored_.all().has_16bit(); }

 private:
  bool is_ruled(c10::DispatchKeySet keys) const;
  bool is_rounding_allowed(c10::DispatchKeySet keys) const;
  bool suits_16_bits() const;

  const Plan& plan_;
  const c10::impl::PODLocalDispatchKeySet& thread_;
  Descent descent_;
  Promotion stored_;
  int arguments_ = 0;  // tensors and numbers
  bool has_autograd_data_ = false;
  bool may_round_ = false;
};

// Runs a boxed call that has no 16-bit tensor and needs nothing. Otherwise returns false.
bool run_by_fast_path(const c10::OperatorHandle& op, const Plan& plan, c10::DispatchKeySet keys,
                      Stack& stack);

}  // namespace dropcast
