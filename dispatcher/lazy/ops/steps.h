// One operator as several of the window's values. No step can be declined once the input is taken.
#pragma once

#include "dispatcher/lazy/admission.h"
#include "dispatcher/lazy/ops/summation.h"
#include "dispatcher/torch/raw_tensor.h"

namespace dropcast::lazy {

class Steps {
 public:
  // False if the window cannot read one of the defined tensors. Steps may read no others, but for
  // views of these and the results of earlier steps.
  bool take(at::TensorList inputs);
  // The same, for inputs whose readers are all going to be computed.
  bool take_briefly(at::TensorList inputs) const;

  // The terms broadcast to `like`, and the result is laid out as that is. At most five of its
  // dimensions are longer than 1.
  at::Tensor formula(codegen::Op op, const Terms& terms, const at::Tensor& like,
                     c10::ScalarType dtype = c10::kFloat);
  at::Tensor formula(codegen::Op op, const Terms& terms, Layout layout, c10::ScalarType dtype);

  // The sum of each of the tensors, which have the same sizes and strides, in one pass. The results
  // keep their dimensions.
  Tensors sums(at::TensorList terms, Dims dims, double factor = 1,
               c10::ScalarType dtype = c10::kFloat);

  at::Tensor add(Sketch sketch) { return admission_.add(std::move(sketch), Timing::later); }
  // In one launch, if the first rests on the others. Any may be undefined.
  void compute(at::TensorList steps);
  // The last call. `others` are the steps that outlive it, and may still rest on an input.
  at::Tensor finish(at::Tensor result, at::TensorList others = {});

 private:
  Admission admission_;
  bool must_run_ = false;
};

}  // namespace dropcast::lazy
