#include "dispatcher/lazy/ops/summation.h"

#include <algorithm>
#include <vector>

#include "dispatcher/torch/raw_tensor.h"
#include "support/invariant.h"

namespace dropcast::lazy {

Summation::Summation(const at::Tensor& terms, Dims dims) : dims_(dims), kept_sizes_(terms.sizes()) {
  at::DimVector order;
  for (int64_t dim = 0; dim < terms.dim(); ++dim) {
    if (terms.sizes()[dim] > 1) order.push_back(dim);
    if (dims[dim]) length_ *= std::exchange(kept_sizes_[dim], 1);
  }
  // What is only repeated goes outermost.
  std::ranges::stable_sort(order, std::greater<>(), [&](int64_t dim) {
    return terms.strides()[dim] == 0 ? INT64_MAX : terms.strides()[dim];
  });
  rank_ = std::ssize(order);
  int64_t row = 1;
  for (auto dim = order.rbegin(); dim != order.rend(); ++dim) {
    if (!dims[*dim] || terms.strides()[*dim] != row) break;
    row *= terms.sizes()[*dim];
  }
  if (row == length_ && codegen::row_fits(row)) {
    rank_ = std::ranges::count_if(order, [&](int64_t dim) { return !dims[dim]; });
  } else {
    choose_bands(terms, std::move(order));
  }
}

void Summation::choose_bands(const at::Tensor& terms, at::DimVector order) {
  constexpr int64_t kShortestRun = 32;  // to read well on its own
  const auto is_summed = [&](int64_t dim) { return dims_[dim]; };
  const auto size_of = [&](const int64_t* first, const int64_t* last) {
    int64_t product = 1;
    for (; first != last; ++first) product *= terms.sizes()[*first];
    return product;
  };
  int64_t* const run = std::find_if_not(order.rbegin(), order.rend(), is_summed).base();
  const int64_t run_length = size_of(run, order.end());
  // A long run of terms is folded into rows. A short one is columns, like the dimensions before it.
  const bool folds = run_length >= kShortestRun || run_length == length_;
  int64_t* const columns =
      folds ? order.end()
            : std::find_if(std::make_reverse_iterator(run), order.rend(), is_summed).base();
  const int64_t* const rows = std::stable_partition(order.begin(), columns, std::not_fn(is_summed));
  const int64_t fold = folds ? codegen::lanes_of_row(run_length) : 1;
  bands_ = codegen::bands_of(size_of(order.begin(), rows), size_of(rows, columns) / fold,
                             size_of(columns, order.end()) * fold);
  left_ = (folds ? fold : run_length) * bands_.count;
  walk_ = std::move(order);
}

Sketch Summation::sketch_rows(const at::Tensor& terms, c10::ScalarType dtype, double factor) const {
  const Operation operation =
      length_ > 1 ? Operation(RowSum{codegen::Op::row_sum, static_cast<int32_t>(length_)})
                  : Pointwise{codegen::Op::mul};
  Sketch made(operation, terms.device(), dtype,
              layout_in(c10::MemoryFormat::Contiguous, kept_sizes_));
  const bool fits = made.take({Term{&terms}, Term{nullptr, factor}});
  DROPCAST_ASSERT(fits);
  if (length_ > 1) made.value->operands[0].view.strides[made.value->box.dims] = 1;
  return made;
}

Sketch Summation::sketch_bands(at::TensorList terms, codegen::Op op) const {
  Layout walked{at::DimVector(terms[0].sizes()), at::DimVector(terms[0].dim(), 1)};
  int64_t stride = 1;
  for (auto dim = walk_.rbegin(); dim != walk_.rend(); ++dim) {
    walked.strides[*dim] = std::exchange(stride, stride * walked.sizes[*dim]);
  }
  Sketch made(BandSums{op, bands_}, terms[0].device(), c10::kFloat, std::move(walked));
  Terms operands;
  for (const at::Tensor& each : terms) operands.push_back({&each});
  const bool fits = made.take(operands);
  DROPCAST_ASSERT(fits);
  made.layout = {{bands_.sums() * std::ssize(terms)}, {1}};
  return made;
}

at::Tensor Summation::sums_in(const at::Tensor& bands, size_t position) const {
  std::vector<int64_t> sizes(kept_sizes_.begin(), kept_sizes_.end());
  sizes.push_back(left_);
  at::DimVector strides(sizes.size(), 1);
  int64_t stride = left_;
  for (auto dim = walk_.rbegin(); dim != walk_.rend(); ++dim) {
    strides[*dim] = std::exchange(stride, stride * sizes[*dim]);
  }
  return strided(bands, sizes, strides, static_cast<int64_t>(position) * bands_.sums());
}

}  // namespace dropcast::lazy
