// Max pooling of images that are stored channels-last. It saves one byte for each result, where
// ATen saves eight and the input.
#pragma once

#include <ATen/core/Tensor.h>

namespace dropcast {

// The arguments of max_pool2d.
struct MaxPool {
  at::Tensor input;
  at::DimVector kernel;
  at::DimVector stride;
  at::DimVector padding;
  at::DimVector dilation;
  bool rounds_up;

  // Undefined leaves the call, and any error in it, to ATen.
  at::Tensor run() const;
};

}  // namespace dropcast
