// Finds a linear layer whose gradient no one factor can bring into fp16's range. Normalising rows
// of zeros, such as padding, gives them gradients 1e12 times those of the rows that count.
#pragma once

#include <ATen/core/Tensor.h>

namespace dropcast::scaling {

// The largest magnitude in each row of a plain tensor, as a vector. It is 0 if that is not finite.
at::Tensor row_sizes(const at::Tensor& tensor);

// How much of the weight's gradient would come from rows that underflow. It waits.
double share_of_lost_rows(const at::Tensor& gradient, const at::Tensor& factor,
                          const at::Tensor& input_row_sizes);

}  // namespace dropcast::scaling
