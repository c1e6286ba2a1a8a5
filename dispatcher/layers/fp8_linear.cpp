#include "dispatcher/layers/fp8_linear.h"

#include <ATen/ops/linear.h>

#include <algorithm>

#include "dispatcher/launch/launch.h"
#include "dispatcher/lazy/ops/bias_gradient.h"
#include "dispatcher/lazy/ops/reductions.h"
#include "dispatcher/precision/errors.h"
#include "dispatcher/precision/samples.h"
#include "dispatcher/tensors/cast.h"
#include "dispatcher/tensors/formats.h"
#include "dispatcher/tensors/history.h"
#include "dispatcher/torch/raw_tensor.h"
#include "policies/guard.h"

namespace dropcast {
namespace {

using WeakBuffer = c10::weak_intrusive_ptr<c10::StorageImpl>;

// The weight in FP8, or with `transposes` its transpose.
Fp8Matrix fp8_weight(const at::Tensor& weight, bool transposes, const c10::Storage& cached) {
  const at::Tensor stored = by_rows(weight);
  const bool is_straight = is_row_major(weight) != transposes;
  const Fp8Pair pair = cached ? pair_in(cached, stored.size(0), stored.size(1))
                              : quantise(stored, {.straight = is_straight,
                                                  .transposed = !is_straight,
                                                  .kind = Fp8Kind::weight});
  return is_straight ? pair.straight : pair.transposed;
}

// The job's own weight is saved, so FSDP and the cache may free what they like until then.
struct Fp8Formula {
  Tensors operator()(const Backward& backward) const {
    Fp8Matrix input = input_shape;
    input.bytes = for_kernel(backward.saved[kInput]);
    return backward.use_aten ? in_bf16(backward, input) : in_fp8(backward, input);
  }

  Tensors in_bf16(const Backward& backward, const Fp8Matrix& input) const {
    const int64_t rows = backward.gradients[0].numel() / backward.gradients[0].size(-1);
    const auto narrow = [](const at::Tensor& each) { return each.to(c10::kBFloat16); };
    return linear_gradients_by_aten(
        backward,
        backward.needs(kWeight) ? narrow(dequantised(input).narrow(1, 0, rows).t()) : at::Tensor(),
        backward.needs(kInput) ? narrow(backward.saved[kWeight]) : at::Tensor(), order,
        input_sizes);
  }

  Tensors in_fp8(const Backward& backward, const Fp8Matrix& input) const {
    Tensors results(3);
    const Fp8Wish wish{backward.needs(kInput), backward.needs(kWeight), Fp8Kind::gradient};
    const at::Tensor maxima = lazy::record_maxima(backward.gradients[0]);
    lazy::SummedGradient summed =
        lazy::gradient_matrix(backward.gradients[0], backward.needs(kBias));
    const Fp8Pair gradient = quantise(std::exchange(summed.matrix, {}), wish, maxima);
    results[kBias] = std::move(summed.column_sums);
    const bool out_in = order == WeightOrder::out_in;
    if (backward.needs(kInput)) {
      const at::Tensor& saved = backward.saved[kWeight];
      // A hook may hand it back in another layout.
      const c10::Storage buffer(is_row_major(saved) == was_row_major ? cached.lock() : nullptr);
      results[kInput] = reshaped(fp8_product(gradient.straight, fp8_weight(saved, out_in, buffer),
                                             {}, backward.gradient_dtype_of(kInput)),
                                 input_sizes);
    }
    if (backward.needs(kWeight)) {
      const c10::ScalarType dtype = backward.gradient_dtype_of(kWeight);
      const at::Tensor stored = out_in == was_row_major
                                    ? fp8_product(gradient.transposed, input, {}, dtype)
                                    : fp8_product(input, gradient.transposed, {}, dtype);
      results[kWeight] = was_row_major ? stored : transposed(stored);
    }
    return results;
  }

  WeightOrder order;
  bool was_row_major;
  at::DimVector input_sizes;
  Fp8Matrix input_shape;  // of the transpose, with no bytes
  WeakBuffer cached;
};

}  // namespace

Fp8Linear::Fp8Linear(at::Tensor input, at::Tensor weight, LoweredArgument bias, WeightOrder order)
    : input_(std::move(input)), weight_(std::move(weight)), bias_(std::move(bias)), order_(order) {}

Fp8Wish Fp8Linear::wish_for_input() const {
  return {.straight = true, .transposed = needs_history(weight_)};
}

void Fp8Linear::multiply(Fp8Pair input, c10::Storage cached) {
  output_ = fp8_product(input.straight, fp8_weight(weight_, order_ == WeightOrder::in_out, cached),
                        bias_.values, c10::kBFloat16);
  transposed_input_ = std::move(input.transposed);
  cached_ = std::move(cached);
}

double Fp8Linear::sampled_error() const {
  constexpr int64_t kSampled = 128;
  const auto sample_of = [](const at::Tensor& tensor, int64_t dim) {
    return precision::spaced(tensor, dim, kSampled);
  };
  const auto floats_of = [&](const at::Tensor& tensor) {
    return tensor.defined() ? precision::floats_of(sample_of(tensor, 0)) : tensor;
  };
  const at::Tensor rows = floats_of(as_matrix(as_stored(input_)));
  const at::Tensor weight =
      floats_of(order_ == WeightOrder::out_in ? weight_ : transposed(weight_));
  const at::Tensor bias = floats_of(bias_.values);
  const at::Tensor got = floats_of(sample_of(output_, 1));
  const UnseenOperators unseen;
  const precision::Errors errors(got, at::linear(rows, weight, bias));
  const int64_t along_columns = got.size(0) < kShortestLine ? 1 : 0;
  return std::ranges::max(
      precision::wait_for_numbers({errors.of_each_line(1), errors.of_each_line(along_columns)}));
}

at::Tensor Fp8Linear::finish() {
  const at::DimVector input_sizes(input_.sizes());
  at::DimVector output_sizes = input_sizes;
  output_sizes.back() = output_.size(1);
  output_.unsafeGetTensorImpl()->set_sizes_contiguous(output_sizes);

  const std::array inputs{input_, weight_, bias_.source};
  if (!needs_history(inputs)) return output_;
  const at::Tensor bytes = std::exchange(transposed_input_.bytes, {});
  record_backward("DropcastFp8LinearBackward", inputs, output_,
                  {weight_.requires_grad() ? bytes : at::Tensor(),
                   input_.requires_grad() ? weight_ : at::Tensor()},
                  Fp8Formula{order_, is_row_major(weight_), input_sizes, transposed_input_,
                             cached_.getWeakStorageImpl()});
  return output_;
}

}  // namespace dropcast
