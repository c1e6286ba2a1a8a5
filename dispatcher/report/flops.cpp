#include "dispatcher/report/flops.h"

#include <algorithm>
#include <atomic>
#include <cmath>

#include "dispatcher/call/operands.h"
#include "support/forks.h"

namespace dropcast {
namespace {

// Adding to an atomic double takes a compare-and-swap loop, and a GPU fills 64 bits within hours.
// So this is an integer of two words.
class FlopSum {
 public:
  void add(double flops) {
    const auto amount = static_cast<uint64_t>(std::min(flops + 0.5, 0x1p63));
    const uint64_t before = low_.fetch_add(amount, std::memory_order_relaxed);
    if (before + amount < before) high_.fetch_add(1, std::memory_order_relaxed);
  }
  double value() const { return static_cast<double>(high_) * 0x1p64 + static_cast<double>(low_); }

 private:
  std::atomic<uint64_t> low_{0};
  std::atomic<uint64_t> high_{0};
};

struct FlopSums {
  FlopSum wide;
  FlopSum in_16_bits;
  FlopSum in_fp8;
};

// Zero for what has no plain size, such as a tensor that a compiler is tracing.
double element_count(const at::Tensor& tensor) {
  const bool is_real =
      !tensor.is_nested() && !tensor.unsafeGetTensorImpl()->has_symbolic_sizes_strides();
  return is_real ? static_cast<double>(tensor.numel()) : 0;
}

// 1 for a dimension that the tensor lacks.
double length_along(const at::Tensor& tensor, int dim) {
  return tensor.dim() >= std::max(-dim, dim + 1) ? static_cast<double>(tensor.size(dim)) : 1;
}

// Biases are left out, since they are only added.
double weight_elements_of(const Call& call) {
  double elements = 0;
  call.visit([&](const Slot& slot, const at::Tensor& tensor) {
    if (slot.role == Role::weight && tensor.dim() > 1) elements += element_count(tensor);
  });
  return elements;
}

}  // namespace

Multiplications multiplications_of(const Call& call) {
  const Plan& plan = call.plan();
  const Operands operands = operands_of(call);
  const auto has_size = [](const at::Tensor* each) { return element_count(*each) > 0; };
  if (operands.size() < 2 || !std::ranges::all_of(operands, has_size) || operands[0]->dim() == 0) {
    return {};
  }
  const at::Tensor& first = *operands[0];
  const at::Tensor& second = *operands[1];
  switch (*plan.layer_form) {
    case Form::attention: {
      const double keys = length_along(second, -2);
      return {.fixed = element_count(first) * keys, .per_result = keys};
    }
    case Form::convolution: {
      const double filter = weight_elements_of(call) / length_along(second, 0);
      if (is_transposed_convolution(call)) return {.fixed = element_count(first) * filter};
      return {.per_result = filter};
    }
    case Form::product:
      if (plan.policy.has(kIsMatmul) || plan.has_addend) {
        return {.per_result = length_along(first, -1)};
      }
      // This is exact for a contraction with no batch dimension, and an estimate for the others.
      return {.under_root = std::sqrt(element_count(first) * element_count(*operands.back()))};
    default:
      // In a linear or recurrent layer, each row of the input meets each weight once.
      return {.fixed = element_count(first) / length_along(first, -1) * weight_elements_of(call)};
  }
}

void count_flops(const Call& call, const Multiplications& work, const at::Tensor& result) {
  const double results = element_count(result);
  double multiplications = work.fixed + work.per_result * results;
  if (work.under_root > 0) multiplications += work.under_root * std::sqrt(results);
  auto& sums = per_process<FlopSums>();
  const bool is_short = call.is_lowered() || is_16bit(result.scalar_type());
  (call.is_fp8() ? sums.in_fp8 : is_short ? sums.in_16_bits : sums.wide).add(2 * multiplications);
}

FlopTotals flop_totals() {
  const auto& sums = per_process<FlopSums>();
  return {sums.wide.value(), sums.in_16_bits.value(), sums.in_fp8.value()};
}

}  // namespace dropcast
