// A result as an operator describes it, before it joins the window.
#pragma once

#include <ATen/core/Tensor.h>
#include <c10/util/strides.h>

#include <memory>
#include <optional>

#include "dispatcher/lazy/value.h"

namespace dropcast::lazy {

struct Term {
  const at::Tensor* tensor = nullptr;  // null for a number
  double number = 0;
  bool was_tensor = false;  // as a Python number can be, which shows in the strides of a result
};
using Terms = c10::SmallVector<Term, 4>;

inline Term term_or(const at::Tensor& tensor, double number) {
  return {tensor.defined() ? &tensor : nullptr, number};
}

// Of a tensor that fills one run of memory.
struct Layout {
  at::DimVector sizes;
  at::DimVector strides;

  bool is_contiguous() const { return strides == c10::contiguous_strides(sizes); }
};

// From an operator's argument, which may count from the end. Nothing if it is out of range.
inline std::optional<int64_t> dimension_of(int64_t given, int64_t rank) {
  if (given < -rank || given >= rank) return std::nullopt;
  return given < 0 ? given + rank : given;
}

// Null unless generated kernels have the dtype.
std::optional<codegen::Type> type_of(c10::ScalarType dtype);

c10::ScalarType dtype_of(codegen::Type type);

// Whether a generated kernel on `device` could read or write the tensor.
bool is_in_reach(const at::Tensor& tensor, c10::Device device);

// The same for 64-bit indices.
bool are_indices_in_reach(const at::Tensor& indices, c10::Device device);

// What `empty_like` and `empty` give.
Layout layout_like(const at::Tensor& tensor);
Layout layout_in(c10::MemoryFormat format, at::IntArrayRef sizes);
// What ATen's elementwise kernels give. Nothing if the tensors do not broadcast.
std::optional<Layout> broadcast_layout(c10::ArrayRef<Term> terms);

struct Sketch {
  Sketch(Operation operation, c10::Device device, c10::ScalarType dtype, Layout layout);

  // Before `take`, for a result of the job's: it is stored in the order of a term's backing.
  void follow_backings(c10::ArrayRef<Term> terms);

  // Adds the terms as operands, broadcast to the layout, and finds the value's box. The dimension
  // `apart` is joined with no other. False if the box would have too many.
  bool take(c10::ArrayRef<Term> terms, int64_t apart = -1);

  std::unique_ptr<Value> value;
  c10::SmallVector<const c10::Storage*, 4> sources;
  at::Tensor own_view;  // that one of `sources` belongs to
  c10::ScalarType dtype;
  Layout layout;
  const at::Tensor* target = nullptr;  // to be overwritten
  int64_t work = 0;                    // elements to read or write

  // These let the result be backed by a value in another format.
  at::DimVector stored_strides;  // empty for the layout's
  bool only_selects = false;     // among its operands' values, so it fits their dtype
  bool is_rounded = false;       // to bf16

  bool is_backed = false;  // it is a copy, and its source is to be the backing
};

}  // namespace dropcast::lazy
