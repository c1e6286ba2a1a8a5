#include "dispatcher/torch/attention_choice.h"

#include <ATen/Context.h>

#include "dispatcher/torch/patches.h"

namespace dropcast::internals {
namespace {

bool (*is_cudnn_unwanted)() = nullptr;

bool is_cudnn_attention_enabled(const at::Context* context) {
  return !is_cudnn_unwanted() && context->userEnabledCuDNNSDP();
}

}  // namespace

bool keep_attention_from_cudnn(bool (*is_unwanted)()) {
  is_cudnn_unwanted = is_unwanted;
  return Patch("userEnabledCuDNNSDP").redirect_imports(is_cudnn_attention_enabled);
}

}  // namespace dropcast::internals
