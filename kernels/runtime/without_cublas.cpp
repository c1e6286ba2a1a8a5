// Takes the place of product_plans.cpp where there is no cublasLt.h. ATen then does the products.
#include "kernels/runtime/product_plans.h"

namespace dropcast::runtime {

class ProductPlans::Table {};

ProductPlans::ProductPlans(const Gpu& /*gpu*/) {}
ProductPlans::~ProductPlans() = default;

std::optional<ProductKernel> ProductPlans::kernel_for(const ProductLaunch& /*product*/) {
  return std::nullopt;
}

bool ProductPlans::run(const ProductLaunch& /*product*/, void* /*stream*/) {
  return false;
}

}  // namespace dropcast::runtime
