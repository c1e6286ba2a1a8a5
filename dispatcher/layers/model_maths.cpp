#include "dispatcher/layers/model_maths.h"

#include <algorithm>

#include "dispatcher/call/numbers.h"
#include "dispatcher/call/operands.h"
#include "dispatcher/torch/marks.h"
#include "policies/einsum.h"
#include "policies/model_maths.h"

namespace dropcast {
namespace {

// A size that a compiler left open counts as large, since asking for it would add a guard.
constexpr int64_t kLargeSize = int64_t{1} << 30;

int64_t known(const c10::SymInt& size) {
  return std::min(size.maybe_as_int().value_or(kLargeSize), kLargeSize);
}

int64_t size_along(const at::Tensor& tensor, int64_t dimension) {
  return tensor.is_nested() ? kLargeSize : known(tensor.sym_size(dimension));
}

bool same_numbers(const at::Tensor& a, const at::Tensor& b) {
  return !a.is_nested() && !b.is_nested() && storage_of(a) &&
         is_same_storage(storage_of(a), storage_of(b)) &&
         known(a.sym_storage_offset()) == known(b.sym_storage_offset()) &&
         known(a.sym_numel()) == known(b.sym_numel());
}

int64_t innermost_dimension(const at::Tensor& tensor) {
  for (int64_t dimension = tensor.dim() - 1; dimension >= 0 && !tensor.is_nested(); --dimension) {
    if (known(tensor.sym_stride(dimension)) == 1) return dimension;
  }
  return tensor.dim() - 1;
}

// The dimensions of each operand that the product sums over. Negative ones count from the end.
std::vector<std::vector<int64_t>> summed_dimensions(const Call& call, size_t operands) {
  if (const c10::IValue* const equation = call.find("equation")) {
    return summed_by_einsum(equation->toStringRef());
  }
  if (const c10::IValue* const of_self = call.find("dims_self")) {
    return {of_self->toIntVector(), call["dims_other"].toIntVector()};
  }
  std::vector<std::vector<int64_t>> summed(operands, {call.plan().name == "aten::inner" ? -1 : -2});
  summed.front() = {-1};
  return summed;
}

struct Summed {
  int64_t terms = 1;
  bool has_innermost = false;
};

// Dimensions that do not exist are left for the operator to complain of.
Summed summed_in(const at::Tensor& tensor, c10::IntArrayRef dimensions) {
  Summed summed;
  for (int64_t dimension : dimensions) {
    if (dimension < 0) dimension += tensor.dim();
    if (dimension < 0 || dimension >= tensor.dim()) continue;
    summed.terms = std::min(summed.terms * size_along(tensor, dimension), kLargeSize);
    summed.has_innermost = summed.has_innermost || dimension == innermost_dimension(tensor);
  }
  return summed;
}

Factor factor_of(const at::Tensor& tensor, const Summed& summed) {
  const Lineage lineage = lineage_among_weights(tensor);
  // A checkpoint turns its inputs into leaves when it recomputes.
  const bool may_be_layer =
      !is_activation(lineage) && known(base_of(tensor).sym_numel()) >= kSmallestLayer;
  return {.dimensions = tensor.dim(),
          .width = tensor.dim() == 0 ? 1 : size_along(tensor, innermost_dimension(tensor)),
          .sums_over_width = summed.has_innermost,
          .lineage = lineage,
          .is_layer = may_be_layer && is_parameter(tensor),
          .is_frozen_layer = may_be_layer && is_python_parameter(tensor)};
}

// Of more than two operands, any that makes model maths with the first will do.
bool is_model_product(const Call& call) {
  const Operands operands = operands_of(call);
  const auto dimensions = summed_dimensions(call, std::max<size_t>(operands.size(), 1));
  const auto is_vector = [](const at::Tensor* each) { return each->dim() < 2; };
  if (operands.size() != dimensions.size() || std::ranges::any_of(operands, is_vector))
    return false;
  for (size_t i = 1; i < operands.size(); ++i) {
    const Summed left = summed_in(*operands[0], dimensions[0]);
    const Summed right = summed_in(*operands[i], dimensions[i]);
    if (dropcast::is_model_product({factor_of(*operands[0], left), factor_of(*operands[i], right),
                                    std::max(left.terms, right.terms),
                                    same_numbers(*operands[0], *operands[i])})) {
      return true;
    }
  }
  return false;
}

bool is_model_convolution(const Call& call) {
  const at::Tensor& weight = call.right_factor();
  const Lineage of_weight = lineage_among_weights(weight);
  if (of_weight == Lineage::weights && lineage_among_weights(call.input()) == of_weight)
    return false;
  if (is_parameter(weight) || is_activation(of_weight) || weight.dim() < 3) return true;
  const c10::IValue* const bias = call.find("bias");
  return !is_fixed_filter({
      .has_bias = bias != nullptr && bias->isTensor() && bias->toTensor().defined(),
      .channels_per_filter = known(weight.sym_size(1)),
      .groups = known(call["groups"].toSymInt()),
  });
}

// C++, TorchScript and compilers have no nn.Parameter to show a frozen weight by.
bool may_be_weight(const at::Tensor& tensor) {
  return is_parameter(tensor) || internals::python_class_of(base_of(tensor)) != "Tensor";
}

}  // namespace

bool is_linear_layer(const Call& call) {
  if (!call.plan().has_addend || call.plan().policy.form == Form::product) return false;
  const at::Tensor& bias = call.input();
  const at::Tensor& weight = call.right_factor();
  return bias.dim() <= 1 && is_one(call["beta"]) && is_one(call["alpha"]) &&
         (may_be_weight(weight) || may_be_weight(bias)) &&
         !same_numbers(call.left_factor(), weight);
}

bool is_model_maths(const Call& call) {
  const Plan& plan = call.plan();
  if (plan.policy.form == Form::product) return is_model_product(call);
  if (plan.policy.form == Form::convolution) return is_model_convolution(call);
  // A rule of the user's for the operator or the line lowers it whatever it is.
  return !plan.has_addend || plan.is_users || is_linear_layer(call) || is_model_product(call);
}

}  // namespace dropcast
