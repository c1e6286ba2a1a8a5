#include "dispatcher/deferred/shaped.h"

#include <c10/util/accumulate.h>

#include <algorithm>

#include "kernels/raw_tensor.h"

namespace dropcast::deferred {
namespace {

std::optional<int64_t> dimension_of(int64_t given, int64_t rank) {
  if (given < -rank || given >= rank) return std::nullopt;
  return given < 0 ? given + rank : given;
}

// The first of the dimensions, if they are the last ones and each is named once.
std::optional<int64_t> start_of_trailing(const c10::IValue& given, int64_t rank) {
  if (given.isNone() || given.toListRef().empty()) return 0;
  const int64_t start = rank - std::ssize(given.toListRef());
  at::DimVector named;
  for (const c10::IValue& each : given.toListRef()) {
    const std::optional<int64_t> dim = dimension_of(each.toInt(), rank);
    if (!dim || *dim < start || std::ranges::count(named, *dim) > 0) return std::nullopt;
    named.push_back(*dim);
  }
  return start;
}

std::optional<Sketch> sketch_pieces(const Terms& pieces, at::IntArrayRef lengths, int64_t dim,
                                    const at::Tensor& model, c10::ScalarType dtype, Layout layout) {
  Sketch made(Value::Kind::pieces, model.device(), dtype, std::move(layout));
  if (!made.take(pieces, dim)) return std::nullopt;
  int64_t end = 0;
  for (size_t i = 0; i < pieces.size(); ++i) {
    made.value->operands[i].end = static_cast<int32_t>(end += lengths[i]);
  }
  return made;
}

std::optional<Sketch> sketch_padded(const at::Tensor& gradient, at::IntArrayRef sizes, int64_t dim,
                                    int64_t begin, int64_t end) {
  const int64_t whole = sizes[dim];
  std::vector<int64_t> of_slice = sizes.vec();
  of_slice[dim] = end - begin;
  if (gradient.sizes() != of_slice) return std::nullopt;
  if (end - begin == whole) {
    return sketch_copy(gradient, gradient.scalar_type(), c10::MemoryFormat::Contiguous);
  }
  Terms pieces;
  at::DimVector lengths;
  for (const auto& [tensor, length] : {std::pair<const at::Tensor*, int64_t>{nullptr, begin},
                                       {&gradient, end - begin},
                                       {nullptr, whole - end}}) {
    if (length == 0) continue;
    pieces.push_back({tensor});
    lengths.push_back(length);
  }
  return sketch_pieces(pieces, lengths, dim, gradient, gradient.scalar_type(),
                       layout_in(c10::MemoryFormat::Contiguous, sizes));
}

}  // namespace

std::optional<Sketch> sketch_row_sum(Arguments arguments, bool is_mean) {
  const at::Tensor& input = arguments[0].toTensor();
  const auto dtype = arguments[3].toOptional<c10::ScalarType>().value_or(input.scalar_type());
  return sketch_row_sum({input, arguments[1], arguments[2].toBool(), dtype,
                         is_mean ? std::optional(0.0) : std::nullopt});
}

std::optional<Sketch> sketch_row_sum(const RowSum& sum) {
  const auto& [input, dims, keeps_dims, dtype, correction] = sum;
  if (!is_in_reach(input, input.device()) || !input.is_floating_point() ||
      (dtype != input.scalar_type() && dtype != c10::kFloat) ||
      input.numel() > std::numeric_limits<int32_t>::max()) {
    return std::nullopt;
  }
  const std::optional<int64_t> start = start_of_trailing(dims, input.dim());
  if (!start) return std::nullopt;
  at::DimVector sizes(input.sizes());
  int64_t length = 1;
  for (int64_t dim = input.dim() - 1; dim >= *start; --dim) {
    if (sizes[dim] > 1 && input.strides()[dim] != length) return std::nullopt;
    length *= std::exchange(sizes[dim], 1);
  }
  if (length == 1 || !jit::row_fits(length)) return std::nullopt;

  Sketch made(Value::Kind::row_sum, input.device(), dtype,
              layout_in(c10::MemoryFormat::Contiguous, sizes));
  const double factor = correction ? 1.0 / (static_cast<double>(length) - *correction) : 1.0;
  if (!made.take({Term{&input}, Term{nullptr, factor}})) return std::nullopt;
  made.value->row_length = static_cast<int32_t>(length);
  made.value->operands[0].view.strides[made.value->box.dims] = 1;
  made.work = input.numel();
  if (!keeps_dims) {
    made.layout.sizes.resize(*start);
    made.layout.strides.resize(*start);
  }
  return made;
}

std::optional<Sketch> sketch_concatenation(Arguments arguments) {
  const c10::ArrayRef<c10::IValue> tensors = arguments[0].toListRef();
  if (tensors.size() < 2 || tensors.size() > kMostPieces || !tensors[0].toTensor().defined()) {
    return std::nullopt;
  }
  const at::Tensor& first = tensors[0].toTensor();
  const std::optional<int64_t> dim = dimension_of(arguments[1].toInt(), first.dim());
  if (!dim) return std::nullopt;
  Terms pieces;
  at::DimVector lengths;
  at::DimVector sizes(first.sizes());
  c10::ScalarType dtype = first.scalar_type();
  c10::MemoryFormat format = first.suggest_memory_format();
  for (const c10::IValue& each : tensors) {
    const at::Tensor& tensor = each.toTensor();
    if (!is_in_reach(tensor, first.device()) || tensor.dim() != first.dim()) return std::nullopt;
    sizes[*dim] = lengths.emplace_back(tensor.size(*dim));
    if (tensor.sizes() != sizes) return std::nullopt;
    dtype = c10::promoteTypes(dtype, tensor.scalar_type());
    if (tensor.suggest_memory_format() != format) format = c10::MemoryFormat::Contiguous;
    pieces.push_back({&tensor});
  }
  sizes[*dim] = c10::sum_integers(lengths);
  return sketch_pieces(pieces, lengths, *dim, first, dtype, layout_in(format, sizes));
}

std::optional<Sketch> sketch_padded_slice(Arguments arguments) {
  const at::Tensor& gradient = arguments[0].toTensor();
  if (!is_in_reach(gradient, gradient.device()) || arguments[5].toInt() != 1) return std::nullopt;
  const at::DimVector sizes = arguments[1].toDimVector();
  const std::optional<int64_t> dim = dimension_of(arguments[2].toInt(), std::ssize(sizes));
  if (!dim) return std::nullopt;
  const auto bound = [whole = sizes[*dim]](int64_t given) {
    return std::min(given < 0 ? std::max<int64_t>(given + whole, 0) : given, whole);
  };
  return sketch_padded(gradient, sizes, *dim, bound(arguments[3].toInt()),
                       bound(arguments[4].toInt()));
}

std::optional<Sketch> sketch_padded_selection(Arguments arguments) {
  const at::Tensor& gradient = arguments[0].toTensor();
  const at::DimVector sizes = arguments[1].toDimVector();
  const std::optional<int64_t> dim = dimension_of(arguments[2].toInt(), std::ssize(sizes));
  const auto place = dim ? dimension_of(arguments[3].toInt(), sizes[*dim]) : std::nullopt;
  if (!dim || !place || !is_in_reach(gradient, gradient.device()) ||
      gradient.dim() + 1 != std::ssize(sizes)) {
    return std::nullopt;
  }
  at::Tensor slice = kernels::unsqueezed(gradient, *dim);
  std::optional<Sketch> made = sketch_padded(slice, sizes, *dim, *place, *place + 1);
  if (made) made->own_view = std::move(slice);
  return made;
}

}  // namespace dropcast::deferred
