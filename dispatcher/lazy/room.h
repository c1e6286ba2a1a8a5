// A job that catches a lack of memory expects it at the line that makes the tensor.
#pragma once

#include <ATen/core/Tensor.h>

namespace dropcast::lazy {

// For a result that has just been put off. Raises if it could not be allocated beside the others
// that are pending. One that torch.autocast would have made in 16 bits needs room for those alone.
void check_room_for(const at::Tensor& result);

}  // namespace dropcast::lazy
