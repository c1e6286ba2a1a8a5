#include "dispatcher/layers/lowering.h"

#include <c10/core/GradMode.h>

#include <atomic>

#include "dispatcher/call/operands.h"
#include "dispatcher/launch/launch.h"
#include "dispatcher/layers/attention.h"
#include "dispatcher/layers/convolution_choices.h"
#include "dispatcher/lazy/window.h"
#include "dispatcher/state/options.h"
#include "dispatcher/tensors/cast.h"
#include "dispatcher/tensors/formats.h"
#include "dispatcher/torch/tracing.h"
#include "dispatcher/weights/activation_cache.h"
#include "dispatcher/weights/weight_cache.h"

namespace dropcast {
namespace {

std::atomic<int64_t> relaid_inputs{0};

bool is_layers_input(const Call& call, const Slot& slot) {
  return slot.index == 0 && call.plan().policy.form != Form::product && !call.plan().has_addend;
}

// baddbmm's addend is an attention mask, under another name.
bool is_mask(const Call& call, const Slot& slot) {
  return slot.role == Role::mask ||
         (slot.index == 0 && call.plan().policy.form == Form::product && call.plan().has_addend);
}

bool has_16bit_operand(const Call& call) {
  bool found = false;
  call.visit([&](const Slot& slot, const at::Tensor& tensor) {
    found = found ||
            (is_16bit(tensor.scalar_type()) && (slot.role != Role::mask || tensor.requires_grad()));
  });
  return found;
}

bool is_view_of_own_result(const at::Tensor& result) {
  return result.is_view() && result.requires_grad() && is_plain(result) &&
         result._base().is_contiguous() && result._base().storage_offset() == 0;
}

}  // namespace

bool is_cached_operand(const Call& call, const Slot& slot, const at::Tensor& tensor) {
  // Without grad, a product's weight looks like any activation, and so does addmm's addend.
  const bool by_position = call.plan().policy.form != Form::product &&
                           (slot.role == Role::weight || slot.role == Role::bias);
  return (by_position || (!is_layers_input(call, slot) && is_parameter(tensor))) &&
         !is_activation(lineage_among_weights(tensor));
}

const void* reader_of(const Call& call) {
  const LayerKind layer = call.plan().policy.layer;
  if (layer != LayerKind::linear && layer != LayerKind::addmm) return nullptr;
  const at::Tensor& weight = call.right_factor();
  return is_plain(weight) ? weight.const_data_ptr() : nullptr;
}

bool scales_operands(Call& call, const LayerDtype& choice) {
  return choice.dtype == Dtype::Half && choice.lowered && !call.context().shows_16_bits &&
         options().scales_loss;
}

// The casts of one call share an autograd node.
class Lowering::Casts {
 public:
  explicit Casts(Lowering& lowering) : lowering_(lowering), call_(lowering.call_) {}

  at::Tensor of_data(const Slot& slot, const at::Tensor& tensor) {
    const Dtype dtype = lowering_.dtype();
    const bool relays = lowering_.is_channels_last_ && slot.index == 0;
    const c10::MemoryFormat layout =
        relays ? channels_innermost(tensor) : c10::MemoryFormat::Preserve;
    const bool is_cast = tensor.scalar_type() == dtype && (!relays || tensor.is_contiguous(layout));
    if (!is_16bit(dtype) || !may_bypass_dispatcher(tensor)) {
      return noted(tensor, call_.cast_copy(slot, tensor, dtype));
    }
    if (is_cast) return {};
    return add(tensor,
               slot.index == 0 ? lowering_.short_input(tensor)
                               : short_values(tensor, dtype, layout, reader_of(call_)),
               way_back(relays));
  }

  at::Tensor of_weight(const Slot& slot, const at::Tensor& weight,
                       sharded_weights::Copies& uncached) {
    const Dtype dtype = lowering_.dtype();
    // cuDNN lays a weight's gradient out as it does the input.
    const bool relays = lowering_.is_channels_last_ && slot.role == Role::weight;
    const CastBack back =
        relays ? CastBack{CastBack::Way::read, c10::MemoryFormat::Contiguous} : CastBack();
    if (weight.scalar_type() == dtype)
      return relays ? add(weight, weight.tensor_data(), back) : at::Tensor();
    if (c10::Storage cached = weight_cache::fetch(weight, dtype)) {
      return add(weight, tensor_on(std::move(cached), 0, dtype, weight), back);
    }
    at::Tensor copy = may_bypass_dispatcher(weight)
                          ? add(weight, values_of(weight, dtype), back)
                          : noted(weight, call_.cast_copy(slot, weight, dtype));
    // A backing is sealed.
    if (as_stored(weight).is_same(weight)) uncached.add(weight, copy);
    return copy;
  }

  void record() const { record_casts(sources_, copies_, ways_back_); }

 private:
  CastBack way_back(bool relays) const {
    return {lowering_.is_private_ ? CastBack::Way::hand_over : CastBack::Way::copy,
            relays ? c10::MemoryFormat::Contiguous : c10::MemoryFormat::Preserve};
  }

  at::Tensor add(const at::Tensor& source, at::Tensor copy, CastBack back) {
    sources_.push_back(source);
    ways_back_.push_back(back);
    return noted(source, copies_.emplace_back(std::move(copy)));
  }

  static at::Tensor noted(const at::Tensor& source, at::Tensor copy) {
    if (copy.defined()) note_copy_of_operand(source, copy);
    return copy;
  }

