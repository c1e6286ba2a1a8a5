#include "dispatcher/autocast/solver_inputs.h"

#include <ATen/ops/where.h>

#include "dispatcher/state/attachment.h"
#include "dispatcher/tensors/cast.h"
#include "dispatcher/torch/raw_tensor.h"

namespace dropcast {

struct Factors {
  at::Tensor left;
  at::Tensor right;
};

bool is_small_matmul(const Call& call) {
  constexpr double kMostMultiplications = 0x1p21;
  if (!call.plan().policy.has(kIsMatmul)) return false;
  const at::Tensor& left = call.left_factor();
  const at::Tensor& right = call.right_factor();
  const auto is_matrix = [](const at::Tensor& each) { return is_plain(each) && each.dim() >= 2; };
  return is_matrix(left) && is_matrix(right) &&
         std::max(static_cast<double>(left.numel()) * right.size(-1),
                  static_cast<double>(right.numel()) * left.size(-2)) < kMostMultiplications;
}

void remember_factors(const at::Tensor& product, const at::Tensor& left, const at::Tensor& right) {
  if (!is_plain(left) || !is_plain(right) || operators_are_observed()) {
    return;
  }
  if (auto* const factors = attach(product, &Attachment::factors)) {
    factors->left = left.tensor_data();
    factors->right = right.tensor_data();
  }
}

at::Tensor widened_with_digits(const at::Tensor& tensor, c10::ScalarType dtype) {
  at::Tensor wide = cast(tensor, dtype);
  const auto* const factors = attached(tensor, &Attachment::factors);
  if (factors == nullptr || operators_are_observed()) return wide;
  const at::Tensor exact = factors->left.to(dtype).matmul(factors->right.to(dtype));
  if (exact.sizes() != tensor.sizes()) return wide;
  // Anything may have been written to since. So only differences that rounding explains are taken.
  const at::Tensor stored = wide.detach();
  const double rounding = tensor.scalar_type() == c10::kHalf ? 0x1p-10 : 0x1p-7;
  const at::Tensor lost = exact.sub(stored);
  return wide.add(at::where(lost.abs().lt(stored.abs().mul(rounding)), lost, 0));
}

}  // namespace dropcast
