#include "dispatcher/lazy/ops/bias_gradient.h"

#include "dispatcher/lazy/ops/reductions.h"
#include "dispatcher/tensors/products.h"
#include "dispatcher/torch/raw_tensor.h"

namespace dropcast::lazy {

SummedGradient gradient_matrix(const at::Tensor& gradient, bool sums_columns) {
  SummedGradient made;
  if (sums_columns && gradient.is_contiguous()) {
    made.column_sums = record_column_sums(reshaped(gradient, matrix_sizes(gradient)));
  }
  made.matrix = as_matrix(gradient);
  materialize(made.matrix);
  if (made.column_sums.defined()) {
    materialize(made.column_sums);
  } else if (sums_columns) {
    made.column_sums = column_sums(made.matrix);
  }
  return made;
}

}  // namespace dropcast::lazy
