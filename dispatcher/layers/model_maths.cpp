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

struct Widths {
  int64_t inputs = kLargeSize;
  int64_t outputs = kLargeSize;
};

// A pixel's neighbours are inputs too, so an image's first convolution is not narrow.
Widths widths_of_convolution(const Call& call) {
  const at::Tensor& weight = call.right_factor();
  if (weight.dim() < 3) return {};
  Widths widths{size_along(weight, 1) * known(call["groups"].toSymInt()), size_along(weight, 0)};
  if (is_transposed_convolution(call)) std::swap(widths.inputs, widths.outputs);
  for (int64_t dim = 2; dim < weight.dim(); ++dim) {
    widths.inputs = std::min(widths.inputs, kLargeSize) * size_along(weight, dim);
  }
  return widths;
}

// Only a factor that is a weight makes the product a layer.
Widths widths_of_product(const Call& call) {
  const Operands operands = operands_of(call);
  if (operands.size() != 2) return {};
  const bool is_layer = call.plan().policy.layer == LayerKind::linear || is_linear_layer(call);
  const auto dimensions = summed_dimensions(call, operands.size());
  for (size_t i = std::min(dimensions.size(), operands.size()); i-- > 0;) {
    const Summed summed = summed_in(*operands[i], dimensions[i]);
    const Factor factor = factor_of(*operands[i], summed);
    if (!is_layer && !factor.is_layer && !factor.is_frozen_layer) continue;
    const int64_t elements =
        operands[i]->is_nested() ? kLargeSize : known(operands[i]->sym_numel());
    return {summed.terms,
            elements == kLargeSize ? kLargeSize : elements / std::max<int64_t>(summed.terms, 1)};
  }
  return {};
}

Widths widths_of(const Call& call) {
  const Plan& plan = call.plan();
  if (plan.policy.form == Form::convolution) return widths_of_convolution(call);
  if (plan.policy.layer == LayerKind::linear && call.right_factor().dim() == 2)  // most calls
    return {size_along(call.right_factor(), 1), size_along(call.right_factor(), 0)};
  if (is_product(plan)) return widths_of_product(call);
  Widths widths;
  call.visit([&](const Slot& slot, const at::Tensor& tensor) {
    if (plan.policy.form == Form::recurrent && slot.role == Role::data && tensor.dim() > 0) {
      widths.outputs = size_along(tensor, -1);  // the state comes last
    } else if (plan.name == "aten::bilinear" && slot.role == Role::weight && tensor.dim() > 0) {
      widths.outputs = size_along(tensor, 0);
    }
  });
  return widths;
}

}  // namespace

std::vector<std::vector<int64_t>> summed_dimensions(const Call& call, size_t operands) {
  if (const c10::IValue* const equation = call.find("equation")) {
    return summed_by_einsum(equation->toStringRef());
  }
  if (const c10::IValue* const of_self = call.find("dims_self")) {
    return {of_self->toIntVector(), call["dims_other"].toIntVector()};
  }
  const bool has_rows_of_terms =
      call.plan().name == "aten::inner" || call.plan().policy.layer == LayerKind::linear;
  std::vector<std::vector<int64_t>> summed(operands, {has_rows_of_terms ? -1 : -2});
  summed.front() = {-1};
  return summed;
}

bool is_product(const Plan& plan) {
  return plan.policy.form == Form::product || plan.has_addend ||
         plan.policy.layer == LayerKind::linear;
}

bool is_narrow_layer(const Call& call) {
  const auto [inputs, outputs] = widths_of(call);
  return std::min(inputs, outputs) < kNarrowestLowered;
}

bool has_narrow_result(const Call& call) {
  return widths_of(call).outputs < kNarrowestLowered;
}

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
  if (plan.policy.form == Form::convolution) return plan.is_users || is_model_convolution(call);
  // A rule of the user's for the operator or the line lowers it whatever it is.
  return !plan.has_addend || plan.is_users || is_linear_layer(call) || is_model_product(call);
}

}  // namespace dropcast