  Lowering& lowering_;
  Call& call_;
  Tensors sources_;
  Tensors copies_;
  c10::SmallVector<CastBack, 4> ways_back_;
};

at::Tensor short_values(const at::Tensor& data, Dtype dtype, c10::MemoryFormat layout,
                        const void* reader) {
  at::Tensor found = values_at_hand(data, dtype, layout);
  if (!found.defined() && data.scalar_type() != dtype &&
      (layout == c10::MemoryFormat::Preserve || data.is_contiguous(layout))) {
    found = activation_cache::fetch(data, dtype, reader);
  }
  return found.defined() ? found : values_of(data, dtype, layout);
}

LoweredArgument short_rows(const at::Tensor& data, Dtype dtype, const void* reader) {
  // A matrix may lie by columns, and several layers may share the cast of a transposed input.
  at::Tensor rows = values_at_hand(data, dtype, c10::MemoryFormat::Contiguous);
  if (!rows.defined()) rows = short_values(data, dtype, c10::MemoryFormat::Preserve, reader);
  return {data, std::move(rows)};
}

LoweredArgument cast_afresh(const at::Tensor& tensor, Dtype dtype) {
  const c10::NoGradGuard no_history;
  return {tensor, cast(tensor, dtype)};
}

LoweredArgument short_weight(const at::Tensor& weight, Dtype dtype,
                             sharded_weights::Copies& uncached) {
  if (!weight.defined() || weight.scalar_type() == dtype) return {weight, weight};
  c10::Storage cached = weight_cache::fetch(weight, dtype);
  if (cached) return {weight, tensor_on(std::move(cached), 0, dtype, weight)};
  LoweredArgument made = cast_afresh(weight, dtype);
  uncached.add(weight, made.values);
  return made;
}

Lowering::Lowering(Call& call, LayerDtype choice)
    : call_(call),
      choice_(choice),
      hides_16_bits_(choice.lowered && !call.context().shows_16_bits),
      is_channels_last_(choice.lowered && runs_channels_last(call)),
      is_private_(is_channels_last_ || (hides_16_bits_ && !has_16bit_operand(call))) {
  if (hides_16_bits_ && call.plan().policy.form == Form::attention)
    result_strides_ = attention_strides_in_fp32(call);
  // A compiler finds its own way of saving.
  if ((hides_16_bits_ || is_channels_last_) && saved_tensors_are_hooked() &&
      !internals::is_tracing()) {
    saved_.emplace(hides_16_bits_ ? Dtype::Float : choice.dtype, is_channels_last_);
  }
}

c10::MemoryFormat Lowering::layout_of_input(const at::Tensor& input) const {
  const c10::MemoryFormat layout =
      is_channels_last_ ? channels_innermost(input) : c10::MemoryFormat::Preserve;
  if (is_channels_last_ && !as_stored(input).is_contiguous(layout)) ++relaid_inputs;
  return layout;
}

at::Tensor Lowering::short_input(const at::Tensor& input) const {
  return short_values(input, dtype(), layout_of_input(input), reader_of(call_));
}

void Lowering::cast_arguments(sharded_weights::Copies& uncached) {
  Casts casts(*this);
  call_.replace([&](const Slot& slot, const at::Tensor& tensor, size_t /*position*/) {
    if (is_mask(call_, slot)) {
      return call_.cast_copy(slot, tensor, dtype(), Overflow::saturate);
    }
    const bool is_weight =
        is_cached_operand(call_, slot, tensor) || (is_channels_last_ && slot.role == Role::weight);
    return is_weight ? casts.of_weight(slot, tensor, uncached) : casts.of_data(slot, tensor);
  });
  casts.record();
}

at::Tensor Lowering::hand_over(const at::Tensor& result) const {
  const Dtype seen = hides_16_bits_ ? Dtype::Float : dtype();
  if (!is_private_ || !may_bypass_dispatcher(result)) return cast(result, seen);
  const c10::MemoryFormat layout =
      is_channels_last_ ? c10::MemoryFormat::Contiguous : c10::MemoryFormat::Preserve;
  at::Tensor given = std::ssize(result_strides_) != result.dim() || result.dim() == 0
                         ? handed_over(result, seen, layout)
                         : handed_over(result, seen, result_strides_);
  const c10::MemoryFormat stored =
      is_channels_last_ ? channels_innermost(result) : c10::MemoryFormat::Preserve;
  const c10::MemoryFormat of_gradient =
      !is_channels_last_ && result.is_contiguous() ? c10::MemoryFormat::Contiguous : stored;
  // fp16's gradients are scaled around the nodes that have fp16 results.
  if (given.is_same(result) ||
      (dtype() != Dtype::Half && replace_output(result, given, of_gradient))) {
    return given;
  }
  record_casts(result, given, CastBack{CastBack::Way::read, stored});
  return given;
}

void Lowering::hand_over_results() {
  if (!hides_16_bits_ && !is_channels_last_) return;
  call_.replace_results([&](const at::Tensor& result) {
    if (!is_16bit(result.scalar_type())) return at::Tensor();
    if (!is_view_of_own_result(result) || is_channels_last_ || !result_strides_.empty())
      return hand_over(result);
    // A view stays one, since autograd treats a write to it otherwise.
    const at::Tensor base = hand_over(at::Tensor(result._base()));
    const lazy::OnlyViews only_views(base);
    if (result.is_contiguous() && result.numel() == base.numel()) return base.view(result.sizes());
    return base.as_strided(result.sizes(), result.strides(), result.storage_offset());
  });
}

int64_t channels_last_count() {
  return relaid_inputs;
}

}  // namespace dropcast
