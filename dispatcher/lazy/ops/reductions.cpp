#include "dispatcher/lazy/ops/reductions.h"

#include <algorithm>

#include "dispatcher/lazy/ops/steps.h"
#include "dispatcher/torch/raw_tensor.h"
#include "kernels/cuda/tasks.h"

namespace dropcast::lazy {
namespace {

// Nothing if ATen would raise.
std::optional<Dims> dims_named(const c10::IValue& given, int64_t rank) {
  if (given.isNone() || given.toListRef().empty()) return ~Dims();
  Dims dims;
  for (const c10::IValue& each : given.toListRef()) {
    const std::optional<int64_t> dim = dimension_of(each.toInt(), rank);
    if (!dim || std::cmp_greater_equal(*dim, dims.size()) || dims[*dim]) return std::nullopt;
    dims.set(*dim);
  }
  return dims;
}

// The number of terms in each result, or 0 if ATen is to do the work. ATen adds in another order,
// so the choice rests on the shape, and not on what is pending.
int64_t length_if_taken(const at::Tensor& input, Dims dims) {
  if (!is_worth_it(input.numel(), kSmallestFused) || !is_in_reach(input, input.device()) ||
      !input.is_floating_point() || input.numel() > std::numeric_limits<int32_t>::max() ||
      std::cmp_greater_equal(input.dim(), dims.size())) {
    return 0;
  }
  const Summation summation(input, dims);
  const codegen::Bands& bands = summation.bands();
  const bool pays = !bands || (is_worth_it(input.numel(), kSmallestBandedSum) &&
                               is_worth_it(input.numel() / bands.matrices, kSmallestBandedMatrix));
  return pays && summation.is_possible() && summation.length() > 1 ? summation.length() : 0;
}

at::Tensor without(Dims dims, at::Tensor result) {
  at::DimVector sizes;
  for (int64_t dim = 0; dim < result.dim(); ++dim) {
    if (!dims[dim]) sizes.push_back(result.size(dim));
  }
  result.unsafeGetTensorImpl()->set_sizes_contiguous(sizes);
  return result;
}

at::Tensor record_sum(const at::Tensor& input, Dims dims, bool keeps_dims, c10::ScalarType dtype,
                      bool is_mean) {
  const int64_t length = length_if_taken(input, dims);
  if (length == 0 || (dtype != input.scalar_type() && dtype != c10::kFloat)) return {};
  Steps steps;
  if (!steps.take(input)) return {};
  at::Tensor sum = steps.sums(input, dims, is_mean ? 1 / static_cast<double>(length) : 1, dtype)[0];
  return steps.finish(keeps_dims ? std::move(sum) : without(dims, std::move(sum)));
}

struct Moment {
  const at::Tensor& input;
  const c10::IValue& dims;
  bool keeps_dims;
  std::optional<double> correction;  // if it is a variance
  bool takes_root;
};

at::Tensor record_moment(const Moment& moment) {
  using codegen::Op;
  const at::Tensor& input = moment.input;
  if (!input.defined() || input.scalar_type() != c10::kFloat || input.dim() >= codegen::kMaxDims) {
    return {};
  }
  const std::optional<Dims> dims = dims_named(moment.dims, input.dim());
  const auto length = static_cast<double>(dims ? length_if_taken(input, *dims) : 0);
  if (!dims || length == 0 || !(length > moment.correction.value_or(0))) return {};
  Steps steps;
  if (!steps.take(input)) return {};

  // Each step drops the one before, which is then never stored.
  at::Tensor step = input;
  if (moment.correction) {
    step = steps.sums(input, *dims, 1 / length)[0];
    step = steps.formula(Op::sub, {{&input}, {&step}, {nullptr, 1}}, input);
  }
  step = steps.formula(Op::square, {{&step}}, input);
  step = steps.sums(step, *dims, moment.correction ? 1 / (length - *moment.correction) : 1)[0];
  if (moment.takes_root) step = steps.formula(Op::sqrt, {{&step}}, step);
  return steps.finish(moment.keeps_dims ? std::move(step) : without(*dims, std::move(step)));
}

std::optional<double> real_number(const c10::IValue& given) {
  return given.isDouble() || given.isInt() ? std::optional(given.toScalar().toDouble())
                                           : std::nullopt;
}

bool takes_bands_of_all(const at::Tensor& tensor) {
  return is_worth_it(tensor.numel(), kSmallestBandedSum) && !codegen::row_fits(tensor.numel()) &&
         tensor.dim() < codegen::kMaxDims && length_if_taken(tensor, ~Dims()) > 0;
}

// Nothing if it is not pending. With a sum among its steps, one launch over bands cannot compute
// it.
std::optional<bool> is_pending_with_sums(const at::Tensor& tensor) {
  const Engine::Access engine;
  const Value* const pending =
      engine->graph.contents_of(storage_of(tensor).unsafeGetStorageImpl()).pending;
  if (pending == nullptr) return std::nullopt;
  c10::SmallVector<const Value*, 16> met{pending};
  for (size_t next = 0; next < met.size(); ++next) {
    if (met[next]->is<RowSum>()) return true;
    for (const Operand& operand : met[next]->operands) {
      if (operand.value != nullptr && std::ranges::find(met, operand.value) == met.end()) {
        met.push_back(operand.value);
      }
    }
  }
  return false;
}

// Enlarged, and reduced.
Tensors finite_squares_of(Steps& steps, const at::Tensor& tensor) {
  Tensors squares;
  for (const float factor : {cuda::kEnlarging, cuda::kReducing}) {
    squares.push_back(
        steps.formula(codegen::Op::finite_square, {{&tensor}, {nullptr, factor}}, tensor));
  }
  return squares;
}

}  // namespace

at::Tensor record_sum(Arguments arguments, bool is_mean) {
  const at::Tensor& input = arguments[0].toTensor();
  const bool names_dims = arguments.size() > 2;
  const std::optional<Dims> dims = names_dims ? dims_named(arguments[1], input.dim()) : ~Dims();
  if (!dims || !input.defined()) return {};
  const auto dtype = arguments.back().toOptional<c10::ScalarType>().value_or(input.scalar_type());
  return record_sum(input, *dims, names_dims && arguments[2].toBool(), dtype, is_mean);
}

at::Tensor record_norm(Arguments arguments) {
  const auto dtype = arguments[4].toOptional<c10::ScalarType>().value_or(c10::kFloat);
  if (real_number(arguments[1]) != 2 || dtype != c10::kFloat) return {};
  return record_moment(
      {arguments[0].toTensor(), arguments[2], arguments[3].toBool(), std::nullopt, true});
}

at::Tensor record_variance(Arguments arguments, bool takes_root) {
  const std::optional<double> correction = arguments[2].isNone() ? 1 : real_number(arguments[2]);
  if (!correction) return {};
  return record_moment(
      {arguments[0].toTensor(), arguments[1], arguments[3].toBool(), correction, takes_root});
}

at::Tensor record_column_sums(const at::Tensor& matrix) {
  if (!may_defer(matrix) || !is_worth_it(matrix.numel(), kSmallestFusedBiasGradient)) return {};
  return record_sum(matrix, Dims().set(0), /*keeps_dims=*/false, c10::kFloat, /*is_mean=*/false);
}

at::Tensor record_square_sums(const at::Tensor& tensor) {
  if (!may_defer(tensor) || !takes_bands_of_all(tensor)) return {};
  Steps steps;
  if (!steps.take(tensor)) return {};
  Tensors squares = finite_squares_of(steps, tensor);
  at::Tensor sums = steps.add(Summation(squares[0], ~Dims()).sketch_bands(squares));
  squares.clear();
  return steps.finish(std::move(sums));
}

at::Tensor record_row_norms(const at::Tensor& tensor) {
  if (!may_defer(tensor) || !tensor.is_contiguous() || !takes_bands_of_all(tensor) ||
      tensor.size(-1) == 1 || !codegen::row_fits(tensor.size(-1)) ||
      is_pending_with_sums(tensor) != true) {
    return {};
  }
  Steps steps;
  if (!steps.take(tensor)) return {};
  Tensors sums = steps.sums(finite_squares_of(steps, tensor), Dims().set(tensor.dim() - 1));
  at::Tensor norms = steps.formula(
      codegen::Op::norm_from_sums,
      {{&sums.front()}, {&sums.back()}, {nullptr, cuda::kEnlarging}, {nullptr, cuda::kReducing}},
      sums[0]);
  sums.clear();
  steps.compute(norms);
  return steps.finish(std::move(norms));
}

at::Tensor record_maxima(const at::Tensor& tensor) {
  if (!may_defer(tensor) || !tensor.is_contiguous() || !takes_bands_of_all(tensor) ||
      is_pending_with_sums(tensor) != false) {
    return {};
  }
  Steps steps;
  if (!steps.take(tensor)) return {};
  return steps.finish(
      steps.add(Summation(tensor, ~Dims()).sketch_bands(tensor, codegen::Op::band_max)));
}

}  // namespace dropcast::lazy
