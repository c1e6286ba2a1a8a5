// Makes a node of autograd's graph.
#pragma once

#include <torch/csrc/autograd/function.h>

namespace dropcast {

// Newer releases of PyTorch hold nodes by intrusive_ptr, not shared_ptr.
template <typename Made, typename Held = decltype(torch::autograd::Edge::function)>
auto make_node() {
  if constexpr (std::is_same_v<Held, std::shared_ptr<torch::autograd::Node>>) {
    return std::make_shared<Made>();
  } else {
    return c10::make_intrusive<Made>();
  }
}

}  // namespace dropcast
