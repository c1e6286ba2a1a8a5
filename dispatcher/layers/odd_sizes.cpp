#include "dispatcher/layers/odd_sizes.h"

#include <ATen/ops/constant_pad_nd.h>

#include <algorithm>

#include "dispatcher/call/operands.h"
#include "dispatcher/launch/launch.h"
#include "dispatcher/lazy/window.h"
#include "dispatcher/tensors/cast.h"
#include "dispatcher/tensors/history.h"
#include "policies/fusible.h"
#include "policies/odd_sizes.h"

namespace dropcast {
namespace {

struct Positions {
  size_t left;
  size_t right;
  std::optional<size_t> bias;
  bool is_right_transposed = false;
};

std::optional<Positions> positions_in(const Policy& policy) {
  if (policy.layer == LayerKind::linear) return Positions{0, 1, 2, true};
  if (policy.layer == LayerKind::addmm) return Positions{1, 2, 0};
  if (policy.has(kIsMatmul)) return Positions{0, 1, std::nullopt};
  return std::nullopt;
}

bool is_column_major(const at::Tensor& matrices) {
  return matrices.stride(-2) == 1 && matrices.stride(-1) != 1;
}

at::Tensor padded_matrices(const at::Tensor& matrices, int64_t rows, int64_t columns) {
  if (!is_column_major(matrices)) return at::constant_pad_nd(matrices, {0, columns, 0, rows});
  return at::constant_pad_nd(matrices.mT(), {0, rows, 0, columns}).mT();
}

}  // namespace

Padding::Padding(Call& call, Dtype dtype) {
  const std::optional<Positions> at = positions_in(call.plan().policy);
  if (!at || saved_tensors_are_hooked()) return;
  const at::Tensor& left = call.argument(at->left).toTensor();
  const at::Tensor& right = call.argument(at->right).toTensor();
  if (!may_bypass_dispatcher({left, right}) || left.dim() < 2 || right.dim() < 2) return;
  const int64_t depth = left.size(-1);
  const int64_t width = right.size(at->is_right_transposed ? -2 : -1);
  // Only what is innermost in some operand matters.
  const int64_t rows = is_column_major(left) ? padding_of(left.size(-2)) : 0;
  const int64_t terms = padding_of(depth);
  const int64_t columns = padding_of(width);
  if (rows + terms + columns == 0) return;

  const at::Tensor bias =
      at->bias ? call.argument(*at->bias).toOptional<at::Tensor>().value_or(at::Tensor())
               : at::Tensor();
  const int64_t multiplications = std::max(left.numel() * width, right.numel() * left.size(-2));
  std::array<int64_t, 2> copied{rows + columns > 0 ? multiplications / depth : 0, 0};
  if (rows + terms > 0) copied.at(is_python_parameter(left) ? 1 : 0) += left.numel();
  if (terms + columns > 0)
    copied.at(at->bias || is_python_parameter(right) ? 1 : 0) += right.numel();
  const bool shapes_fit =
      right.size(at->is_right_transposed ? -1 : -2) == depth && (!at->bias || right.dim() == 2) &&
      (!bias.defined() ||
       (may_bypass_dispatcher({left, bias}) && bias.sizes() == at::IntArrayRef(width)));
  if (!shapes_fit || !lazy::is_open_for_tensor(left) ||
      !lazy::is_worth_it(multiplications, kFewestPaddedMultiplications) ||
      !padding_pays(multiplications, copied[0], copied[1])) {
    return;
  }

  const auto replace = [&](size_t index, const at::Tensor& padded) {
    // A copy that lasts for one call is not for the caches. A layer casts the others itself, and
    // writes their gradients in fp32.
    const bool casts = !padded.requires_grad() && is_castable(padded.scalar_type());
    call.set_argument(index, casts ? cast(padded, dtype) : padded);
  };
  const lazy::OfferOwnOperators offer;
  if (rows + terms > 0) replace(at->left, padded_matrices(left, rows, terms));
  if (terms + columns > 0) {
    replace(at->right, at->is_right_transposed ? padded_matrices(right, columns, terms)
                                               : padded_matrices(right, terms, columns));
  }
  if (columns > 0 && bias.defined()) replace(*at->bias, at::constant_pad_nd(bias, {0, columns}));
  rows_ = rows;
  columns_ = columns;
}

void Padding::crop_result(Call& call) const {
  if (rows_ + columns_ == 0) return;
  const lazy::OfferOwnOperators offer;
  call.replace_results([&](const at::Tensor& product) {
    return at::constant_pad_nd(product, {0, -columns_, 0, -rows_});
  });
}

}  // namespace dropcast
