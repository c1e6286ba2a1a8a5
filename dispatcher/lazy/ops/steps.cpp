#include "dispatcher/lazy/ops/steps.h"

#include <algorithm>

#include "dispatcher/torch/raw_tensor.h"
#include "support/invariant.h"

namespace dropcast::lazy {

bool Steps::take(at::TensorList inputs) {
  return std::ranges::all_of(inputs, [&](const at::Tensor& input) {
    const Timing timing = input.defined() ? admission_.timing_of(input) : Timing::later;
    must_run_ = must_run_ || timing == Timing::at_once;
    return timing != Timing::declined;
  });
}

bool Steps::take_briefly(at::TensorList inputs) const {
  return std::ranges::all_of(inputs, [&](const at::Tensor& input) {
    return !input.defined() || admission_.timing_of(input) != Timing::declined;
  });
}

at::Tensor Steps::formula(codegen::Op op, const Terms& terms, const at::Tensor& like,
                          c10::ScalarType dtype) {
  return formula(op, terms, layout_like(like), dtype);
}

at::Tensor Steps::formula(codegen::Op op, const Terms& terms, Layout layout,
                          c10::ScalarType dtype) {
  const c10::Device device = std::ranges::find_if(terms, &Term::tensor)->tensor->device();
  Sketch made(Pointwise{op}, device, dtype, std::move(layout));
  const bool fits = made.take(terms);
  DROPCAST_ASSERT(fits);
  return add(std::move(made));
}

Tensors Steps::sums(at::TensorList terms, Dims dims, double factor, c10::ScalarType dtype) {
  const Summation summation(terms[0], dims);
  Tensors results;
  if (!summation.bands()) {
    for (const at::Tensor& each : terms) {
      results.push_back(add(summation.sketch_rows(each, dtype, factor)));
    }
    return results;
  }
  const at::Tensor bands = add(summation.sketch_bands(terms));
  const int64_t rank = terms[0].dim();
  for (size_t i = 0; i < terms.size(); ++i) {
    at::Tensor sum = sums(summation.sums_in(bands, i), Dims().set(rank), factor, dtype)[0];
    sum.unsafeGetTensorImpl()->set_sizes_contiguous(at::DimVector(sum.sizes().slice(0, rank)));
    results.push_back(std::move(sum));
  }
  return results;
}

void Steps::compute(at::TensorList steps) {
  Engine& engine = admission_.engine();
  c10::SmallVector<Value*, 4> values;
  for (const at::Tensor& step : steps) {
    Value* const pending =
        engine.graph.contents_of(storage_of(step).unsafeGetStorageImpl()).pending;
    if (pending != nullptr) values.push_back(pending);
  }
  if (!values.empty()) engine.compute(values, must_run_ ? Flush::address : Flush::shape);
}

at::Tensor Steps::finish(at::Tensor result, at::TensorList others) {
  if (must_run_) {
    Tensors all{result};
    all.append(others.begin(), others.end());
    compute(all);
  }
  admission_.finish();
  return result;
}

}  // namespace dropcast::lazy
