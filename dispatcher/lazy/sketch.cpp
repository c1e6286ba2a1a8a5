#include "dispatcher/lazy/sketch.h"

#include <ATen/ExpandUtils.h>
#include <c10/util/accumulate.h>
#include <c10/util/strides.h>

#include <algorithm>
#include <numeric>

#include "dispatcher/lazy/backing.h"
#include "dispatcher/torch/raw_tensor.h"

namespace dropcast::lazy {
namespace {

constexpr int64_t kMostElements = std::numeric_limits<int32_t>::max();

bool is_memory_in_reach(const at::Tensor& tensor, c10::Device device) {
  if (!only_ordinary(tensor.key_set()) || !storage_of(tensor) || tensor.device() != device ||
      tensor.numel() == 0) {
    return false;
  }
  int64_t end = tensor.storage_offset() + 1;
  for (int64_t dim = 0; dim < tensor.dim(); ++dim) {
    end += (tensor.sizes()[dim] - 1) * tensor.strides()[dim];
  }
  return end <= kMostElements && end * tensor.itemsize() <= storage_of(tensor).nbytes();
}

// Along a dimension of a result that has `rank` of them.
int64_t broadcast_stride(const at::Tensor& tensor, int64_t dim, at::IntArrayRef sizes) {
  const int64_t own = dim - (std::ssize(sizes) - tensor.dim());
  return own < 0 || (tensor.sizes()[own] == 1 && sizes[dim] != 1) ? 0 : tensor.strides()[own];
}

template <typename Predicate>
bool all_tensors(c10::ArrayRef<Term> terms, Predicate holds) {
  return std::ranges::all_of(
      terms, [&](const Term& term) { return term.tensor == nullptr || holds(*term.tensor); });
}

// TensorIterator's order, from the innermost: the first tensor that tells two dimensions apart
// decides, and the sort is not a full one where none does.
at::DimVector order_by_strides(c10::ArrayRef<Term> terms, at::IntArrayRef sizes) {
  const auto compare = [&](int64_t inner, int64_t outer) {
    for (const Term& term : terms) {
      if (term.tensor == nullptr) continue;
      const int64_t of_inner = broadcast_stride(*term.tensor, inner, sizes);
      const int64_t of_outer = broadcast_stride(*term.tensor, outer, sizes);
      if (of_inner == 0 || of_outer == 0) continue;
      if (of_inner != of_outer) return of_inner > of_outer ? 1 : -1;
      if (sizes[inner] > sizes[outer]) return 1;
    }
    return 0;
  };
  at::DimVector order(sizes.size());
  std::iota(order.rbegin(), order.rend(), 0);
  for (int64_t next = 1; next < std::ssize(order); ++next) {
    for (int64_t moving = next, before = next - 1; before >= 0; --before) {
      const int verdict = compare(order[before], order[moving]);
      if (verdict < 0) break;
      if (verdict > 0) std::swap(order[before], order[std::exchange(moving, before)]);
    }
  }
  return order;
}

}  // namespace

std::optional<codegen::Type> type_of(c10::ScalarType dtype) {
  switch (dtype) {
    case c10::kFloat:
      return codegen::Type::f32;
    case c10::kBFloat16:
      return codegen::Type::bf16;
    case c10::kHalf:
      return codegen::Type::f16;
    case c10::kBool:
      return codegen::Type::boolean;
    default:
      return std::nullopt;
  }
}

c10::ScalarType dtype_of(codegen::Type type) {
  constexpr std::array kDtypes{c10::kFloat, c10::kBFloat16, c10::kHalf, c10::kBool, c10::kLong};
  return kDtypes.at(static_cast<size_t>(type));
}

bool is_in_reach(const at::Tensor& tensor, c10::Device device) {
  return tensor.defined() && type_of(tensor.scalar_type()) && is_memory_in_reach(tensor, device);
}

bool are_indices_in_reach(const at::Tensor& indices, c10::Device device) {
  return indices.defined() && indices.scalar_type() == c10::kLong &&
         is_memory_in_reach(indices, device);
}

Layout layout_like(const at::Tensor& tensor) {
  if (tensor.is_non_overlapping_and_dense()) {
    return {at::DimVector(tensor.sizes()), at::DimVector(tensor.strides())};
  }
  return {
      at::DimVector(tensor.sizes()),
      at::DimVector(at::IntArrayRef(at::infer_dense_strides(tensor.sizes(), tensor.strides())))};
}

Layout layout_in(c10::MemoryFormat format, at::IntArrayRef sizes) {
  if (format == c10::MemoryFormat::Contiguous) {
    return {at::DimVector(sizes), c10::contiguous_strides(sizes)};
  }
  const auto strides = format == c10::MemoryFormat::ChannelsLast
                           ? c10::get_channels_last_strides_2d(sizes)
                           : c10::get_channels_last_strides_3d(sizes);
  return {at::DimVector(sizes), at::DimVector(at::IntArrayRef(strides))};
}

std::optional<Layout> broadcast_layout(c10::ArrayRef<Term> terms) {
  at::DimVector sizes;
  const at::Tensor* first = nullptr;
  for (const Term& term : terms) {
    if (term.tensor == nullptr) continue;
    if (first == nullptr) first = term.tensor;
    const at::IntArrayRef own = term.tensor->sizes();
    if (own.size() > sizes.size()) sizes.insert(sizes.begin(), own.size() - sizes.size(), 1);
    for (size_t i = 0; i < own.size(); ++i) {
      int64_t& size = sizes[sizes.size() - own.size() + i];
      if (size != own[i] && size != 1 && own[i] != 1) return std::nullopt;
      size = std::max(size, own[i]);
    }
  }
  using c10::MemoryFormat;
  const bool has_host_tensor = std::ranges::any_of(terms, &Term::was_tensor);
  if (!has_host_tensor && all_tensors(terms, [&](auto& each) { return each.sizes() == sizes; })) {
    for (const MemoryFormat format : {MemoryFormat::Contiguous, MemoryFormat::ChannelsLast}) {
      if (all_tensors(terms, [&](auto& each) { return each.is_contiguous(format); })) {
        return layout_in(format, sizes);
      }
    }
    if (first->is_non_overlapping_and_dense() &&
        all_tensors(terms, [&](auto& each) { return each.strides() == first->strides(); })) {
      return layout_like(*first);
    }
  }
  at::DimVector strides(sizes.size());
  int64_t stride = 1;
  for (const int64_t dim : order_by_strides(terms, sizes)) {
    strides[dim] = std::exchange(stride, stride * sizes[dim]);
  }
  return Layout{std::move(sizes), std::move(strides)};
}

Sketch::Sketch(Operation operation, c10::Device device, c10::ScalarType dtype, Layout layout)
    : value(std::make_unique<Value>(operation, device)),
      dtype(dtype),
      layout(std::move(layout)),
      work(c10::multiply_integers(this->layout.sizes)) {
  value->type = *type_of(dtype);
}

void Sketch::follow_backings(c10::ArrayRef<Term> terms) {
  const bool has_pieces = value->is<Concatenation>();
  for (const Term& term : terms) {
    if (term.tensor == nullptr || (!has_pieces && term.tensor->numel() != work) ||
        term.tensor->dim() != std::ssize(layout.sizes)) {
      continue;
    }
    const at::Tensor backing = permuted_backing_of(*term.tensor);
    // The copy that the job's result then awaits needs a box too.
    if (!backing.defined() || backing.dim() >= codegen::kMaxDims) continue;
    stored_strides =
        at::DimVector(at::IntArrayRef(at::infer_dense_strides(layout.sizes, backing.strides())));
    return;
  }
}

bool Sketch::take(c10::ArrayRef<Term> terms, int64_t apart) {
  if (work > kMostElements) return false;
  for (const auto& [tensor, number, was_tensor] : terms) {
    Operand& operand = value->operands.emplace_back();
    operand.number = static_cast<float>(number);
    sources.push_back(tensor == nullptr ? nullptr : &storage_of(*tensor));
    if (tensor == nullptr) continue;
    operand.type = type_of(tensor->scalar_type()).value_or(codegen::Type::index);
    operand.view.offset = static_cast<int32_t>(tensor->storage_offset());
  }
  at::DimVector order;
  for (int64_t dim = 0; dim < std::ssize(layout.sizes); ++dim) {
    if (layout.sizes[dim] > 1) order.push_back(dim);
  }
  const at::DimVector& strides = stored_strides.empty() ? layout.strides : stored_strides;
  std::ranges::sort(order, std::greater<>(), [&](int64_t dim) { return strides[dim]; });

  codegen::Box& box = value->box;
  bool follows_apart = false;
  for (const int64_t dim : order) {
    const int64_t size = layout.sizes[dim];
    const auto stride_of = [&](size_t i) {
      return terms[i].tensor == nullptr ? 0 : broadcast_stride(*terms[i].tensor, dim, layout.sizes);
    };
    bool joins = box.dims > 0 && dim != apart && !follows_apart;
    for (size_t i = 0; i < terms.size() && joins; ++i) {
      joins = value->operands[i].view.strides[box.dims - 1] == stride_of(i) * size;
    }
    // One dimension is left for a sum's row.
    if (!joins && ++box.dims == codegen::kMaxDims) return false;
    const int last = box.dims - 1;
    box.sizes[last] = static_cast<int32_t>(joins ? box.sizes[last] * size : size);
    for (size_t i = 0; i < terms.size(); ++i) {
      value->operands[i].view.strides[last] = static_cast<int32_t>(stride_of(i));
    }
    follows_apart = dim == apart;
    if (follows_apart) value->as<Concatenation>().dim = last;
  }
  if (box.dims == 0) box = {1, {1}};
  return true;
}

}  // namespace dropcast::lazy
