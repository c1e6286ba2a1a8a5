// Layer norm and RMS norm in fp32 arithmetic, on 16-bit or fp32 input with fp32 parameters. A large
// one is steps in the window, where a residual sum and a cast can join it.
#include <ATen/ops/layer_norm.h>
#include <ATen/ops/zeros.h>
#include <c10/util/accumulate.h>

#include <limits>

#include "dispatcher/launch/launch.h"
#include "dispatcher/layers/own_layers.h"
#include "dispatcher/lazy/copies.h"
#include "dispatcher/lazy/ops/steps.h"
#include "dispatcher/tensors/formats.h"
#include "dispatcher/tensors/history.h"
#include "dispatcher/tensors/operator.h"
#include "dispatcher/weights/activation_cache.h"

namespace dropcast {
namespace {

// The kernel writes the input's gradient in the dtype of the rows, and fp16 could not hold it.
at::Tensor bf16_if_stored_so(const at::Tensor& tensor) {
  at::Tensor stored = as_stored(tensor);
  return stored.scalar_type() == c10::kBFloat16 ? stored : tensor;
}

struct RowNorm {
  const at::Tensor& input;
  const at::Tensor& weight;  // may be undefined, as may `bias`
  const at::Tensor& bias;
  at::IntArrayRef normalized_shape;
  double epsilon;
  bool centered;  // false for RMS norm
};

// The fp32 output, its 16-bit copy, the rows as they were read, their means and their inverse
// deviations. Those that were not made are undefined.
using Normalised = std::tuple<at::Tensor, at::Tensor, at::Tensor, at::Tensor, at::Tensor>;

std::optional<Normalised> normalise_in_window(const RowNorm& norm) {
  using codegen::Op;
  const auto& [input, weight, bias, normalized_shape, epsilon, centered] = norm;
  if (!lazy::is_worth_it(input.numel(), kSmallestFusedRowNorm) ||
      !lazy::is_open_for_tensor(input) || normalized_shape.size() != 1 ||
      input.dim() >= codegen::kMaxDims || input.numel() > std::numeric_limits<int32_t>::max()) {
    return std::nullopt;
  }
  lazy::Steps steps;
  if (!steps.take({input, weight, bias})) return std::nullopt;
  const lazy::Layout layout = lazy::layout_in(c10::MemoryFormat::Contiguous, input.sizes());
  at::Tensor rows = input;
  if (rows.stride(-1) != 1 || (rows.dim() > 3 && !rows.is_contiguous())) {
    rows = steps.formula(Op::copy, {{&input}}, layout, input.scalar_type());
  }
  const lazy::Dims last = lazy::Dims().set(rows.dim() - 1);
  const double share = 1 / static_cast<double>(rows.size(-1));
  at::Tensor step = rows;
  at::Tensor means;
  if (centered) {
    means = steps.sums(rows, last, share)[0];
    step = steps.formula(Op::sub, {{&rows}, {&means}, {nullptr, 1}}, layout, c10::kFloat);
  }
  at::Tensor scale = steps.sums(steps.formula(Op::square, {{&step}}, step), last, share)[0];
  scale = steps.formula(Op::add, {{&scale}, {nullptr, epsilon}, {nullptr, 1}}, scale);
  scale = steps.formula(Op::rsqrt, {{&scale}}, scale);
  step = steps.formula(Op::mul, {{&step}, {&scale}}, layout, c10::kFloat);
  step = steps.formula(Op::addcmul,
                       {lazy::term_or(bias, 0), {&step}, lazy::term_or(weight, 1), {nullptr, 1}},
                       layout, c10::kFloat);
  return Normalised{steps.finish(std::move(step), {rows, means, scale}), {}, rows, means, scale};
}

// `copy_dtype` must be the input's too, unless that is fp32.
Normalised row_norm_forward(const at::Tensor& input, const at::Tensor& weight,
                            const at::Tensor& bias, at::IntArrayRef normalized_shape,
                            double epsilon, bool centered, bool saves,
                            std::optional<c10::ScalarType> copy_dtype) {
  if (auto pending =
          normalise_in_window({input, weight, bias, normalized_shape, epsilon, centered})) {
    return *std::move(pending);
  }
  const c10::Device device = input.device();
  const at::Tensor rows = for_kernel(input);
  const at::Tensor scales = for_kernel(weight);
  const at::Tensor shifts = for_kernel(bias);
  const cuda::Shape shape = rows_of(rows, c10::multiply_integers(normalized_shape));
  const auto for_each_row = [&](bool is_wanted) {
    return is_wanted ? uninitialised(device, {shape.rows}, c10::kFloat) : at::Tensor();
  };
  const at::Tensor means = for_each_row(saves && centered);
  const at::Tensor inverse_deviations = for_each_row(saves);
  const at::Tensor output = uninitialised(device, input.sizes(), c10::kFloat);
  const at::Tensor copy =
      copy_dtype ? uninitialised(device, input.sizes(), *copy_dtype) : at::Tensor();
  const cuda::Input values = typed_source(rows);
  const cuda::Output none{nullptr, values.element == Element::f32 ? Element::bf16 : values.element};
  run_task(cuda::RowNorm{shape, values, source<float>(scales), source<float>(shifts),
                         target<float>(output), copy.defined() ? typed_target(copy) : none,
                         target<float>(means), target<float>(inverse_deviations),
                         static_cast<float>(epsilon), centered},
           device);
  return {output, copy, rows, means, inverse_deviations};
}
Operator<row_norm_forward> row_norm_op(
    "row_norm(Tensor input, Tensor weight, Tensor bias, int[] normalized_shape, float epsilon, "
    "bool centered, bool saves, ScalarType? copy_dtype) -> (Tensor, Tensor, Tensor, Tensor, "
    "Tensor)");

struct OrderedRows {
  at::Tensor values;
  cuda::RowOrder order;
};

// Attention layers swap the batch and the sequence, and a copy would cost as much as the kernel.
OrderedRows ordered_rows(const at::Tensor& tensor, int64_t width) {
  const bool has_runs = tensor.dim() == 3 && !tensor.is_contiguous() && tensor.size(2) == width &&
                        tensor.strides() == at::IntArrayRef{width, tensor.size(0) * width, 1} &&
                        tensor.numel() <= std::numeric_limits<int>::max() && is_aligned(tensor);
  if (!has_runs) return {for_kernel(tensor), {0, 0, width}};
  return {tensor, {static_cast<int>(tensor.size(1)), tensor.stride(0), tensor.stride(1)}};
}

// An RMS norm has no means.
ThreeTensors row_norm_backward(const at::Tensor& given, const at::Tensor& rows,
                               const at::Tensor& saved_weight, const at::Tensor& saved_means,
                               const at::Tensor& saved_inverse_deviations,
                               at::IntArrayRef normalized_shape, bool needs_weight,
                               bool needs_bias) {
  const int64_t width = c10::multiply_integers(normalized_shape);
  const auto [input, input_order] = ordered_rows(rows, width);
  const at::Tensor weight = for_kernel(saved_weight);
  const at::Tensor means = for_kernel(saved_means);
  const at::Tensor inverse_deviations = for_kernel(saved_inverse_deviations);
  const lazy::Multiple scaled =
      input.scalar_type() == c10::kFloat ? lazy::as_multiple(given) : lazy::Multiple{given, {}};
  const auto [gradient, gradient_order] = ordered_rows(
      input.scalar_type() == c10::kHalf ? given : bf16_if_stored_so(scaled.values), width);
  const c10::Device device = input.device();
  const cuda::Shape shape = rows_of(input, width);
  const auto for_parameter = [&](bool is_needed) {
    return is_needed ? uninitialised(device, normalized_shape, c10::kFloat) : at::Tensor();
  };
  const at::Tensor of_input = uninitialised(device, input.sizes(), input.scalar_type());
  const at::Tensor of_weight = for_parameter(needs_weight);
  const at::Tensor of_bias = for_parameter(needs_bias);
  const at::Tensor scratch =
      uninitialised(device, {info_of(device).multiprocessors, 2, shape.width}, c10::kFloat);
  run_task(cuda::RowNormBackward{shape, typed_source(input), input_order, typed_source(gradient),
                                 gradient_order, source<float>(weight), source<float>(means),
                                 source<float>(inverse_deviations), target(of_input),
                                 target<float>(of_weight), target<float>(of_bias),
                                 target<float>(scratch), /*centered=*/means.defined(),
                                 scaled.for_kernel()},
           device);
  return {of_input, of_weight, of_bias};
}
Operator<row_norm_backward> row_norm_backward_op(
    "row_norm_backward(Tensor gradient, Tensor rows, Tensor weight, Tensor means, Tensor "
    "inverse_deviations, int[] normalized_shape, bool needs_weight, bool needs_bias) -> (Tensor, "
    "Tensor, Tensor)");

struct RowNormGradients {
  enum Saved : uint8_t { kMeans = kMoments, kInverseDeviations };

