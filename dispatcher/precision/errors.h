// How far a rounded result is from the exact one.
#pragma once

#include <ATen/core/Tensor.h>

#include <optional>
#include <vector>

namespace dropcast::precision {

// For use under UnseenOperators. Each measure is a number on the device, from 0 to 1. Elements
// whose exact value is not finite are the job's own doing, and count for nothing.
class Errors {
 public:
  Errors(const at::Tensor& got, const at::Tensor& want);

  // Against the result's size.
  at::Tensor of_whole() const;
  // Against how much it varies along `dim`, which a large offset does not hide.
  at::Tensor of_spread(int64_t dim) const;
  // The mean of each line's along `dim`, against that line's size. Large lines hide no others.
  at::Tensor of_each_line(int64_t dim) const;

 private:
  at::Tensor want_;
  at::Tensor gap_;
};

// Along `dim`, or else over all. Nothing of the tensor's size is allocated.
at::Tensor largest_magnitudes(const at::Tensor& tensor, std::optional<int64_t> dim);

// Brings floats to the host, with one wait that the job's pending work and settings do not notice.
std::vector<double> wait_for_numbers(at::TensorList numbers);

}  // namespace dropcast::precision
