#include <ATen/ops/add.h>
#include <ATen/ops/scalar_tensor.h>

#include "dispatcher/autocast/rules.h"
#include "dispatcher/autocast/solver_inputs.h"
#include "dispatcher/call/numbers.h"
#include "dispatcher/call/operands.h"
#include "dispatcher/layers/attention.h"
#include "dispatcher/layers/attention_masks.h"
#include "dispatcher/layers/convolution_choices.h"
#include "dispatcher/layers/fp16_layer.h"
#include "dispatcher/layers/fp8_layer.h"
#include "dispatcher/layers/gram.h"
#include "dispatcher/layers/guard.h"
#include "dispatcher/layers/layer_dtype.h"
#include "dispatcher/layers/lowering.h"
#include "dispatcher/layers/model_maths.h"
#include "dispatcher/layers/odd_sizes.h"
#include "dispatcher/layers/own_layers.h"
#include "dispatcher/plan/skip_reasons.h"
#include "dispatcher/tensors/cast.h"
#include "dispatcher/tensors/history.h"
#include "dispatcher/torch/device.h"
#include "dispatcher/torch/raw_tensor.h"
#include "dispatcher/torch/streams.h"
#include "dispatcher/weights/weight_cache.h"
#include "rnn/flat_weights.h"

namespace dropcast {
namespace {

// Replaces a recurrent layer's weights with pieces of one buffer in cuDNN's layout.
void flatten_weights(Call& call, Dtype dtype) {
  const auto& slots = call.plan().tensors;
  const uint32_t index = slots.back().index;
  std::vector<at::Tensor> weights = call.argument(index).toTensorVector();
  if (!rnn::runs_on_cudnn(weights, dtype) || operators_are_observed()) return;
  bool needs_cast = false;
  for (at::Tensor& weight : weights) {
    if (!is_plain(weight) || weight.device() != weights[0].device()) return;
    weight = weight.contiguous();
    if (!is_plain_run(weight) || !is_castable(weight.scalar_type())) return;
    needs_cast = needs_cast || weight.scalar_type() != dtype;
  }
  // PyTorch flattens a job's own weights too, except in bf16.
  if (!needs_cast && !is_16bit(dtype)) return;

  const rnn::Architecture architecture{
      .cell = rnn::cell_of(OperatorId::parse(call.plan().name, "").name),
      .layers = call["num_layers"].toInt(),
      .bidirectional = call["bidirectional"].toBool(),
      .has_biases = call["has_biases"].toBool(),
  };
  const Packing* const packing = rnn::cudnn_packing(architecture, weights, dtype);
  if (packing == nullptr || rnn::is_packed(weights, *packing, dtype)) return;
  c10::Storage buffer = weight_cache::fetch(weights, *packing, dtype);
  if (!buffer) buffer = pack(weights, *packing, dtype);
  call.set_argument(index, unpack(buffer, weights, *packing, dtype));
}

void run_remembering_factors(Call& call) {
  const Call::Arguments factors = call.save_arguments();
  call.run();
  call.visit_results([&](const at::Tensor& product) {
    remember_factors(product, factors[0].toTensor(), factors[1].toTensor());
  });
}

void run_by_aten(Call& call, Lowering& lowering, sharded_weights::Copies& uncached) {
  const Dtype dtype = lowering.dtype();
  const bool lowered = lowering.is_lowered();
  const Form form = call.plan().policy.form;
  if (form == Form::recurrent) flatten_weights(call, dtype);
  std::optional<AttentionRoute> route;
  if (form == Form::attention && lowered) {
    route.emplace(call);
    fit_attention_mask(call, dtype);
  }
  lowering.cast_arguments(uncached);
  call.visit([](const Slot& /*slot*/, const at::Tensor& tensor) { materialize(tensor); });
  const bool own = is_16bit(dtype) && !lowered && call.context().phase == Phase::forward;
  if (own && is_small_matmul(call)) return run_remembering_factors(call);
  if (form == Form::convolution) return run_atens_convolution(call);
  if (dtype == Dtype::Float && call.context().phase == Phase::forward && run_gram_product(call))
    return;
  route ? route->run(call) : call.run();
}

void run_layer(Call& call, Lowering& lowering) {
  sharded_weights::Copies uncached;
  if (!lowering.is_lowered()) return run_by_aten(call, lowering, uncached);
  const bool only_casts = lowering.rung() == Rung::lowered && !lowering.scales();
  const Padding padding(call, only_casts ? lowering.dtype() : Dtype::Float);
  if (!run_own_lowered_layer(call, lowering, uncached)) {
    const auto by_aten = [&] { run_by_aten(call, lowering, uncached); };
    lowering.scales() ? run_with_scaled_operands(call, lowering, uncached, by_aten) : by_aten();
  }
  padding.crop_result(call);
  if (uncached.empty()) return;
  std::vector<at::Tensor> results;
  call.visit_results([&](const at::Tensor& result) { results.push_back(result); });
  uncached.free_until_backward(results);
}

// An fp32 addend that is no layer's bias can be far larger than the product, as ALiBi's is.
bool has_wide_addend(const Call& call) {
  if (!call.plan().has_addend || call.find("use_gelu") != nullptr) return false;
  const at::Tensor& addend = call.input();
  return addend.scalar_type() == Dtype::Float && addend.dim() > 0 && !is_parameter(addend) &&
         !is_zero(call["beta"]) && !is_linear_layer(call);
}

void run_then_add(Call& call, Lowering& lowering) {
  const at::Tensor addend = call.input();
  const c10::Scalar beta = call["beta"].toScalar();
  call.set("self", at::scalar_tensor(0, addend.options().dtype(lowering.dtype())));
  call.set("beta", 0);
  run_layer(call, lowering);
  // As the operator would, this refuses an addend that is larger than the product.
  call.replace_results(
      [&](const at::Tensor& product) { return at::add(product, addend.expand_as(product), beta); });
}

void run_in(Call& call, Lowering& lowering) {
  const bool adds_later =
      lowering.hides_16_bits() && lowering.rung() == Rung::lowered && has_wide_addend(call);
  adds_later ? run_then_add(call, lowering) : run_layer(call, lowering);
}

// The tensors' GPU need not be the thread's current one.
void note_stream_of(const Call& call) {
  std::optional<c10::Device> gpu;
  call.visit([&](const Slot& /*slot*/, const at::Tensor& tensor) {
    if (!gpu && tensor.is_cuda()) gpu = tensor.device();
  });
  if (gpu) note_stream(current_stream(*gpu));
}

void run_and_hand_over(Call& call, const Guard& guard) {
  const auto [dtype, lowered, rung] = guard.choice();
  const bool is_forward = call.context().phase == Phase::forward;
  Lowering lowering(call, guard.choice());
  if (lowering.scales()) {
    lowering.on_lost_rows = guard.listener_for_lost_rows();
    return run_layer(call, lowering);
  }
  if (dtype == Dtype::Half && is_forward && thread_mode().is_fp16()) {
    run_with_scaled_gradients(call, [&] { run_in(call, lowering); });
  } else if (!is_forward || !may_use_fp8() ||
             !run_in_fp8(call, rung == Rung::lowered ? dtype : Dtype::Float)) {
    run_in(call, lowering);
  }
  lowering.hand_over_results();
}

}  // namespace

void apply_lower(Call& call) {
  // The tensor that is written to has the say: addmm_ into fp32 is an fp32 product.
  if (call.plan().writes) return apply_fp32(call);
  if (call.dtypes().stored.all().empty()) return call.run();

  LayerDtype wanted = choose_layer_dtype(call);
  if (scales_operands(call, wanted) && !can_be_scaled(call)) {
    note_skip_reason(SkipReason::beyond_fp16);
    wanted = {Dtype::Float, false};
  }
  if (wanted.lowered) note_stream_of(call);
  Guard guard(call, wanted, [&] {
    Lowering trial(call, wanted);
    run_in(call, trial);
  });
  const auto [dtype, lowered, rung] = guard.choice();
  const bool counts = is_16bit(dtype) && (lowered || call.dtypes().mixed());
  run_and_hand_over(call, guard);
  if (counts) {
    call.note_lowered();
  } else if (is_16bit(dtype)) {
    note_skip_reason(SkipReason::already_16bit);
  }
  guard.follow_result();
}

}  // namespace dropcast
