#include "dispatcher/internals/widen_in_place.h"

#include <c10/core/GradMode.h>
#include <c10/core/InferenceMode.h>
#include <torch/csrc/autograd/variable.h>

#include "kernels/cast.h"
#include "kernels/raw_tensor.h"

namespace dropcast::internals {
namespace {

// A linear layer's output can be a view of a matrix that only this view keeps alive.
bool owns_its_memory(const at::Tensor& tensor) {
  if (!tensor.is_view()) return tensor.storage().use_count() == 1;
  return tensor._base().use_count() == 1 && tensor.storage().use_count() == 2;
}

}  // namespace

bool widen_in_place(const at::Tensor& tensor) {
  if (!kernels::is_plain(tensor) || kernels::operators_are_observed() || !owns_its_memory(tensor)) {
    return false;
  }
  const bool in_graph = tensor.requires_grad();
  if (in_graph && (!c10::GradMode::is_enabled() || tensor.is_leaf() || tensor.retains_grad())) {
    return false;
  }
  if (tensor.is_inference() != c10::InferenceMode::is_enabled()) return false;

  const at::Tensor wide = kernels::cast(tensor, c10::kFloat);
  c10::TensorImpl& impl = *tensor.unsafeGetTensorImpl();
  impl.set_autograd_meta(nullptr);
  impl.shallow_copy_from(wide.getIntrusivePtr());
  if (in_graph) {
    namespace autograd = torch::autograd::impl;
    autograd::set_gradient_edge(tensor, autograd::gradient_edge(wide));
  }
  return true;
}

void widen_parameter(const at::Tensor& parameter) {
  const c10::NoGradGuard no_grad;
  parameter.set_data(parameter.to(c10::kFloat));
  if (parameter.grad().defined()) parameter.grad().set_data(parameter.grad().to(c10::kFloat));
}

}  // namespace dropcast::internals
