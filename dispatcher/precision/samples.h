// Takes samples of a call's tensors, and runs the call again on them. The guard, FP8 and the check
// all measure so, and the job sees none of it.
#pragma once

#include "dispatcher/call/call.h"
#include "dispatcher/torch/raw_tensor.h"

namespace dropcast::precision {

// These give aliases with no history, and read nothing. Equal lengths are sampled alike.

// From `count` to three times as many positions along `dim`, or all if there are fewer.
at::Tensor spaced(const at::Tensor& tensor, int64_t dim, int64_t count);
// At most `count` positions in a row.
at::Tensor first_of(const at::Tensor& tensor, int64_t dim, int64_t count);
at::Tensor middle_of(const at::Tensor& tensor, int64_t dim, int64_t count);

// Of a pending tensor, only the sample is computed.
at::Tensor floats_of(const at::Tensor& sample);

// Floats with only so many significant bits, and with fp32's range.
at::Tensor with_bits(const at::Tensor& floats, int bits);

// A copy of `arguments` with each tensor that the rules cast replaced.
Stack with_tensors(const Call& call, c10::ArrayRef<c10::IValue> arguments,
                   c10::function_ref<at::Tensor(const Slot&, const at::Tensor&)> replacement);

// The operator's results for other arguments.
Tensors run_again(const Call& call, Stack arguments);

}  // namespace dropcast::precision
