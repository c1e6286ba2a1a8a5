#include "kernels/cast_history.h"

#include <c10/util/SmallVector.h>
#include <torch/csrc/autograd/function.h>
#include <torch/csrc/autograd/variable.h>

#include <memory>
#include <string>
#include <type_traits>

#include "kernels/cast.h"

namespace dropcast::kernels {
namespace {

namespace autograd = torch::autograd;

class CastBackward final : public autograd::Node {
 public:
  void add(const at::Tensor& source) {
    add_next_edge(autograd::impl::gradient_edge(source));
    source_dtypes_.push_back(source.scalar_type());
  }

  std::string name() const override { return "DropcastBackward"; }

 private:
  autograd::variable_list apply(autograd::variable_list&& gradients) override {
    return cast_each(gradients, source_dtypes_);
  }

  c10::SmallVector<c10::ScalarType, 8> source_dtypes_;
};

// Newer releases of PyTorch hold nodes by intrusive_ptr rather than shared_ptr.
template <typename Held = decltype(autograd::Edge::function), typename Made = CastBackward>
auto make_node() {
  if constexpr (std::is_same_v<Held, std::shared_ptr<autograd::Node>>) {
    return std::make_shared<Made>();
  } else {
    return c10::make_intrusive<Made>();
  }
}

}  // namespace

void record_casts(at::TensorList sources, at::TensorList copies) {
  if (!at::GradMode::is_enabled()) return;
  decltype(make_node()) node;
  for (size_t i = 0; i < sources.size(); ++i) {
    if (!sources[i].requires_grad()) continue;
    if (!node) node = make_node();
    node->add(sources[i]);
  }
  // Only now: a node's edges are fixed once another node can point to it.
  for (size_t i = 0; i < sources.size(); ++i) {
    if (!sources[i].requires_grad()) continue;
    autograd::impl::set_gradient_edge(copies[i], {node, node->add_input_metadata(copies[i])});
  }
}

}  // namespace dropcast::kernels
