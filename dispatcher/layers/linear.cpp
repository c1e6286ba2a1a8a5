// A linear layer whose products write each gradient in its final dtype.
#include "dispatcher/layers/linear.h"

#include <ATen/ops/addmm.h>
#include <ATen/ops/mm.h>

#include "dispatcher/call/numbers.h"
#include "dispatcher/call/operands.h"
#include "dispatcher/launch/cublas.h"
#include "dispatcher/launch/launch.h"
#include "dispatcher/layers/own_layers.h"
#include "dispatcher/layers/scaled_layer.h"
#include "dispatcher/lazy/copies.h"
#include "dispatcher/lazy/ops/bias_gradient.h"
#include "dispatcher/lazy/products.h"
#include "dispatcher/lazy/window.h"
#include "dispatcher/tensors/formats.h"
#include "dispatcher/tensors/operator.h"
#include "dispatcher/torch/tracing.h"

namespace dropcast {
namespace {

// rows @ right + bias, in the 16-bit dtype of all three.
at::Tensor linear_forward(const at::Tensor& rows, const at::Tensor& right, const at::Tensor& bias) {
  materialize(right);
  materialize(bias);
  at::Tensor output;
  lazy::read_values(rows, [&](const at::Tensor& left) {
    if (bias.defined()) output = lazy::record_product(left, right, bias);
    if (!output.defined() && !operators_are_observed()) {
      output = planned_product(left, right, bias, left.scalar_type());
    }
    if (!output.defined())
      output = bias.defined() ? at::addmm(bias, left, right) : at::mm(left, right);
  });
  return output;
}
Operator<linear_forward> linear_op("linear(Tensor rows, Tensor right, Tensor bias) -> Tensor");

// The same in fp32, for factors in bf16, or else in fp32, which then count as two terms each.
at::Tensor precise_linear_forward(const at::Tensor& rows, const at::Tensor& right,
                                  const at::Tensor& bias) {
  at::Tensor output = rows.scalar_type() == c10::kFloat ? product_of_two_terms(rows, right)
                                                        : unrounded_product(rows, right);
  return bias.defined() ? output.add_(bias) : output;
}
Operator<precise_linear_forward> precise_linear_op(
    "precise_linear(Tensor rows, Tensor right, Tensor bias) -> Tensor");

// Gives the gradients of the rows, of the right factor and of the bias. With `transposes`, the
// second is given as its transpose.
ThreeTensors linear_backward(const at::Tensor& given, const at::Tensor& rows,
                             const at::Tensor& right, GradientDtype rows_dtype,
                             GradientDtype right_dtype, bool needs_bias, bool transposes) {
  const lazy::SummedGradient summed = lazy::gradient_matrix(given, needs_bias);
  const at::Tensor& gradient = summed.matrix;
  at::Tensor of_rows =
      rows_dtype ? product(gradient, transposed(right), *rows_dtype) : at::Tensor();
  at::Tensor of_right;
  if (right_dtype) {
    lazy::read_values(values_of(rows, gradient.scalar_type()), [&](const at::Tensor& left) {
      of_right = transposes ? product(transposed(gradient), left, *right_dtype)
                            : product(transposed(left), gradient, *right_dtype);
    });
  }
  return {std::move(of_rows), std::move(of_right), summed.column_sums};
}
Operator<linear_backward> linear_backward_op(
    "linear_backward(Tensor gradient, Tensor rows, Tensor right, ScalarType? rows_dtype, "
    "ScalarType? right_dtype, bool needs_bias, bool transposes) -> (Tensor, Tensor, Tensor)");

struct LinearGradients {
  WeightOrder order;
  bool weight_is_row_major;
  at::DimVector input_sizes;
  // Hooks get the rows and the right factor in ATen's order, which is the other one with no bias.
  size_t place_of_rows;

