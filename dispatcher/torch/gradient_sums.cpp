#include "dispatcher/torch/gradient_sums.h"

#include <torch/csrc/autograd/input_buffer.h>

#include "dispatcher/torch/patches.h"

namespace dropcast::internals {
namespace {

using torch::autograd::InputBuffer;
using MaybeStream = std::optional<c10::Stream>;

bool (*wants_new_sum)(const at::Tensor&) = nullptr;
void (*real_add_gradient)(InputBuffer*, size_t, at::Tensor&&, const MaybeStream&,
                          const MaybeStream&, void*) = nullptr;

void add_gradient(InputBuffer* gradients, size_t position, at::Tensor&& gradient,
                  const MaybeStream& producer, const MaybeStream& consumer, void* node) {
  const at::Tensor& first = gradients->buffer.at(position);
  const bool is_sum = first.defined() && gradient.defined();
  // The engine writes only to a tensor that nobody else holds.
  const at::Tensor held = is_sum && wants_new_sum(gradient) ? first : at::Tensor();
  real_add_gradient(gradients, position, std::move(gradient), producer, consumer, node);
}

}  // namespace

bool sum_gradients_out_of_place(bool (*wanted)(const at::Tensor& gradient)) {
  wants_new_sum = wanted;
  return Patch("InputBuffer::add").interpose(real_add_gradient, add_gradient);
}

}  // namespace dropcast::internals
