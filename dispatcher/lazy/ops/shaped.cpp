#include "dispatcher/lazy/ops/shaped.h"

#include <c10/util/accumulate.h>

#include <algorithm>
#include <cmath>

#include "dispatcher/lazy/admission.h"
#include "dispatcher/lazy/copies.h"
#include "dispatcher/torch/float_limits.h"
#include "dispatcher/torch/raw_tensor.h"
#include "kernels/codegen/interpreter.h"

namespace dropcast::lazy {
namespace {

std::optional<Sketch> sketch_pieces(const Terms& pieces, at::IntArrayRef lengths, int64_t dim,
                                    const at::Tensor& model, c10::ScalarType dtype, Layout layout) {
  Sketch made(Concatenation(), model.device(), dtype, std::move(layout));
  made.follow_backings(pieces);
  made.only_selects = true;
  if (!made.take(pieces, dim)) return std::nullopt;
  int64_t end = 0;
  for (size_t i = 0; i < pieces.size(); ++i) {
    made.value->operands[i].end = static_cast<int32_t>(end += lengths[i]);
  }
  return made;
}

struct Filling {
  double number = 0;
  c10::MemoryFormat format = c10::MemoryFormat::Contiguous;
};

std::optional<Sketch> sketch_padded(const at::Tensor& gradient, at::IntArrayRef sizes, int64_t dim,
                                    int64_t begin, int64_t end, Filling filling = {}) {
  const int64_t whole = sizes[dim];
  std::vector<int64_t> of_slice = sizes.vec();
  of_slice[dim] = end - begin;
  if (gradient.sizes() != of_slice) return std::nullopt;
  if (end - begin == whole) return sketch_copy(gradient, gradient.scalar_type(), filling.format);
  Terms pieces;
  at::DimVector lengths;
  for (const auto& [tensor, length] : {std::pair<const at::Tensor*, int64_t>{nullptr, begin},
                                       {&gradient, end - begin},
                                       {nullptr, whole - end}}) {
    if (length == 0) continue;
    pieces.push_back({tensor, filling.number});
    lengths.push_back(length);
  }
  return sketch_pieces(pieces, lengths, dim, gradient, gradient.scalar_type(),
                       layout_in(filling.format, sizes));
}

// Undefined if the negative amounts leave nothing.
at::Tensor cropped(const at::Tensor& tensor, at::IntArrayRef amounts) {
  at::DimVector sizes(tensor.sizes());
  int64_t shift = 0;
  for (int64_t i = 0; i < std::ssize(amounts); ++i) {
    const int64_t dim = tensor.dim() - 1 - i / 2;
    const int64_t cut = std::min<int64_t>(amounts[i], 0);
    if ((sizes[dim] += cut) <= 0) return {};
    if (i % 2 == 0) shift -= cut * tensor.stride(dim);
  }
  return strided(tensor, sizes, tensor.strides(), shift);
}

bool may_join(const std::vector<at::Tensor>& tensors) {
  if (tensors.size() < 2 || tensors.size() > kMostPieces || !tensors[0].defined()) return false;
  return std::ranges::all_of(tensors, [&](const at::Tensor& each) {
    return is_in_reach(each, tensors[0].device()) && each.dim() == tensors[0].dim();
  });
}

c10::MemoryFormat common_format(const std::vector<at::Tensor>& tensors) {
  const c10::MemoryFormat format = tensors[0].suggest_memory_format();
  const bool is_common = std::ranges::all_of(
      tensors, [&](const at::Tensor& each) { return each.suggest_memory_format() == format; });
  return is_common ? format : c10::MemoryFormat::Contiguous;
}

std::optional<Sketch> sketch_joined(const std::vector<at::Tensor>& tensors, int64_t dim,
                                    c10::MemoryFormat format) {
  const at::Tensor& first = tensors[0];
  Terms pieces;
  at::DimVector lengths;
  at::DimVector sizes(first.sizes());
  c10::ScalarType dtype = first.scalar_type();
  for (const at::Tensor& tensor : tensors) {
    sizes[dim] = lengths.emplace_back(tensor.size(dim));
    if (tensor.sizes() != sizes) return std::nullopt;
    dtype = c10::promoteTypes(dtype, tensor.scalar_type());
    pieces.push_back({&tensor});
  }
  sizes[dim] = c10::sum_integers(lengths);
  if (tensors.size() > kMostPiecesOfKernel &&
      !is_worth_it(c10::multiply_integers(sizes) / std::ssize(tensors), kSmallestLaunchedPiece)) {
    return std::nullopt;
  }
  return sketch_pieces(pieces, lengths, dim, first, dtype, layout_in(format, sizes));
}

}  // namespace

std::optional<Sketch> sketch_concatenation(Arguments arguments) {
  const std::vector<at::Tensor> tensors = arguments[0].toTensorVector();
  if (!may_join(tensors)) return std::nullopt;
  const std::optional<int64_t> dim = dimension_of(arguments[1].toInt(), tensors[0].dim());
  return dim ? sketch_joined(tensors, *dim, common_format(tensors)) : std::nullopt;
}

std::optional<Sketch> sketch_stack(Arguments arguments) {
  const std::vector<at::Tensor> tensors = arguments[0].toTensorVector();
  if (!may_join(tensors)) return std::nullopt;
  const std::optional<int64_t> dim = dimension_of(arguments[1].toInt(), tensors[0].dim() + 1);
  if (!dim || common_format(tensors) != c10::MemoryFormat::Contiguous) return std::nullopt;
  std::vector<at::Tensor> slices(tensors.size());
  std::ranges::transform(tensors, slices.begin(),
                         [&](const at::Tensor& each) { return unsqueezed(each, *dim); });
  std::optional<Sketch> made = sketch_joined(slices, *dim, c10::MemoryFormat::Contiguous);
  for (size_t i = 0; made && i < tensors.size(); ++i) {
    made->sources[i] = &storage_of(tensors[i]);
  }
  return made;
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
  at::Tensor slice = unsqueezed(gradient, *dim);
  std::optional<Sketch> made = sketch_padded(slice, sizes, *dim, *place, *place + 1);
  if (made) made->own_view = std::move(slice);
  return made;
}

at::Tensor record_padding(Arguments arguments) {
  const at::Tensor& input = arguments[0].toTensor();
  const at::DimVector amounts = arguments[1].toDimVector();
  if (!is_in_reach(input, input.device()) || !input.is_floating_point() ||
      amounts.size() % 2 != 0 || std::ssize(amounts) > 2 * input.dim() ||
      !(arguments[2].isDouble() || arguments[2].isInt())) {
    return {};
  }
  const double number = arguments[2].toScalar().toDouble();
  at::Tensor step = cropped(input, amounts);
  if (!step.defined() ||
      (std::isfinite(number) && std::abs(number) > largest(input.scalar_type()))) {
    return {};
  }
  if (std::ranges::all_of(amounts, [](int64_t amount) { return amount <= 0; })) {
    return admit(sketch_copy(step, step.scalar_type(), c10::MemoryFormat::Preserve));
  }
  const Filling filling{codegen::narrow(static_cast<float>(number), *type_of(input.scalar_type())),
                        input.suggest_memory_format()};
  for (int64_t i = 0; i < std::ssize(amounts) && step.defined(); i += 2) {
    const int64_t dim = input.dim() - 1 - i / 2;
    const int64_t begin = std::max<int64_t>(amounts[i], 0);
    const int64_t end = begin + step.size(dim);
    at::DimVector sizes(step.sizes());
    sizes[dim] = end + std::max<int64_t>(amounts[i + 1], 0);
    if (sizes != step.sizes()) step = admit(sketch_padded(step, sizes, dim, begin, end, filling));
  }
  return step;
}

}  // namespace dropcast::lazy