  Tensors operator()(const Backward& backward) const {
    const at::Tensor& gradient = backward.gradients[0];
    const at::Tensor& rows = backward.saved[place_of_rows];
    const at::Tensor& right = backward.saved[1 - place_of_rows];
    if (backward.use_aten) {
      const bool is_turned = right.defined() && order == WeightOrder::out_in;
      return linear_gradients_by_aten(backward, rows, is_turned ? right.t() : right, order,
                                      input_sizes);
    }
    // In fp16, the factor that scales the gradient may leave no room for the sums.
    const GradientDtype wanted = backward.wanted(kInput);
    const GradientDtype stored =
        wanted && right.scalar_type() != c10::kHalf ? right.scalar_type() : wanted;
    // The weight's gradient gets the weight's strides, or autograd would copy it.
    const bool transposes = (order == WeightOrder::out_in) == weight_is_row_major;
    Tensors results =
        listed(linear_backward_op(gradient, rows, right, stored, backward.wanted(kWeight),
                                  backward.needs(kBias), transposes));
    if (wanted) results[kInput].unsafeGetTensorImpl()->set_sizes_contiguous(input_sizes);
    if (wanted == c10::kFloat) results[kInput] = handed_over(results[kInput], c10::kFloat);
    if (backward.needs(kWeight) && !weight_is_row_major)
      results[kWeight] = transposed(results[kWeight]);
    return results;
  }
};

// Without the window, floats that another node has saved are in memory anyway. A copy beside them
// would take half as much again as fp32 does.
at::Tensor input_to_save(const at::Tensor& source, const at::Tensor& matrix) {
  const size_t own_holders = source.is_view() ? 2 : 1;
  const bool is_held = source.grad_fn() && source.scalar_type() == c10::kFloat &&
                       source.is_contiguous() && storage_of(source).use_count() > own_holders &&
                       !lazy::may_defer(source) && !saved_tensors_are_hooked();
  return is_held ? reshaped(source, matrix.sizes()) : matrix;
}

// For other inputs, ATen's choice of product decides what it saves.
bool saves_as_aten_does(const LinearCall& layer) {
  const auto& [input, weight, bias, order] = layer;
  return (input.dim() == 2 || (input.dim() > 2 && input.is_contiguous())) &&
         (!bias.defined() || bias.is_contiguous());
}

bool suits_linear(const LinearCall& layer, Dtype dtype) {
  const auto& [input, weight, bias, order] = layer;
  // fp16 needs this node, which can sum in fp32 and tell of rows that it loses. So there a
  // checkpoint gets it with a dispatch mode as without.
  const bool is_hooked = saved_tensors_are_hooked();
  const bool is_needed = is_hooked && dtype == Dtype::Half && internals::runs_on_real_tensors();
  return (is_needed || !operators_are_observed()) && are_castable({input, weight, bias}) &&
         are_plain_together({input, weight, bias}) &&
         (order == WeightOrder::out_in || input.dim() == 2) && layer.has_fitting_sizes() &&
         (is_needed || !is_hooked || saves_as_aten_does(layer));
}

bool is_traced(const LinearCall& layer) {
  const auto& [input, weight, bias, order] = layer;
  const auto suits = [&](const at::Tensor& each) {
    return internals::is_traced_as_plain(each) && each.device() == layer.input.device();
  };
  return suits(input) && suits(weight) && (!bias.defined() || suits(bias)) &&
         are_castable({input, weight, bias}) && layer.has_fitting_sizes();
}

// A number of rows that a compiler has left open counts as large.
bool pays_for_two_terms(const LinearCall& layer) {
  const std::optional<int64_t> elements = layer.input.sym_numel().maybe_as_int();
  const std::optional<int64_t> width = layer.input.sym_size(-1).maybe_as_int();
  const std::optional<int64_t> weights = layer.weight.sym_numel().maybe_as_int();
  return !elements || !width || !weights || two_terms_pay(*elements / *width, *weights);
}

// The middle rungs for a compiler, whose tensors have no memory and may have open sizes. It traces
// the same operator and the same node.
at::Tensor trace_precise_linear(const LinearCall& layer, Rung rung) {
  const auto& [input, weight, bias, order] = layer;
  const int64_t width = input.sym_size(-1).guard_int(__FILE__, __LINE__);
  const std::array inputs{input.reshape({-1, width}), weight, bias};
  const auto factors_in = [&](Dtype dtype) {
    const at::Tensor matrix = cast_afresh(inputs[kWeight], dtype).values.detach();
    return std::array{cast_afresh(inputs[kInput], dtype).values.detach(),
                      layer.order == WeightOrder::out_in ? matrix.t() : matrix};
  };
  const std::array rounded = factors_in(Dtype::BFloat16);
  const auto [rows, right] = rung == Rung::two_terms ? factors_in(Dtype::Float) : rounded;
  const at::Tensor output = precise_linear_op(rows, right, bias);
  if (needs_history(inputs)) {
    const History history(kLinearNode, inputs, rounded,
                          LinearGradients{order, /*weight_is_row_major=*/true, {-1, width}, 0});
    history.read_gradient_as(Dtype::BFloat16);
    history.give_to(output);
  }
  c10::SymDimVector sizes(input.sym_sizes());
  sizes.back() = output.sym_size(1);
  return output.view_symint(sizes);
}

}  // namespace

bool LinearCall::has_fitting_sizes() const {
  const bool out_in = order == WeightOrder::out_in;
  return weight.dim() == 2 && input.dim() >= 1 &&
         input.sym_size(-1) == weight.sym_size(out_in ? 1 : 0) &&
         (!bias.defined() ||
          (bias.dim() == 1 && bias.sym_size(0) == weight.sym_size(out_in ? 0 : 1)));
}

std::optional<LinearCall> as_linear_call(const Call& call) {
  const LayerKind layer = call.plan().policy.layer;
  if (layer == LayerKind::linear) {
    return LinearCall{call.input(), call.tensor("weight"), call.tensor("bias"),
                      WeightOrder::out_in};
  }
  if (layer != LayerKind::addmm || !is_one(call["beta"]) || !is_one(call["alpha"]))
    return std::nullopt;
  return LinearCall{call.left_factor(), call.right_factor(), call.input(), WeightOrder::in_out};
}

bool suits_precise_linear(const Call& call, Rung rung) {
  const std::optional<LinearCall> layer = as_linear_call(call);
  return layer && (suits_linear(*layer, Dtype::BFloat16) || is_traced(*layer)) &&
         (rung == Rung::fp32_result || pays_for_two_terms(*layer));
}

Tensors linear_gradients_by_aten(const Backward& backward, const at::Tensor& input_values,
                                 const at::Tensor& weight_values, WeightOrder order,
                                 at::IntArrayRef input_sizes) {
  const at::Tensor& given = backward.gradients[0];
  // Its factor may count on sums in fp32.
  const bool widens = given.scalar_type() == c10::kHalf &&
                      has_wide_product(given.device(), c10::kHalf) &&
                      (can_sum_in_fp32(given) || backward.gradient_dtype_of(kInput) == c10::kFloat);
  const c10::ScalarType dtype = widens ? c10::kFloat : given.scalar_type();
  const at::Tensor gradient = given.reshape_symint({-1, given.sym_size(-1)}).to(dtype);
  const bool out_in = order == WeightOrder::out_in;
  Tensors results(3);
  if (backward.needs(kInput)) {
    const at::Tensor weight = backward.as_input(kWeight, weight_values).to(dtype);
    results[kInput] = gradient.mm(out_in ? weight : weight.t()).reshape(input_sizes);
  }
  if (backward.needs(kWeight)) {
    const at::Tensor input = backward.as_input(kInput, input_values.reshape(input_sizes))
                                 .reshape({-1, input_sizes.back()})
                                 .to(dtype);
    results[kWeight] = out_in ? gradient.t().mm(input) : input.t().mm(gradient);
  }
  if (backward.needs(kBias)) results[kBias] = gradient.sum(0, false, c10::kFloat);
  return results;
}

bool run_linear(Call& call, const Lowering& lowering, sharded_weights::Copies& uncached) {
  const std::optional<LinearCall> layer = as_linear_call(call);
  if (layer && lowering.rung() != Rung::lowered && is_traced(*layer)) {
    call.finish_with(trace_precise_linear(*layer, lowering.rung()));
    return true;
  }
  if (!layer || !suits_linear(*layer, lowering.dtype())) return false;
  const auto& [input, weight, bias, order] = *layer;
  const Dtype dtype = lowering.dtype();
  const Rung rung = lowering.rung();
  const std::array inputs{input, weight, bias};
  const auto as_right_factor = [&](const at::Tensor& matrix) {
    return layer->order == WeightOrder::out_in ? transposed(matrix) : matrix;
  };
  // The backward pass is in 16 bits on every rung.
  at::Tensor rows;
  at::Tensor right;
  std::optional<ScaledLayer> scaled;
  if (lowering.scales()) {
    scaled.emplace(call, lowering, inputs, uncached);
    rows = as_matrix(scaled->input());
    right = as_right_factor(scaled->weight());
  } else if (rung != Rung::two_terms || needs_history(inputs)) {
    const at::Tensor values = short_rows(input, dtype, weight.const_data_ptr()).values;
    const at::Tensor matrix = short_weight(weight, dtype, uncached).values;
    note_copy_of_operand(input, values);
    note_copy_of_operand(weight, matrix);
    rows = as_matrix(values);
    right = as_right_factor(matrix);
  }
  // Without grad, addmm's addend looks like any activation.
  const bool caches_bias = order == WeightOrder::out_in || (bias.defined() && bias.requires_grad());
  at::Tensor addend = scaled ? at::Tensor() : bias;
  if (addend.defined() && rung == Rung::lowered)
    addend = (caches_bias ? short_weight(bias, dtype, uncached) : cast_afresh(bias, dtype)).values;

  at::DimVector sizes(input.sizes());
  std::optional<History> history;
  if (needs_history(inputs)) {
    const size_t place_of_rows = bias.defined() ? 0 : 1;
    std::array<at::Tensor, 2> saved;
    if (weight.requires_grad())
      saved.at(place_of_rows) = scaled ? rows : input_to_save(input, rows);
    if (input.requires_grad()) saved.at(1 - place_of_rows) = right;
    const LinearGradients formula{order, is_row_major(weight), sizes, place_of_rows};
    history.emplace(scaled ? kScaledNode : kLinearNode, inputs, saved,
                    scaled ? scaled->around(formula, place_of_rows) : formula);
    if (rung != Rung::lowered) history->read_gradient_as(dtype);
  }
  if (rung == Rung::two_terms) {
    rows = as_matrix(cast_afresh(input, c10::kFloat).values);
    right = as_right_factor(cast_afresh(weight, c10::kFloat).values);
  }
  at::Tensor output = rung == Rung::lowered ? linear_op(rows, right, addend)
                                            : precise_linear_op(rows, right, addend);
  sizes.back() = output.size(1);
  output.unsafeGetTensorImpl()->set_sizes_contiguous(sizes);
  if (scaled) output = scaled->result_of(output, bias);
  if (history) history->give_to(output);
  if (history && scaled) scaled->mark_node_of(output);
  call.finish_with(output);
  return true;
}

}  // namespace dropcast
