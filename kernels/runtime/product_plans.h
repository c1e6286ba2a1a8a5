// cuBLASLt's descriptions of products, and its choices of kernels, kept for each shape. Making them
// afresh at each call, as ATen does, costs the host more than the launch.
#pragma once

#include <memory>
#include <optional>

#include "kernels/runtime/gpu.h"
#include "kernels/runtime/product.h"

namespace dropcast::runtime {

// It is not thread-safe, since a product's bias and scales are written into its description.
class ProductPlans {
 public:
  explicit ProductPlans(const Gpu& gpu);
  ~ProductPlans();

  // Nothing if cuBLASLt has none, or if the build did not find its header.
  std::optional<ProductKernel> kernel_for(const ProductLaunch& product);
  // False, with nothing done, if cuBLASLt refuses. The thread must be in a context of the GPU.
  bool run(const ProductLaunch& product, void* stream);

 private:
  class Table;

  std::unique_ptr<Table> table_;
};

}  // namespace dropcast::runtime
