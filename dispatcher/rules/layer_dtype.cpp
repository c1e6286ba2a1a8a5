#include "dispatcher/rules/layer_dtype.h"

#include <algorithm>

#include "dispatcher/insight/obstacles.h"
#include "dispatcher/internals/marks.h"
#include "kernels/raw_tensor.h"
#include "policies/model_maths.h"

namespace dropcast {
namespace {

using internals::is_lowered;

// A size that a compiler left open counts as large, since asking for it would add a guard.
int64_t known(const c10::SymInt& size) {
  constexpr int64_t kLarge = int64_t{1} << 30;
  return std::min(size.maybe_as_int().value_or(kLarge), kLarge);
}

bool same_numbers(const at::Tensor& a, const at::Tensor& b) {
  return a.has_storage() && b.has_storage() && a.is_alias_of(b) &&
         known(a.sym_storage_offset()) == known(b.sym_storage_offset()) &&
         known(a.sym_numel()) == known(b.sym_numel());
}

bool is_gram(const Operands& operands) {
  return operands.size() == 2 && !operands[0]->is_nested() && !operands[1]->is_nested() &&
         same_numbers(*operands[0], *operands[1]);
}

ProductFacts product_facts(const Operands& operands) {
  ProductFacts facts{.has_vector = operands.size() < 2, .is_gram = is_gram(operands)};
  for (const at::Tensor* operand : operands) {
    facts.has_lowered = facts.has_lowered || is_lowered(*operand);
    facts.needs_gradient = facts.needs_gradient || internals::would_need_grad(*operand);
    facts.has_vector = facts.has_vector || operand->dim() < 2;
    // A checkpoint turns its inputs into leaves when it recomputes.
    if (is_parameter(*operand) && !is_lowered(*operand)) {
      facts.parameter_size = std::max(facts.parameter_size, known(operand->sym_numel()));
    }
  }
  if (facts.has_vector) return facts;
  // Exact for matmul, and an estimate for einsum and tensordot.
  const at::Tensor& left = *operands.front();
  const at::Tensor& right = *operands.back();
  facts.multiplications = left.is_nested() || right.is_nested()
                              ? kSmallestLoweredProduct
                              : std::max(known(left.sym_numel()) * known(right.sym_size(-1)),
                                         known(right.sym_numel()) * known(left.sym_size(-2)));
  return facts;
}

bool is_model_convolution(const Call& call) {
  const at::Tensor& weight = call.argument(1).toTensor();
  if (weight.requires_grad() || weight.dim() < 3) return true;
  const c10::IValue* const bias = call.argument("bias");
  return !is_fixed_filter({
      .has_bias = bias != nullptr && bias->isTensor() && bias->toTensor().defined(),
      .channels_per_filter = known(weight.sym_size(1)),
      .groups = known(call.argument("groups")->toSymInt()),
  });
}

bool is_model_maths(const Call& call) {
  switch (call.plan().policy.form) {
    case Form::product:
      return is_model_product(product_facts(operands_of(call)));
    case Form::convolution:
      return is_model_convolution(call);
    default:
      return !call.plan().has_addend || !is_gram(operands_of(call));
  }
}

// The dtypes in a call, apart from masks, which follow the rest.
struct Mix {
  DtypeSet stored;
  DtypeSet logical;
  DtypeSet own_weights;  // weights that the job made 16-bit
  DtypeSet own_data;
  bool has_weight = false;
  bool has_own_parameter = false;
  bool has_sparse = false;
};

Mix mix_of(const Call& call) {
  Mix mix;
  const bool is_product = call.plan().policy.form == Form::product;
  call.visit([&](const Slot& slot, const at::Tensor& tensor) {
    if (slot.role == Role::mask) return;
    const Dtype dtype = tensor.scalar_type();
    const bool lowered = is_lowered(tensor);
    const bool is_weight = is_product ? is_parameter(tensor) : slot.role == Role::weight;
    mix.stored.add(dtype);
    mix.logical.add(lowered ? Dtype::Float : dtype);
    mix.has_weight = mix.has_weight || is_weight;
    mix.has_sparse = mix.has_sparse || (tensor.layout() != c10::kStrided && !tensor.is_nested());
    if (is_short(dtype) && !lowered) {
      (is_weight ? mix.own_weights : mix.own_data).add(dtype);
      mix.has_own_parameter = mix.has_own_parameter || (is_weight && is_parameter(tensor));
    }
  });
  return mix;
}

LayerDtype not_lowered(Dtype dtype, Obstacle why) {
  note_obstacle(why);
  return {dtype, false};
}

}  // namespace

Operands operands_of(const Call& call) {
  Operands operands;
  call.visit([&](const Slot& slot, const at::Tensor& tensor) {
    const bool is_factor = slot.index == 0 ? !call.plan().has_addend : !slot.written;
    if (is_factor && is_castable(tensor.scalar_type())) operands.push_back(&tensor);
  });
  return operands;
}

bool is_parameter(const at::Tensor& tensor) {
  return tensor.requires_grad() && kernels::base_of(tensor).is_leaf();
}

bool is_small_matmul(const Call& call) {
  if (!call.plan().policy.has(kIsMatmul)) return false;
  const ProductFacts facts = product_facts(operands_of(call));
  return !facts.has_vector && facts.multiplications < kSmallestLoweredProduct;
}

LayerDtype choose_layer_dtype(Call& call) {
  const auto [phase, target] = call.context();
  const Survey& survey = call.survey();
  const Mix mix = mix_of(call);
  if (survey.stored.all().has(Dtype::Double)) return not_lowered(Dtype::Double, Obstacle::doubles);
  if (phase == Phase::backward) {
    // A hand-written backward multiplies a 16-bit gradient by the fp32 weight that it saved.
    const bool follows = mix.stored.has(target) && !mix.has_sparse;
    return {follows ? target : mix.stored.promoted(), false};
  }
  if (phase == Phase::fenced) return not_lowered(mix.logical.promoted(), Obstacle::fenced);
  if (mix.has_sparse || survey.has_complex) return not_lowered(Dtype::Float, Obstacle::not_a_model);

  if (!mix.own_weights.empty()) {
    return {mix.own_weights.promoted(), survey.has_lowered && !mix.has_own_parameter};
  }
  if (!mix.logical.has(Dtype::Float) && !mix.logical.mixed()) return {mix.stored.promoted(), false};
  if (!is_model_maths(call)) return not_lowered(mix.logical.promoted(), Obstacle::not_a_model);
  // Attention in a half model, after a step that gave fp32.
  if (!mix.has_weight && !survey.has_lowered && !mix.own_data.empty() && !mix.own_data.mixed()) {
    return {mix.own_data.promoted(), false};
  }
  return {target, true};
}

}  // namespace dropcast
