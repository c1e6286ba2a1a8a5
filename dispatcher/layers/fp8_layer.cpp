#include "dispatcher/layers/fp8_layer.h"

#include "dispatcher/call/numbers.h"
#include "dispatcher/call/operands.h"
#include "dispatcher/launch/launch.h"
#include "dispatcher/layers/fp8_linear.h"
#include "dispatcher/layers/heads.h"
#include "dispatcher/layers/lowering.h"
#include "dispatcher/lazy/copies.h"
#include "dispatcher/lazy/ops/reductions.h"
#include "dispatcher/state/job.h"
#include "dispatcher/state/options.h"
#include "dispatcher/torch/device.h"
#include "dispatcher/torch/profiler_range.h"
#include "dispatcher/weights/activation_cache.h"
#include "dispatcher/weights/weight_cache.h"

namespace dropcast {
namespace {

LayerSizes sizes_of(const LinearCall& layer) {
  const auto& [input, weight, bias, order] = layer;
  return {input.numel() / input.size(-1), input.size(-1),
          weight.size(order == WeightOrder::out_in ? 0 : 1)};
}

bool has_parameter(const LinearCall& layer) {
  return is_parameter(layer.weight) || is_python_parameter(layer.weight);
}

std::optional<LinearCall> arguments_of(const Call& call) {
  if (std::optional<LinearCall> layer = as_linear_call(call)) return layer;
  if (!call.plan().policy.has(kIsMatmul) || call.plan().name == "aten::bmm") return std::nullopt;
  LinearCall product{call.left_factor(), call.right_factor(), {}, WeightOrder::in_out};
  const bool has_its_dimensions = product.input.dim() == 2 || call.plan().name != "aten::mm";
  return has_its_dimensions && has_parameter(product) ? std::optional(product) : std::nullopt;
}

// A weight that is computed at each call has nowhere to keep its verdict, which a checkpoint needs.
std::optional<LinearCall> linear_layer_in(const Call& call) {
  std::optional<LinearCall> layer = arguments_of(call);
  if (!layer) return std::nullopt;
  const auto& [input, weight, bias, order] = *layer;
  if (!may_bypass_dispatcher({input, weight, bias}) || !are_castable({input, weight, bias}) ||
      (call.plan().has_addend && input.dim() != 2) || !layer->has_fitting_sizes()) {
    return std::nullopt;
  }
  const bool may_last = base_of(weight).is_leaf() && !saved_tensors_are_hooked();
  return !is_activation(lineage_among_weights(weight)) && (has_parameter(*layer) || may_last)
             ? layer
             : std::nullopt;
}

Recipe wanted_for(const Call& call, const LinearCall& layer) {
  const GivenRule* const of_line = call.rule_of_line();
  for (const Recipe ruled : {of_line != nullptr ? of_line->recipe : Recipe::automatic,
                             this_thread().recipe_of_module, call.plan().recipe}) {
    if (ruled != Recipe::automatic) return ruled;
  }
  return thread_mode().is_fp8() && has_parameter(layer) ? Recipe::automatic : Recipe::bf16;
}

// The emulation is never faster, so it takes the layers that a GPU would at a large batch.
bool takes_fp8(Recipe recipe, const LayerSizes& sizes, c10::Device device) {
  if (!is_fp8_width(sizes.inputs) || !is_fp8_width(sizes.outputs)) return false;
  if (recipe != Recipe::automatic) return recipe == Recipe::fp8;
  return device.is_cpu() ? fp8_pays_with_enough_rows(sizes) : fp8_pays(sizes);
}

bool has_fp8_or_says_so(c10::Device device) {
  if (has_fp8(device)) return true;
  if (!Job::knows(Fact::lacks_fp8)) {
    Job::learn(Fact::lacks_fp8);
    tell_user(info_of(device).multiprocessors > 0
                  ? "this GPU has no FP8, which needs compute capability 8.9, so layers run in bf16"
                  : "FP8 needs dropcast's kernels on this GPU, so layers run in bf16");
  }
  return false;
}

Fp8Pair fp8_input(const LinearCall& layer, Fp8Wish wish) {
  const void* const reader = layer.weight.const_data_ptr();
  const auto suits = [&](const activation_cache::Scaled& held) {
    const auto* const pair = std::get_if<Fp8Pair>(&held);
    return pair != nullptr && pair->straight.width == layer.input.size(-1) &&
           (pair->transposed.bytes.defined() || !wish.transposed);
  };
  return std::get<Fp8Pair>(activation_cache::fetch_scaled(layer.input, reader, suits, [&] {
    // The window writes a pending fp32 input in bf16 alone.
    const at::Tensor values = short_rows(layer.input, Dtype::BFloat16, reader).values;
    const at::Tensor matrix = as_matrix(values);
    const at::Tensor maxima = lazy::record_maxima(matrix);
    Fp8Pair pair;
    lazy::read_values(matrix,
                      [&](const at::Tensor& stored) { pair = quantise(stored, wish, maxima); });
    return activation_cache::Scaled(std::move(pair));
  }));
}

void sample(const Fp8Linear& linear, precision::Fp8Choice& choice, const Call& call) {
  const ProfilerRange range("dropcast::guard");
  const double error = linear.sampled_error();
  if (error > kLargestFp8Error) choice.move_back(current_site(call.plan().name), error);
}

bool try_in_fp8(Call& call, const LinearCall& layer, precision::Fp8Choice& choice) {
  const c10::Device device = layer.input.device();
  const Recipe wanted = wanted_for(call, layer);
  if (!has_fp8_or_says_so(device) || !takes_fp8(choice.decide(wanted), sizes_of(layer), device)) {
    return false;
  }
  const LoweredArgument bias =
      layer.bias.defined() ? cast_afresh(layer.bias, Dtype::BFloat16) : LoweredArgument();
  Fp8Linear linear(layer.input, layer.weight, bias, layer.order);
  linear.multiply(fp8_input(layer, linear.wish_for_input()), weight_cache::fetch_fp8(layer.weight));
  if (internals::backward_pass_id() < 0 && !is_capturing(current_stream(device)) &&
      choice.is_due_for_a_sample()) {
    sample(linear, choice, call);
    if (choice.decide(wanted) == Recipe::bf16) return false;
  }
  call.finish_with(linear.finish());
  call.note_fp8();
  return true;
}

}  // namespace

bool may_use_fp8() {
  return (thread_mode().is_fp8() || user_rules().asks_for_fp8()) && !is_in_compiled_node();
}

bool run_in_fp8(Call& call, Dtype dtype) {
  const std::optional<LinearCall> layer = linear_layer_in(call);
  const auto choice =
      layer ? precision::Fp8Choice::of(layer->weight, sizes_of(*layer).outputs) : nullptr;
  if (!layer || !choice) {
    heads::note_other_layer();
    return false;
  }
  heads::note_linear_layer(choice, sizes_of(*layer));
  const bool has_run = dtype == Dtype::BFloat16 && try_in_fp8(call, *layer, *choice);
  choice->note_call();
  // As if it were written to: a frozen weight's copy in FP8 would otherwise stay for good.
  if (!has_run && choice->has_just_left_fp8())
    weight_cache::Writes(/*finish_later=*/true).add(layer->weight);
  return has_run;
}

}  // namespace dropcast
