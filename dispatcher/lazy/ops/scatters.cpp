#include "dispatcher/lazy/ops/scatters.h"

#include <ATen/ops/empty.h>
#include <c10/core/InferenceMode.h>
#include <c10/util/accumulate.h>

#include <algorithm>

#include "dispatcher/launch/launch.h"
#include "dispatcher/lazy/copies.h"
#include "dispatcher/lazy/ops/gathers.h"
#include "dispatcher/lazy/ops/recorders.h"
#include "dispatcher/lazy/ops/steps.h"
#include "dispatcher/torch/raw_tensor.h"

namespace dropcast::lazy {
namespace {

struct Scatter {
  const at::Tensor& target;
  at::Tensor indices;  // one for each row of the terms
  const at::Tensor& terms;
  bool is_in_place;
  double factor = 1;
  bool clears_target = false;
};

bool suits_window(const Scatter& scatter) {
  const auto& [target, indices, terms, is_in_place, factor, clears] = scatter;
  if (!terms.defined() || !is_worth_it(terms.numel(), kSmallestSortedSum) ||
      !is_in_reach(target, terms.device()) || !are_indices_in_reach(indices, terms.device()) ||
      !is_in_reach(terms, terms.device()) || target.scalar_type() != c10::kFloat ||
      terms.scalar_type() != c10::kFloat || target.dim() == 0 || indices.dim() == 0 ||
      terms.dim() >= codegen::kMaxDims || terms.numel() > std::numeric_limits<int32_t>::max()) {
    return false;
  }
  at::DimVector sizes(indices.sizes());
  sizes.append(target.sizes().begin() + 1, target.sizes().end());
  const int64_t rows = target.size(0);
  return terms.sizes() == at::IntArrayRef(sizes) && target.is_contiguous() &&
         is_worth_it(target.numel() / rows, kNarrowestSortedRow) &&
         !is_same_storage(storage_of(target), storage_of(terms)) &&
         (!is_in_place || !target.is_inference() || c10::InferenceMode::is_enabled()) &&
         may_be_within(indices, 0, rows) && Steps().take(terms);
}

// The sorted keys, and the row that each came from.
std::tuple<at::Tensor, at::Tensor> sorted_keys(const Scatter& scatter) {
  const int64_t rows = scatter.target.size(0);
  // 32 bits sort twice as fast. What is out of range must stay so, for the kernel to see.
  return scatter.indices.clamp(-1, rows).to(c10::kInt).flatten().sort(
      /*stable=*/std::optional(true), 0);
}

Sketch sketch_segments(const at::Tensor& terms, const codegen::Bands& bands,
                       const codegen::Segments& segments) {
  Sketch made(SegmentSums{bands, segments}, terms.device(), c10::kFloat,
              layout_in(c10::MemoryFormat::Contiguous, terms.sizes()));
  made.take(Term{&terms});
  made.layout = layout_in(c10::MemoryFormat::Contiguous, {bands.count, bands.width});
  return made;
}

at::Tensor run(const Scatter& scatter) {
  if (!suits_window(scatter)) return {};
  const BareOperators bare;
  at::Tensor result =
      scatter.is_in_place ? scatter.target : scatter.target.clone(c10::MemoryFormat::Contiguous);
  if (!is_aligned(result)) return {};
  if (scatter.clears_target) result.zero_();
  const auto [keys, order] = sorted_keys(scatter);
  // Asking for the target's address runs whatever still reads it.
  codegen::Segments segments{reinterpret_cast<uintptr_t>(keys.const_data_ptr()),
                             reinterpret_cast<uintptr_t>(order.const_data_ptr()),
                             reinterpret_cast<uintptr_t>(result.mutable_data_ptr()), 1,
                             static_cast<uint32_t>(result.size(0))};
  Steps steps;
  if (!steps.take_briefly(scatter.terms)) return {};
  at::Tensor terms = scatter.terms;
  if (scatter.factor != 1) {
    terms = steps.formula(codegen::Op::mul, {{&terms}, {nullptr, scatter.factor}}, terms);
  }
  codegen::Bands bands = codegen::bands_of_segments(keys.numel(), result.numel() / result.size(0));
  while (true) {
    terms = steps.add(sketch_segments(terms, bands, segments));
    steps.compute(terms);
    if (bands.count == 1) break;
    segments.order = 0;
    segments.key_stride *= bands.height;
    bands = codegen::bands_of_segments(bands.count, bands.width);
  }
  steps.finish({});
  return result;
}

// The dimensions from `first` to `end` of a contiguous tensor, taken as one.
struct Indexed {
  int64_t first;
  int64_t end;
  at::Tensor indices;
};

// For indices that are known to be in range, though they may count from the end.
std::optional<Indexed> adjacent_indices(const at::Tensor& target, const c10::IValue& list) {
  const c10::ArrayRef<c10::IValue> items = list.toListRef();
  if (!is_in_reach(target, target.device()) || target.scalar_type() != c10::kFloat ||
      !target.is_contiguous() || std::ssize(items) > target.dim()) {
    return std::nullopt;
  }
  const BareOperators bare;
  std::optional<Indexed> found;
  for (int64_t dim = 0; dim < std::ssize(items); ++dim) {
    if (!items[dim].isTensor() || !items[dim].toTensor().defined()) continue;
    const at::Tensor& given = items[dim].toTensor();
    if (!are_indices_in_reach(given, target.device()) || (found && found->end != dim)) {
      return std::nullopt;
    }
    const at::Tensor own = given.remainder(target.size(dim));
    found = found ? Indexed{found->first, dim + 1, own.add(found->indices, target.size(dim))}
                  : Indexed{dim, dim + 1, own};
  }
  return found;
}

// With the dimensions from `middle` to `end` in front.
at::Tensor rotated(const at::Tensor& tensor, int64_t middle, int64_t end) {
  at::DimVector sizes(tensor.sizes());
  at::DimVector strides(tensor.strides());
  for (at::DimVector* const each : {&sizes, &strides}) {
    std::rotate(each->begin(), each->begin() + middle, each->begin() + end);
  }
  return strided(tensor, sizes, strides);
}

bool is_first_dimension(const c10::IValue& dim, const at::Tensor& tensor) {
  return dimension_of(dim.toInt(), tensor.dim()) == 0;
}

}  // namespace

at::Tensor run_index_add(Arguments arguments, bool is_in_place) {
  const at::Tensor& target = arguments[0].toTensor();
  const at::Tensor& indices = arguments[2].toTensor();
  const at::Tensor& terms = arguments[3].toTensor();
  if (!is_worth_it(terms.numel(), kSmallestSortedAdd) ||
      !is_first_dimension(arguments[1], target) || indices.dim() != 1 ||
      !(arguments[4].isDouble() || arguments[4].isInt())) {
    return {};
  }
  return run({target, indices, terms, is_in_place, arguments[4].toScalar().toDouble()});
}

at::Tensor run_scatter_add(Arguments arguments, bool is_in_place) {
  const at::Tensor& target = arguments[0].toTensor();
  const at::Tensor& indices = arguments[2].toTensor();
  const at::Tensor& terms = arguments[3].toTensor();
  if (!is_worth_it(terms.numel(), kSmallestSortedAdd) ||
      !is_first_dimension(arguments[1], target) ||
      !are_indices_in_reach(indices, target.device()) || indices.dim() != target.dim() ||
      !terms.defined() || indices.sizes() != terms.sizes()) {
    return {};
  }
  for (int64_t dim = 1; dim < indices.dim(); ++dim) {
    if (indices.size(dim) > 1 && indices.stride(dim) != 0) return {};
  }
  return run({target, strided(indices, indices.size(0), indices.stride(0)), terms, is_in_place});
}

// Only the gradient of indexing says that its indices need no check.
at::Tensor run_index_put(Arguments arguments, bool is_in_place) {
  const at::Tensor& target = arguments[0].toTensor();
  const at::Tensor& terms = arguments[2].toTensor();
  if (!is_in_place || !arguments[3].toBool() || !arguments[4].toBool() ||
      !is_in_reach(terms, target.device()) || !is_worth_it(terms.numel(), kSmallestSortedSum)) {
    return {};
  }
  const std::optional<Indexed> indexed = adjacent_indices(target, arguments[1]);
  if (!indexed) return {};
  const auto& [first, end, indices] = *indexed;
  const at::IntArrayRef sizes = target.sizes();
  const int64_t rows = c10::multiply_integers(sizes.slice(first, end - first));
  at::DimVector rows_first{rows};
  rows_first.append(sizes.begin(), sizes.begin() + first);
  rows_first.append(sizes.begin() + end, sizes.end());
  if (first == 0) {
    return run({reshaped(target, rows_first), indices, terms, true}).defined() ? target
                                                                               : at::Tensor();
  }
  if (terms.dim() != indices.dim() + std::ssize(rows_first) - 1 ||
      !is_worth_it(terms.numel(), target.numel() / kSparsestTurnedSum)) {
    return {};
  }

  // Rows must be runs of memory, so they are summed with the indexed dimensions in front.
  const at::Tensor moved = record_copy(rotated(terms, first, first + indices.dim()),
                                       terms.scalar_type(), c10::MemoryFormat::Contiguous);
  const BareOperators bare;
  const at::Tensor sums = run({.target = at::empty(rows_first, target.options()),
                               .indices = indices,
                               .terms = moved,
                               .is_in_place = true,
                               .clears_target = true});
  if (!sums.defined()) return {};
  at::Tensor back = rotated(sums, 1, first + 1);
  if (at::Tensor tiled = record_copy(back, c10::kFloat, c10::MemoryFormat::Contiguous);
      tiled.defined())
    back = std::move(tiled);
  return target.add_(back.reshape(sizes));
}

at::Tensor run_embedding_gradient(Arguments arguments) {
  const at::Tensor& terms = arguments[0].toTensor();
  const int64_t rows = arguments[2].toInt();
  const int64_t padding = arguments[3].toInt();
  if (!terms.defined() || !is_in_reach(terms, terms.device()) || terms.dim() == 0 ||
      !is_worth_it(terms.numel(), kSmallestSortedSum) || arguments[4].toBool()) {
    return {};
  }
  const BareOperators bare;
  const at::Tensor table = at::empty({rows, terms.size(-1)}, terms.options());
  at::Tensor sums = run({.target = table,
                         .indices = arguments[1].toTensor(),
                         .terms = terms,
                         .is_in_place = true,
                         .clears_target = true});
  if (sums.defined() && padding >= 0 && padding < rows) sums.select(0, padding).zero_();
  return sums;
}

}  // namespace dropcast::lazy
