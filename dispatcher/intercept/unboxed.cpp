#include "dispatcher/intercept/unboxed.h"

#include <ATen/core/boxing/impl/boxing.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/ops/abs_ops.h>
#include <ATen/ops/add_ops.h>
#include <ATen/ops/addcdiv_ops.h>
#include <ATen/ops/addcmul_ops.h>
#include <ATen/ops/argmax_ops.h>
#include <ATen/ops/cat_ops.h>
#include <ATen/ops/clamp_ops.h>
#include <ATen/ops/clone_ops.h>
#include <ATen/ops/cos_ops.h>
#include <ATen/ops/div_ops.h>
#include <ATen/ops/dropout_ops.h>
#include <ATen/ops/embedding_ops.h>
#include <ATen/ops/eq_ops.h>
#include <ATen/ops/exp_ops.h>
#include <ATen/ops/fill_ops.h>
#include <ATen/ops/gather_ops.h>
#include <ATen/ops/ge_ops.h>
#include <ATen/ops/gelu_backward_ops.h>
#include <ATen/ops/gelu_ops.h>
#include <ATen/ops/gt_ops.h>
#include <ATen/ops/index_select_ops.h>
#include <ATen/ops/le_ops.h>
#include <ATen/ops/leaky_relu_ops.h>
#include <ATen/ops/lerp_ops.h>
#include <ATen/ops/log_ops.h>
#include <ATen/ops/lt_ops.h>
#include <ATen/ops/masked_fill_ops.h>
#include <ATen/ops/max_ops.h>
#include <ATen/ops/maximum_ops.h>
#include <ATen/ops/mean_ops.h>
#include <ATen/ops/min_ops.h>
#include <ATen/ops/minimum_ops.h>
#include <ATen/ops/mul_ops.h>
#include <ATen/ops/native_dropout_backward_ops.h>
#include <ATen/ops/ne_ops.h>
#include <ATen/ops/neg_ops.h>
#include <ATen/ops/pow_ops.h>
#include <ATen/ops/relu_ops.h>
#include <ATen/ops/rsqrt_ops.h>
#include <ATen/ops/rsub_ops.h>
#include <ATen/ops/sigmoid_ops.h>
#include <ATen/ops/silu_backward_ops.h>
#include <ATen/ops/silu_ops.h>
#include <ATen/ops/sin_ops.h>
#include <ATen/ops/sqrt_ops.h>
#include <ATen/ops/square_ops.h>
#include <ATen/ops/stack_ops.h>
#include <ATen/ops/sub_ops.h>
#include <ATen/ops/sum_ops.h>
#include <ATen/ops/tanh_backward_ops.h>
#include <ATen/ops/tanh_ops.h>
#include <ATen/ops/threshold_backward_ops.h>
#include <ATen/ops/where_ops.h>
#include <ATen/ops/zero_ops.h>
#include <torch/library.h>

#include <algorithm>
#include <tuple>
#include <type_traits>

#include "dispatcher/intercept/fast_path.h"
#include "dispatcher/intercept/intercept.h"
#include "dispatcher/intercept/training_loop.h"
#include "dispatcher/lazy/window.h"
#include "dispatcher/plan/plan.h"
#include "dispatcher/precision/trails.h"
#include "dispatcher/torch/errors.h"
#include "dispatcher/torch/marks.h"

namespace dropcast {
namespace {

using c10::DispatchKeySet;

using c10::OperatorHandle;

template <typename Argument>
void glance_at(const Argument& argument, lazy::Glance& glance) {
  if constexpr (std::is_same_v<Argument, at::Tensor>) {
    glance.add(argument);
  } else if constexpr (std::is_convertible_v<Argument, at::ITensorListRef>) {
    for (const at::Tensor& tensor : argument) glance.add(tensor);
  }
}

template <typename Signature>
struct Unboxed;

// Operators with one signature share this code. Each returns one tensor: its first argument, if it
// works in place.
template <typename Result, typename... Arguments>
struct Unboxed<Result(Arguments...)> {
  using Redispatch = Result(DispatchKeySet, Arguments...);