  at::DimVector normalized_shape;
  double epsilon;
  bool centered;

  Tensors by_aten(const Backward& backward) const {
    const at::Tensor& input = backward.saved[kInput];
    // No gradient depends on the bias's values.
    const at::Tensor bias = backward.needs(kBias)
                                ? at::zeros(normalized_shape, input.options().dtype(c10::kFloat))
                                : at::Tensor();
    return backward.differentiate({input, backward.saved[kWeight], bias}, [&](const Tensors& in) {
      if (centered) {
        return Tensors{
            at::layer_norm(in[kInput], normalized_shape, in[kWeight], in[kBias], epsilon)};
      }
      const at::Tensor rows = in[kInput].flatten(-static_cast<int64_t>(normalized_shape.size()));
      const at::Tensor scaled =
          rows.mul(rows.square().mean(-1, true).add(epsilon).rsqrt()).reshape(input.sizes());
      return Tensors{in[kWeight].defined() ? scaled.mul(in[kWeight]) : scaled};
    });
  }

  Tensors operator()(const Backward& backward) const {
    if (backward.use_aten) return by_aten(backward);
    const Tensors& saved = backward.saved;
    Tensors results =
        listed(row_norm_backward_op(backward.gradients[0], saved[kInput], saved[kWeight],
                                    saved[kMeans], saved[kInverseDeviations], normalized_shape,
                                    backward.needs(kWeight), backward.needs(kBias)));
    results[kInput] = handed_over(results[kInput], backward.dtype_of(kInput));
    return results;
  }
};

bool suits_row_norm(const RowNorm& norm) {
  const at::Tensor& input = norm.input;
  if (!may_use_kernels({input, norm.weight, norm.bias}) || !element_of(input.scalar_type()))
    return false;
  // With neither a weight nor a layer before it, it may be no part of a model.
  const bool is_in_model = norm.weight.defined() || is_activation(internals::lineage_of(input)) ||
                           is_16bit(input.scalar_type());
  const at::IntArrayRef shape = norm.normalized_shape;
  const auto fits = [&](const at::Tensor& parameter) {
    return !parameter.defined() ||
           (parameter.scalar_type() == c10::kFloat && parameter.sizes() == shape);
  };
  const at::IntArrayRef sizes = input.sizes();
  const int64_t width = c10::multiply_integers(shape);
  return is_in_model && shape.size() <= sizes.size() &&
         sizes.slice(sizes.size() - shape.size()) == shape && fits(norm.weight) &&
         fits(norm.bias) && is_kernel_width(width) && width <= cuda::kWidestRowNorm;
}

}  // namespace

bool run_row_norm(Call& call) {
  const bool centered = call.plan().policy.layer == LayerKind::layer_norm;
  const at::Tensor& input = call.input();
  const at::Tensor& weight = call.tensor("weight");
  const at::Tensor bias = centered ? call.tensor("bias") : at::Tensor();
  const at::DimVector shape = call["normalized_shape"].toDimVector();
  const double epsilon =
      call["eps"].toOptional<double>().value_or(std::numeric_limits<float>::epsilon());
  if (!suits_row_norm({input, weight, bias, shape, epsilon, centered})) return false;

  // A layer usually reads the result next, and then finds it cast already.
  const at::Tensor stored = bf16_if_stored_so(input);
  const Dtype dtype = call.context().target;
  // A layer that scales its operand has no use for a plain copy.
  const bool is_wanted = dtype != Dtype::Half || call.context().shows_16_bits;
  const bool may_copy = is_wanted &&
                        (stored.scalar_type() == Dtype::Float || stored.scalar_type() == dtype) &&
                        activation_cache::is_on(input.device());
  const std::array inputs{input, weight, bias};
  const bool saves = needs_history(inputs);
  const auto [output, copy, rows, means, inverse_deviations] =
      row_norm_op(stored, weight, bias, shape, epsilon, centered, saves,
                  may_copy ? std::optional(dtype) : std::nullopt);
  if (saves) {
    record_backward(centered ? "DropcastLayerNormBackward" : "DropcastRmsNormBackward", inputs,
                    output, {rows, weight, means, inverse_deviations},
                    RowNormGradients{shape, epsilon, centered});
  }
  if (copy.defined()) activation_cache::offer(output, copy);
  call.finish_with(output);
  return true;
}

}  // namespace dropcast
