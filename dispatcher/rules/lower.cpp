#include <ATen/ops/add.h>
#include <ATen/ops/scalar_tensor.h>

#include "dispatcher/cache/activation_cache.h"
#include "dispatcher/cache/weight_cache.h"
#include "dispatcher/call/operands.h"
#include "dispatcher/call/skip_reasons.h"
#include "dispatcher/internals/python_class.h"
#include "dispatcher/layout/channels_last.h"
#include "dispatcher/rules/attention.h"
#include "dispatcher/rules/attention_masks.h"
#include "dispatcher/rules/convolutions.h"
#include "dispatcher/rules/fp16_layer.h"
#include "dispatcher/rules/fp8_layer.h"
#include "dispatcher/rules/fused.h"
#include "dispatcher/rules/gram.h"
#include "dispatcher/rules/layer_dtype.h"
#include "dispatcher/rules/model_maths.h"
#include "dispatcher/rules/numbers.h"
#include "dispatcher/rules/odd_sizes.h"
#include "dispatcher/rules/rules.h"
#include "dispatcher/rules/solver_inputs.h"
#include "dispatcher/rules/stand_ins.h"
#include "dispatcher/state/job.h"
#include "dispatcher/state/options.h"
#include "kernels/autograd.h"
#include "kernels/cast.h"
#include "kernels/device.h"
#include "kernels/layout.h"
#include "kernels/raw_tensor.h"
#include "kernels/streams.h"
#include "rnn/flat_weights.h"

