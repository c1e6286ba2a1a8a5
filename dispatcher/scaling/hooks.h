// Shows true gradients to the hooks of nodes that get scaled ones, for the length of one pass.
#pragma once

#include <optional>

#include "dispatcher/scaling/graph.h"

namespace dropcast::scaling {

class WrappedHooks {
 public:
  // With no scale, the hooks are not called at all: the job must not notice a trial.
  WrappedHooks(const Graph& graph, std::optional<double> scale);
  WrappedHooks(const WrappedHooks&) = delete;
  WrappedHooks& operator=(const WrappedHooks&) = delete;
  ~WrappedHooks();

 private:
  const Graph& graph_;
};

// fp16 cannot hold a true gradient.
constexpr Dtype dtype_of_true_gradient(Dtype scaled) {
  return scaled == Dtype::Half ? Dtype::Float : scaled;
}

}  // namespace dropcast::scaling
