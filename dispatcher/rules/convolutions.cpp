#include "dispatcher/rules/convolutions.h"

#include <ATen/Context.h>

#include "dispatcher/call/operands.h"
#include "dispatcher/deferred/window.h"
#include "kernels/launch.h"
#include "kernels/layout.h"
#include "policies/fusible.h"

namespace dropcast {
namespace {

constexpr size_t kBiasIndex = 2;

// Other kernels than cuDNN's add the bias before they round, at no cost.
bool may_add_bias_later(const Call& call) {
  const at::Tensor input = call.tensor(0);
  const at::Tensor weight = call.tensor(1);
  const at::Tensor bias = call.tensor(kBiasIndex);
  if (!bias.defined() || !is_16bit(bias.scalar_type()) ||
      !kernels::may_bypass_dispatcher({input, weight, bias}) || input.dim() != weight.dim() ||
      !kernels::is_channels_last(input) || !at::globalContext().userEnabledCuDNN() ||
      !deferred::is_open_for_tensor(input)) {
    return false;
  }
  const int64_t channels = is_transposed_convolution(call)
                               ? weight.size(1) * call.argument("groups")->toInt()
                               : weight.size(0);
  return bias.sizes() == at::IntArrayRef(channels) &&
         deferred::is_worth_it(input.numel() / input.size(1) * channels, kSmallestBandedSum);
}

void run_then_add_bias(Call& call, bool auto_channels_last) {
  const at::Tensor bias = call.tensor(kBiasIndex);
  call.set_argument(kBiasIndex, c10::IValue());
  call.run();
  const deferred::OfferOwnOperators offer;
  call.replace_results([&](const at::Tensor& result) {
    if (auto_channels_last) kernels::pass_layout_to_gradients(result);
    at::DimVector by_channel(result.dim() - 1, 1);
    by_channel[0] = bias.size(0);
    return result.add(bias.view(by_channel));
  });
}

}  // namespace

void run_convolution(Call& call) {
  const bool auto_channels_last = kernels::is_auto_channels_last(call.tensor(0));
  may_add_bias_later(call) ? run_then_add_bias(call, auto_channels_last) : call.run();
  if (auto_channels_last) call.visit_results(kernels::inherit_layout);
}

}  // namespace dropcast