namespace dropcast {
namespace {

// Replaces a recurrent layer's weights with pieces of one buffer in cuDNN's layout.
void flatten_weights(Call& call, Dtype dtype) {
  const auto& slots = call.plan().tensors;
  const uint32_t index = slots.back().index;
  std::vector<at::Tensor> weights = call.argument(index).toTensorVector();
  if (!rnn::runs_on_cudnn(weights, dtype) || kernels::operators_are_observed()) return;
  bool needs_cast = false;
  for (at::Tensor& weight : weights) {
    if (!kernels::is_plain(weight) || weight.device() != weights[0].device()) return;
    weight = weight.contiguous();
    if (!kernels::is_plain_run(weight) || !is_castable(weight.scalar_type())) return;
    needs_cast = needs_cast || weight.scalar_type() != dtype;
  }
  // PyTorch flattens a job's own weights too, except in bf16.
  if (!needs_cast && !is_16bit(dtype)) return;

  const rnn::Architecture architecture{
      .cell = rnn::cell_of(OperatorId::parse(call.plan().name, "").name),
      .layers = call.argument("num_layers")->toInt(),
      .bidirectional = call.argument("bidirectional")->toBool(),
      .has_biases = call.argument("has_biases")->toBool(),
  };
  const kernels::Packing* const packing = rnn::cudnn_packing(architecture, weights, dtype);
  if (packing == nullptr || rnn::is_packed(weights, *packing, dtype)) return;
  c10::Storage buffer = weight_cache::fetch(weights, *packing, dtype);
  if (!buffer) buffer = kernels::pack(weights, *packing, dtype);
  call.set_argument(index, kernels::unpack(buffer, weights, *packing, dtype));
}

bool is_cached_operand(const Call& call, const Slot& slot, const at::Tensor& tensor) {
  // Without grad, a product's weight looks like any activation, and so does addmm's addend.
  const bool by_position = call.plan().policy.form != Form::product &&
                           (slot.role == Role::weight || slot.role == Role::bias);
  const bool is_input =
      slot.index == 0 && call.plan().policy.form != Form::product && !call.plan().has_addend;
  return by_position || (!is_input && is_parameter(tensor));
}

// baddbmm's addend is an attention mask, under another name.
bool is_mask(const Call& call, const Slot& slot) {
  return slot.role == Role::mask ||
         (slot.index == 0 && call.plan().policy.form == Form::product && call.plan().has_addend);
}

void cast_arguments(Call& call, Dtype dtype, bool lowered, sharded_weights::Copies& uncached) {
  c10::SmallVector<at::Tensor, 4> weights;
  c10::SmallVector<at::Tensor, 4> copies;
  call.replace([&](const Slot& slot, const at::Tensor& tensor, size_t /*position*/) {
    if (lowered && slot.index == 0 && should_be_channels_last(call, dtype)) {
      return kernels::cast_to_channels_last(tensor, dtype);
    }
    if (tensor.scalar_type() == dtype) return at::Tensor();
    if (is_mask(call, slot)) return kernels::cast(tensor, dtype, kernels::Overflow::saturate);
    if (!is_cached_operand(call, slot, tensor)) {
      at::Tensor shared = activation_cache::fetch(tensor, dtype, /*reader=*/nullptr);
      if (!shared.defined()) return call.cast_copy(slot, tensor, dtype);
      kernels::record_casts(tensor, shared);
      return shared;
    }
    c10::Storage cached = weight_cache::fetch(tensor, dtype);
    if (!cached) {
      at::Tensor copy = call.cast_copy(slot, tensor, dtype);
      uncached.add(tensor, copy);
      return copy;
    }
    weights.push_back(tensor);
    return copies.emplace_back(kernels::tensor_on(std::move(cached), 0, dtype, tensor));
  });
  kernels::record_casts(weights, copies);
}

void run_remembering_factors(Call& call) {
  const Call::Arguments factors = call.save_arguments();
  call.run();
  call.visit_results([&](const at::Tensor& product) {
    remember_factors(product, factors[0].toTensor(), factors[1].toTensor());
  });
}

void run_unfused(Call& call, Dtype dtype, bool lowered, sharded_weights::Copies& uncached) {
  const Form form = call.plan().policy.form;
  if (form == Form::recurrent) flatten_weights(call, dtype);
  std::optional<AttentionRoute> route;
  if (form == Form::attention && lowered) {
    route.emplace(call);
    fit_attention_mask(call, dtype);
  }
  cast_arguments(call, dtype, lowered, uncached);
  call.visit([](const Slot& /*slot*/, const at::Tensor& tensor) { kernels::finish(tensor); });
  const bool own = is_16bit(dtype) && !lowered && call.context().phase == Phase::forward;
  if (own && is_small_matmul(call)) return run_remembering_factors(call);
  if (form == Form::convolution) return run_convolution(call);
  if (dtype == Dtype::Float && call.context().phase == Phase::forward && run_gram_product(call))
    return;
  route ? route->run(call) : call.run();
}

void run_layer(Call& call, Dtype dtype, bool lowered, Fp16Layer* fp16) {
  sharded_weights::Copies uncached;
  if (!lowered) return run_unfused(call, dtype, lowered, uncached);
  const Padding padding(call, dtype);
  if (fp16 != nullptr && padding.is_used()) fp16->follow_padding();
  if (!run_fused_layer(call, dtype, uncached)) run_unfused(call, dtype, lowered, uncached);
  if (fp16 != nullptr) fp16->keep_finite();
  padding.crop_result(call);
  if (uncached.empty()) return;
  std::vector<at::Tensor> results;
  call.visit_results([&](const at::Tensor& result) { results.push_back(result); });
  uncached.free_until_backward(results);
}

// An fp32 addend that is no layer's bias can be far larger than the product, as ALiBi's is.
bool has_wide_addend(const Call& call) {
  if (!call.plan().has_addend || call.argument("use_gelu") != nullptr) return false;
  const at::Tensor& addend = call.argument(0).toTensor();
  return addend.scalar_type() == Dtype::Float && addend.dim() > 0 && !is_parameter(addend) &&
         !is_zero(*call.argument("beta")) && !is_linear_layer(call);
}

void run_then_add(Call& call, Dtype dtype, Fp16Layer* fp16) {
  constexpr size_t kBeta = 3;
  const at::Tensor addend = call.tensor(0);
  const c10::Scalar beta = call.argument(kBeta).toScalar();
  call.set_argument(0, at::scalar_tensor(0, addend.options().dtype(dtype)));
  call.set_argument(kBeta, 0);
  run_layer(call, dtype, /*lowered=*/true, fp16);
  // As the operator would, this refuses an addend that is larger than the product.
  call.replace_results(
      [&](const at::Tensor& product) { return at::add(product, addend.expand_as(product), beta); });
}

// A DTensor's shards are summed across ranks, and handed out, where no mark on it can be seen.
bool has_sharded_result(const Call& call) {
  bool found = false;
  call.visit_results(
      [&](const at::Tensor& result) { found = found || internals::is_dtensor(result); });
  return found;
}

void run_in(Call& call, Dtype dtype, bool lowered, Fp16Layer* fp16) {
  lowered&& has_wide_addend(call) ? run_then_add(call, dtype, fp16)
                                  : run_layer(call, dtype, lowered, fp16);
}

// The tensors' GPU need not be the thread's current one.
void note_stream_of(const Call& call) {
  std::optional<c10::Device> gpu;
  call.visit([&](const Slot& /*slot*/, const at::Tensor& tensor) {
    if (!gpu && tensor.is_cuda()) gpu = tensor.device();
  });
  if (gpu) kernels::note_stream(kernels::current_stream(*gpu));
}

void run_in_fp32(Call& call) {
  note_skip_reason(SkipReason::beyond_fp16);
  call.use_plan(plan_for(call.op(), Rule::fp32));
  apply_fp32(call);
}

}  // namespace

void apply_lower(Call& call) {
  // The tensor that is written to has the say: addmm_ into fp32 is an fp32 product.
  if (call.plan().writes) return apply_fp32(call);
  if (call.dtypes().stored.all().empty()) return call.run();

  const LayerDtype choice = choose_layer_dtype(call);
  const auto [dtype, lowered] = choice;
  const bool counts = is_16bit(dtype) && (lowered || call.dtypes().mixed());
  if (lowered) note_stream_of(call);
  if (lowered && call.plan().policy.form == Form::attention) copy_attention_arguments(call);
  if (dtype == Dtype::Half && call.context().phase == Phase::forward && thread_mode().is_fp16()) {
    Fp16Layer layer(call, lowered);
    if (!layer.run([&] { run_in(call, choice.dtype, choice.lowered, &layer); }))
      return run_in_fp32(call);
  } else if (call.context().phase != Phase::forward || !may_use_fp8() || !run_in_fp8(call, dtype)) {
    if (lowered && wants_fp32_outputs()) narrow_stand_ins(call, dtype);
    run_in(call, dtype, lowered, nullptr);
  }

  if (counts) {
    call.note_lowered();
  } else if (is_16bit(dtype)) {
    note_skip_reason(SkipReason::already_16bit);
  }
  if (!lowered) return;
  call.mark_results();
  if (wants_fp32_outputs() || has_sharded_result(call)) return widen_results(call);
  Job::learn(Fact::has_lowered_tensors);
}

}  // namespace dropcast
