#include "dispatcher/internals/functional_collectives.h"

#include <ATen/core/dispatch/Dispatcher.h>

namespace dropcast::internals {

void await_collective_on(const at::Tensor& tensor) {
  std::vector<c10::IValue> stack{tensor};
  c10::Dispatcher::singleton()
      .findSchemaOrThrow("_c10d_functional::wait_tensor", "")
      .callBoxed(stack);
}

}  // namespace dropcast::internals
