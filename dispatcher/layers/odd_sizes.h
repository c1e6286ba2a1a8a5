// Pads the operands of a product with zeros, and crops its result. Both are differentiable steps in
// the window, so the backward products are padded too.
#pragma once

#include "dispatcher/call/call.h"

namespace dropcast {

class Padding {
 public:
  // Changes the arguments of a lowered call, if that pays.
  Padding(Call& call, Dtype dtype);
  void crop_result(Call& call) const;

 private:
  int64_t rows_ = 0;
  int64_t columns_ = 0;
};

}  // namespace dropcast
