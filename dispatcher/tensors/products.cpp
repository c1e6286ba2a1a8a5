#include "dispatcher/tensors/products.h"

#include <ATen/Context.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/mm.h>
#include <ATen/ops/sub.h>
#include <c10/core/GradMode.h>

#include "dispatcher/launch/cublas.h"
#include "dispatcher/launch/launch.h"
#include "dispatcher/tensors/cast.h"
#include "dispatcher/tensors/formats.h"

namespace dropcast {
namespace {

// A compiler may drop a cast to bf16 and back, which would leave no rest. So the bits are rounded.
at::Tensor traced_terms_of(const at::Tensor& matrix, int64_t place_of_rest) {
  constexpr int64_t kStep = int64_t{1} << 16;
  const at::Tensor first =
      matrix.view(c10::kInt).add(kStep / 2).bitwise_and(-kStep).view(c10::kFloat);
  Tensors terms(3, first.to(c10::kBFloat16));
  terms[place_of_rest] = matrix.sub(first).to(c10::kBFloat16);
  return at::cat(at::TensorList(terms), 1);
}

// The matrix in bf16 three times, side by side, with what that leaves out in one of the places.
at::Tensor terms_of(const at::Tensor& matrix, int64_t place_of_rest) {
  if (!is_plain(matrix)) return traced_terms_of(matrix, place_of_rest);
  const at::Tensor terms =
      uninitialised(matrix.device(), {matrix.size(0), 3, matrix.size(1)}, c10::kBFloat16);
  terms.copy_(matrix.unsqueeze(1));
  at::Tensor rest = terms.select(1, place_of_rest);
  at::sub_out(rest, matrix, rest);
  return terms.flatten(1);
}

}  // namespace

std::array<int64_t, 2> matrix_sizes(const at::Tensor& tensor) {
  return {tensor.numel() / tensor.size(-1), tensor.size(-1)};
}

bool can_sum_in_fp32(const at::Tensor& gradient) {
  return !c10::GradMode::is_enabled() && may_bypass_dispatcher(gradient) &&
         has_wide_product(gradient.device(), c10::kHalf);
}

at::Tensor as_matrix(const at::Tensor& tensor) {
  if (tensor.dim() == 2) return tensor;
  return reshaped(tensor.is_contiguous() ? tensor : for_kernel(tensor), matrix_sizes(tensor));
}

bool has_wide_product(c10::Device device, c10::ScalarType dtype) {
  constexpr int kFirstWithWideProducts = 8;  // Ampere
  return info_of(device).generation >= kFirstWithWideProducts &&
         (dtype == c10::kBFloat16 || !at::globalContext().allowFP16AccumulationCuBLAS());
}

at::Tensor product(const at::Tensor& left, const at::Tensor& right, c10::ScalarType wanted) {
  const bool is_wide = wanted == c10::kFloat && has_wide_product(left.device(), left.scalar_type());
  at::Tensor result;
  if (is_plain(left))
    result = planned_product(left, right, {}, is_wide ? wanted : left.scalar_type());
  if (!result.defined()) result = is_wide ? at::mm(left, right, wanted) : at::mm(left, right);
  return wanted == c10::kFloat ? cast(result, wanted) : result;
}

at::Tensor unrounded_product(const at::Tensor& left, const at::Tensor& right) {
  if (has_wide_product(left.device(), left.scalar_type())) return product(left, right, c10::kFloat);
  return at::mm(left.to(c10::kFloat), right.to(c10::kFloat));
}

// (a + b)(c + d) is bc + ad + ac, and bd is too small to count. Laid side by side, the three are
// one product, so the result is written once. The small ones go first, since tensor cores cut each
// term off at the last digit of the sum so far.
at::Tensor product_of_two_terms(const at::Tensor& left, const at::Tensor& right) {
  return unrounded_product(terms_of(left, 0), terms_of(right.t(), 1).t());
}

at::Tensor column_sums(const at::Tensor& matrix) {
  const c10::Device device = matrix.device();
  // Like the other gradients there, it is then just what ATen's own formula gives.
  if (info_of(device).multiprocessors == 0) return cast(matrix.sum(0), c10::kFloat);
  if (!is_kernel_width(matrix.size(1)) || !matrix.is_contiguous() || !is_aligned(matrix)) {
    return matrix.sum(0, false, c10::kFloat);
  }
  const cuda::Shape shape = rows_of(matrix, matrix.size(1));
  at::Tensor sums = uninitialised(device, {shape.width}, c10::kFloat);
  const at::Tensor scratch = column_scratch(device, shape.width);
  run_task(
      cuda::ColumnSum{shape, typed_source(matrix), target<float>(sums), target<float>(scratch)},
      device);
  return sums;
}

}  // namespace dropcast
