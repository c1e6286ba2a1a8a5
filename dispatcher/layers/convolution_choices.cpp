#include "dispatcher/layers/convolution_choices.h"

#include <ATen/Context.h>

#include "dispatcher/call/operands.h"
#include "dispatcher/launch/launch.h"
#include "dispatcher/lazy/window.h"
#include "dispatcher/state/options.h"
#include "dispatcher/tensors/cast.h"
#include "dispatcher/tensors/formats.h"
#include "policies/fusible.h"

namespace dropcast {
namespace {

void run_then_add_bias(Call& call) {
  const at::Tensor bias = call.tensor("bias");
  call.set("bias", c10::IValue());
  call.run();
  const lazy::OfferOwnOperators offer;
  call.replace_results(
      [&](const at::Tensor& result) { return result.add(bias.view(channel_sizes(result))); });
}

void run_in_fp32_and_round(Call& call) {
  call.read_dtypes();
  const Dtype dtype = call.dtypes().stored.result();
  call.cast_all(widened(dtype));
  call.run();
  call.replace_results([&](const at::Tensor& result) { return cast(result, dtype); });
}

bool is_plainly_contiguous(const at::Tensor& tensor) {
  return tensor.is_contiguous() && tensor.suggest_memory_format() == c10::MemoryFormat::Contiguous;
}

}  // namespace

// oneDNN's 16-bit kernels give NaN for some 3-D convolutions on AMD's processors, and wrong second
// derivatives with AMX.
bool is_unsafe_in_16_bits(const Call& call) {
  if (call.device() != c10::kCPU) return false;
  return call.plan().policy.form == Form::convolution_gradient || call.right_factor().dim() == 5;
}

// Other kernels than cuDNN's add the bias before they round, at no cost.
bool may_add_bias_later(const Call& call, const at::Tensor& input) {
  const at::Tensor& weight = call.right_factor();
  const c10::IValue* const given = call.find("bias");
  if (given == nullptr || !given->isTensor()) return false;
  const at::Tensor& bias = given->toTensor();
  if (!bias.defined() || !is_16bit(input.scalar_type()) ||
      !may_bypass_dispatcher({input, weight, bias}) || input.dim() != weight.dim() ||
      !is_channels_last(input) || !at::globalContext().userEnabledCuDNN() ||
      !lazy::is_open_for_tensor(input)) {
    return false;
  }
  const int64_t channels =
      is_transposed_convolution(call) ? weight.size(1) * call["groups"].toInt() : weight.size(0);
  return bias.sizes() == at::IntArrayRef(channels) &&
         lazy::is_worth_it(input.numel() / input.size(1) * channels, kSmallestBandedSum);
}

bool runs_channels_last(const Call& call) {
  // Smaller convolutions cost a launch, whatever their layout.
  constexpr int64_t kSmallestInput = int64_t{1} << 15;
  if (call.plan().policy.form != Form::convolution || options().keeps_layout) return false;
  const at::Tensor& input = call.input();
  const at::Tensor& weight = call.right_factor();
  // Only the window can hand the job a result in its own layout at no cost.
  return may_bypass_dispatcher({input, weight}) && lazy::may_defer(input) &&
         (input.dim() == 4 || input.dim() == 5) && weight.dim() == input.dim() &&
         input.suggest_memory_format() == c10::MemoryFormat::Contiguous &&
         is_plainly_contiguous(weight) &&
         ((input.is_contiguous() && input.numel() >= kSmallestInput) ||
          as_stored(input).stride(1) < input.stride(1));
}

void run_atens_convolution(Call& call) {
  if (is_unsafe_in_16_bits(call)) return run_in_fp32_and_round(call);
  const bool adds_later =
      call.plan().policy.form == Form::convolution && may_add_bias_later(call, call.input());
  adds_later ? run_then_add_bias(call) : call.run();
}

}  // namespace dropcast
