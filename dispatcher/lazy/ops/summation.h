// How a sum over some dimensions of a tensor is made of the window's two kinds.
//
// A sum whose terms lie side by side, and are few, is one along rows. Any other begins with sums
// down columns, in the order of the tensor's memory, and ends with one along rows of those.
#pragma once

#include <bitset>

#include "dispatcher/lazy/sketch.h"

namespace dropcast::lazy {

using Dims = std::bitset<64>;

class Summation {
 public:
  Summation(const at::Tensor& terms, Dims dims);

  int64_t length() const { return length_; }
  // False if the sum would need more dimensions than a kernel has.
  bool is_possible() const { return rank_ < codegen::kMaxDims; }
  // If none, it is one along rows.
  const codegen::Bands& bands() const { return bands_; }

  // The result keeps its dimensions, and is multiplied by `factor`.
  Sketch sketch_rows(const at::Tensor& terms, c10::ScalarType dtype, double factor) const;

  // For tensors with the same sizes and strides.
  Sketch sketch_bands(at::TensorList terms, codegen::Op op = codegen::Op::band_sum) const;
  // The sums of the tensor at `position`. They have one more dimension, which is left to add up.
  at::Tensor sums_in(const at::Tensor& bands, size_t position) const;

 private:
  void choose_bands(const at::Tensor& terms, at::DimVector order);

  Dims dims_;
  at::DimVector kept_sizes_;
  int64_t length_ = 1;
  int64_t rank_ = 0;
  codegen::Bands bands_{};
  at::DimVector walk_;  // the dimensions in the order of the bands, outermost first
  int64_t left_ = 1;    // terms of each result among the bands' sums
};

}  // namespace dropcast::lazy