  template <typename Op>
  static Result kernel(DispatchKeySet keys, Arguments... arguments) {
    static const OperatorHandle op =
        c10::Dispatcher::singleton().findSchemaOrThrow(Op::name, Op::overload_name);
    return call(op, Op::redispatch, keys, arguments...);
  }

 private:
  static constexpr bool kWrites = std::is_reference_v<Result>;

  [[gnu::noinline]] static Result slow_path(const OperatorHandle& op, DispatchKeySet keys,
                                            const Arguments&... arguments) {
    static const auto boxed = c10::BoxedKernel::makeFromFunction<&intercept>();
    return c10::impl::BoxedKernelWrapper<Result(Arguments...)>::call(boxed, op, keys, arguments...);
  }

  [[gnu::noinline, gnu::flatten]] static Result call(const OperatorHandle& op,
                                                     Redispatch* redispatch, DispatchKeySet keys,
                                                     const Arguments&... arguments) {
    c10::impl::PODLocalDispatchKeySet& thread = internals::thread_keys();
    const Plan& plan = plan_for(op);
    FastPath fast_path(plan, thread);
    (fast_path.add(arguments), ...);
    if (!fast_path.suits(keys) || precision::has_open_trails())
      return slow_path(op, keys, arguments...);

    try {
      const lazy::Offer offer(plan, keys, [&] {
        lazy::Glance glance;
        (glance_at(arguments, glance), ...);
        return glance;
      });
      std::optional<lazy::RoundResult> rounding;
      if (fast_path.rounds_result(keys)) rounding.emplace();
      const DispatchKeySet skipped = fast_path.skipped();
      const internals::Excluding guard(thread, skipped);
      std::optional<training_loop::Writes> writes;
      if constexpr (kWrites) writes.emplace(std::get<0>(std::tie(arguments...)));
      Result result = redispatch(offer.keys() - skipped, arguments...);
      give_lineage(result, fast_path.lineage(), kWrites);
      fast_path.count_call();
      return result;
    } catch (const std::exception& error) {
      if (!fast_path.has_16bit() || !internals::may_be_about_dtypes(error, !kWrites)) throw;
    }
    return slow_path(op, keys, arguments...);  // which may yet mend a refused dtype
  }
};

template <typename... Ops>
void register_each(torch::Library& aten) {
  (aten.impl(c10::toString(c10::OperatorName(Ops::name, Ops::overload_name)).c_str(),
             TORCH_FN(Unboxed<typename Ops::schema>::template kernel<Ops>)),
   ...);
}

}  // namespace

void register_unboxed_kernels(torch::Library& aten) {
  namespace ops = at::_ops;
  register_each<
      ops::abs, ops::abs_, ops::add_Tensor, ops::add__Tensor, ops::add_Scalar, ops::addcdiv_,
      ops::addcmul_, ops::argmax, ops::cat, ops::clamp, ops::clone, ops::cos, ops::div_Tensor,
      ops::div__Tensor, ops::div_Scalar, ops::dropout, ops::embedding, ops::eq_Scalar,
      ops::eq_Tensor, ops::exp, ops::fill__Scalar, ops::gather, ops::ge_Scalar, ops::gelu,
      ops::gelu_backward, ops::gt_Scalar, ops::index_select, ops::le_Scalar, ops::leaky_relu,
      ops::lerp__Scalar, ops::log, ops::lt_Scalar, ops::masked_fill_Scalar, ops::max, ops::maximum,
      ops::mean, ops::mean_dim, ops::min, ops::minimum, ops::mul_Tensor, ops::mul__Tensor,
      ops::mul_Scalar, ops::native_dropout_backward, ops::ne_Scalar, ops::neg,
      ops::pow_Tensor_Scalar, ops::relu, ops::relu_, ops::rsqrt, ops::rsub_Scalar, ops::sigmoid,
      ops::silu, ops::silu_backward, ops::sin, ops::sqrt, ops::square, ops::stack, ops::sub_Tensor,
      ops::sub__Tensor, ops::sum, ops::sum_dim_IntList, ops::tanh, ops::tanh_backward,
      ops::threshold_backward, ops::where_self, ops::zero_>(aten);
}

}  // namespace dropcast
