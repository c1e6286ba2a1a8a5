// The bf16 copies that an optimizer's update writes beside the weights. See Note [Optimizer
// updates].
#pragma once

#include "dispatcher/weights/registry.h"

namespace dropcast::weight_cache {

class NewCopies {
 public:
  // A weight gets one if its former copy has been used.
  NewCopies(at::TensorList weights, c10::Stream stream);

  // 0 for a weight that gets none.
  uintptr_t address_for(size_t weight) const;
  // Once the update is launched, and its writes have been noted.
  void publish();

 private:
  at::TensorList weights_;
  c10::Stream stream_;
  std::vector<Registry::Refill> refills_;
};

}  // namespace dropcast::weight_cache
