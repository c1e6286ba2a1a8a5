// A tensor in fp16 with a factor, which gives it fp32's range. See Note [Scaled operands].
#pragma once

#include "dispatcher/precision/scale.h"

namespace dropcast {

// None of its tensors has a history.
struct ScaledHalf {
  at::Tensor values;  // the tensor, times the factor
  Scale scale;
};

// A product of two such tensors fits fp16.
Scale scale_of_factor(const at::Tensor& tensor);
ScaledHalf scaled_half(const at::Tensor& tensor, const Scale& scale,
                       c10::MemoryFormat layout = c10::MemoryFormat::Preserve);

// The same in one buffer of fp16 numbers, as the weight cache keeps it. `like` fills a run of
// memory.
int64_t halves_with_scale(int64_t elements);
ScaledHalf scaled_half_in(const c10::Storage& buffer, const at::Tensor& like);
void scale_into(const at::Tensor& run, const c10::Storage& buffer);

// Tells autograd that the new `multiple` is `source` times `factor`. The gradient stays true.
void record_scaling(const at::Tensor& source, const at::Tensor& multiple, const at::Tensor& factor);

}  // namespace dropcast
