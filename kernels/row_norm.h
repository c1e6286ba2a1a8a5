// Layer norm and RMS norm in fp32 arithmetic, on 16-bit or fp32 input with fp32 parameters.
#pragma once

#include <ATen/core/Tensor.h>

namespace dropcast::kernels {

struct RowNorm {
  at::Tensor input;
  at::DimVector normalized_shape;
  at::Tensor weight;  // may be undefined, as may `bias`
  at::Tensor bias;
  double epsilon;
  bool centered;  // false for RMS norm

  // False leaves the call, and any error in it, to ATen.
  bool suits_kernel() const;

  struct Result {
    at::Tensor output;
    at::Tensor short_copy;
  };
  // `dtype` is fp32 or the input's. `short_copy`, which has no history, is made in the same pass
  // if a dtype is given for it. That must be the input's too, unless the input is fp32.
  Result run(c10::ScalarType dtype, std::optional<c10::ScalarType> copy_dtype) const;

  // For an output that was computed elsewhere.
  struct Saved {
    at::Tensor rows;  // the input's values
    at::Tensor weight;
    at::Tensor means;  // undefined unless `centered`
    at::Tensor inverse_deviations;
  };
  void record_history(const at::Tensor& output, const Saved& saved) const;
};

}  // namespace dropcast::kernels
