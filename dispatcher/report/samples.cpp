#include "dispatcher/report/samples.h"

#include <ATen/Context.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/ops/empty_like.h>
#include <c10/core/GradMode.h>

#include <algorithm>
#include <bit>
#include <mutex>

#include "dispatcher/precision/errors.h"
#include "dispatcher/precision/samples.h"
#include "dispatcher/tensors/cast.h"
#include "dispatcher/tensors/formats.h"
#include "dispatcher/torch/autograd_state.h"
#include "dispatcher/torch/marks.h"

namespace dropcast::check {
namespace {

// A result with fewer elements may be near zero by chance, which would inflate its relative error.
constexpr int64_t kSmallestSample = 4;

bool draws_random_numbers(const Call& call) {
  if (!call.op().hasTag(at::Tag::nondeterministic_seeded)) return false;
  if (call.plan().policy.rule != Rule::lower) return true;
  const c10::IValue* share = call.find("dropout_p");
  if (share == nullptr) share = call.find("dropout");
  return share == nullptr || share->toDouble() != 0;
}

// Casts arguments to fp32, and gives each rounded one noise of the size of its rounding. Arguments
// that share memory get the same noise, so that `x - x` stays zero.
class Widener {
 public:
  at::Tensor operator()(const Slot& /*slot*/, const at::Tensor& tensor) {
    // Making its floats would change which kernels the job's later calls get.
    const at::Tensor stored = as_stored(tensor);
    at::Tensor wide = cast(stored, Dtype::Float);
    if (!is_rounded(tensor)) return wide;
    starts_.push_back(stored.const_data_ptr());
    at::Generator source = at::globalContext().defaultGenerator(tensor.device());
    at::Generator own = [&] {
      const std::lock_guard lock(source.mutex());
      return source.clone();
    }();
    own.set_current_seed(std::find(starts_.begin(), starts_.end(), starts_.back()) -
                         starts_.begin());
    const double noise =
        (thread_mode().is_fp16() || tensor.scalar_type() == Dtype::Half ? 0x1p-10 : 0x1p-7) / 3;
    return at::empty_like(wide).uniform_(1 - noise, 1 + noise, own).mul_(wide);
  }

 private:
  c10::SmallVector<const void*, 4> starts_;
};

Sample distance(const at::Tensor& got, const at::Tensor& want) {
  const UnseenOperators unseen;
  const precision::Errors errors(got, want);
  // Softmax ignores the offset of a row.
  const at::Tensor spread = want.size(-1) > 1
                                ? errors.of_spread(-1)
                                : precision::Errors(got.flatten(), want.flatten()).of_spread(0);
  const std::vector<double> numbers = precision::wait_for_numbers({errors.of_whole(), spread});
  return {numbers[0], std::ranges::max(numbers)};
}

}  // namespace

bool is_rounded(const at::Tensor& tensor) {
  return is_of_layers(internals::lineage_of(tensor));
}

bool may_sample(Call& call) {
  const Plan& plan = call.plan();
  bool updates_statistics = false;
  bool has_rounded = false;
  call.visit([&](const Slot& slot, const at::Tensor& tensor) {
    has_rounded = has_rounded || is_rounded(tensor);
    updates_statistics = updates_statistics || slot.role == Role::statistic;
  });
  return plan.is_aten && !plan.writes && !updates_statistics && plan.built_in_rule != Rule::keep &&
         (plan.policy.rule == Rule::lower || has_rounded) && !call.dtypes().has_complex &&
         !call.dtypes().stored.all().has(Dtype::Double) && internals::backward_pass_id() < 0 &&
         !draws_random_numbers(call);
}

bool is_due(int64_t index) {
  constexpr int64_t kFirstOnes = 8;
  constexpr int64_t kStride = 127;  // a prime, so that it visits all layers that share a line
  return index < kFirstOnes || std::has_single_bit(static_cast<uint64_t>(index)) ||
         index % kStride == 0;
}

std::optional<Sample> error_of(const Call& call, const Call::Arguments& arguments) {
  at::Tensor got;
  call.visit_results([&](const at::Tensor& result) { got = got.defined() ? got : result; });
  if (!got.defined() || !is_castable(got.scalar_type()) || got.numel() < kSmallestSample)
    return std::nullopt;
  const c10::NoGradGuard no_history;
  try {
    Widener widener;
    const Tensors want =
        precision::run_again(call, precision::with_tensors(call, arguments, widener));
    if (want.empty() || want[0].sizes() != got.sizes()) return std::nullopt;
    return distance(cast(as_stored(got), Dtype::Float), cast(want[0], Dtype::Float));
  } catch (const c10::Error&) {
    return std::nullopt;  // there is no room for it, or fp32 has no such kernel
  }
}

}  // namespace dropcast::check
