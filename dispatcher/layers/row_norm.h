// Layer norm and RMS norm in fp32 arithmetic, on 16-bit or fp32 input with fp32 parameters.
#pragma once

#include <ATen/core/Tensor.h>

namespace dropcast {

struct RowNorm {
  at::Tensor input;
  at::DimVector normalized_shape;
  at::Tensor weight;  // may be undefined, as may `bias`
  at::Tensor bias;
  double epsilon;
  bool centered;  // false for RMS norm

  // The input's values, in bf16 if they are stored so.
  at::Tensor rows() const;

  // False leaves the call, and any error in it, to ATen.
  bool suits_kernel() const;

  struct Result {
    at::Tensor output;
    at::Tensor short_copy;
  };
  // The output is fp32. `short_copy`, which has no history, is made in the same pass if a dtype is
  // given for it. That must be the rows' too, unless they are fp32.
  Result run(std::optional<c10::ScalarType> copy_dtype) const;

  // For an output that was computed elsewhere.
  struct Saved {
    at::Tensor rows;  // the input's values
    at::Tensor weight;
    at::Tensor means;  // undefined unless `centered`
    at::Tensor inverse_deviations;
  };
  void record_history(const at::Tensor& output, const Saved& saved) const;
};

}  // namespace dropcast
