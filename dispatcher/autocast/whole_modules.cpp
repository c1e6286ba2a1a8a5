#include "dispatcher/autocast/whole_modules.h"

#include <ATen/core/stack.h>
#include <ATen/ops/_native_multi_head_attention.h>
#include <ATen/ops/gelu.h>
#include <ATen/ops/layer_norm.h>
#include <ATen/ops/linear.h>
#include <ATen/ops/scaled_dot_product_attention.h>

#include <cmath>
#include <limits>

namespace dropcast {
namespace {

// Reads the arguments of `_native_multi_head_attention`.
class SelfAttention {
 public:
  explicit SelfAttention(c10::ArrayRef<c10::IValue> arguments) : arguments_(arguments) {}

  // The operator itself takes nested tensors, and raises for wrong shapes.
  bool has_parts() const {
    const at::Tensor& x = tensor(kQuery);
    return x.is_same(tensor(kKey)) && x.is_same(tensor(kValue)) && !x.is_nested() && x.dim() == 3 &&
           x.numel() > 0 && x.size(2) == number(kWidth) && number(kHeads) > 0 &&
           number(kWidth) % number(kHeads) == 0;
  }

  // The result, and the weights if they are wanted.
  std::pair<at::Tensor, at::Tensor> run() const {
    const int64_t head_width = number(kWidth) / number(kHeads);
    const std::vector<at::Tensor> parts = linear(tensor(kQuery), kInputProjection)
                                              .unflatten(-1, {3, number(kHeads), head_width})
                                              .permute({2, 0, 3, 1, 4})
                                              .unbind();
    const auto project = [&](const at::Tensor& mixed) {
      return linear(mixed.transpose(1, 2).flatten(2), kOutputProjection);
    };
    const std::optional<at::Tensor> visible = visible_keys();
    if (!arguments_[kGivesWeights].toBool()) {
      return {project(at::scaled_dot_product_attention(parts[0], parts[1], parts[2], visible)), {}};
    }
    at::Tensor scores = parts[0].matmul(parts[1].mT()).div(std::sqrt(head_width));
    if (visible) scores = scores.where(*visible, -std::numeric_limits<double>::infinity());
    const at::Tensor weights = scores.softmax(-1, parts[0].scalar_type());
    return {project(weights.matmul(parts[2])),
            arguments_[kAveragesWeights].toBool() ? weights.mean(1) : weights};
  }

 private:
  // A weight is followed by its bias.
  enum Argument : uint8_t {
    kQuery,
    kKey,
    kValue,
    kWidth,
    kHeads,
    kInputProjection,
    kOutputProjection = 7,
    kMask = 9,
    kGivesWeights,
    kAveragesWeights,
    kKindOfMask
  };

  const at::Tensor& tensor(size_t index) const { return arguments_[index].toTensor(); }
  int64_t number(Argument index) const { return arguments_[index].toInt(); }

  at::Tensor linear(const at::Tensor& x, Argument weight) const {
    return at::linear(x, tensor(weight), tensor(weight + 1));
  }

  // The operator hides a key wherever its mask is not zero.
  std::optional<at::Tensor> visible_keys() const {
    constexpr int64_t kPaddingOfKeys = 1;
    const auto mask = arguments_[kMask].toOptional<at::Tensor>();
    if (!mask || !mask->defined()) return std::nullopt;
    const at::Tensor visible = mask->logical_not();
    const bool pads =
        arguments_[kKindOfMask].toOptional<int64_t>() == kPaddingOfKeys && visible.dim() == 2;
    return pads ? visible.unsqueeze(1).unsqueeze(1) : visible;
  }

  c10::ArrayRef<c10::IValue> arguments_;
};

// Reads the arguments of `_transformer_encoder_layer_fwd`.
class EncoderLayer {
 public:
  explicit EncoderLayer(c10::ArrayRef<c10::IValue> arguments) : arguments_(arguments) {}

  at::Tensor run() const {
    const auto attention = [&](const at::Tensor& x) { return attend(x); };
    const auto feed_forward = [&](const at::Tensor& x) {
      const at::Tensor hidden = linear(x, kExpansion);
      return linear(arguments_[kUsesGelu].toBool() ? at::gelu(hidden) : hidden.relu(),
                    kContraction);
    };
    return add_branch(add_branch(tensor(kSource), attention, kFirstNorm), feed_forward,
                      kSecondNorm);
  }

 private:
  // A weight is followed by its bias.
  enum Argument : uint8_t {
    kSource,
    kWidth,
    kHeads,
    kInputProjection,
    kOutputProjection = 5,
    kUsesGelu = 7,
    kHasNormsFirst,
    kEpsilon,
    kFirstNorm,
    kSecondNorm = 12,
    kExpansion = 14,
    kContraction = 16,
    kMask = 18,
    kKindOfMask
  };

  const at::Tensor& tensor(size_t index) const { return arguments_[index].toTensor(); }

  at::Tensor linear(const at::Tensor& x, Argument weight) const {
    return at::linear(x, tensor(weight), tensor(weight + 1));
  }

  at::Tensor add_branch(const at::Tensor& x,
                        c10::function_ref<at::Tensor(const at::Tensor&)> branch,
                        Argument norm_weight) const {
    const auto norm = [&](const at::Tensor& each) {
      return at::layer_norm(each, arguments_[kWidth].toInt(), tensor(norm_weight),
                            tensor(norm_weight + 1), arguments_[kEpsilon].toDouble());
    };
    return arguments_[kHasNormsFirst].toBool() ? x.add(branch(norm(x))) : norm(x.add(branch(x)));
  }

  at::Tensor attend(const at::Tensor& x) const {
    return std::get<0>(at::_native_multi_head_attention(
        x, x, x, arguments_[kWidth].toInt(), arguments_[kHeads].toInt(), tensor(kInputProjection),
        tensor(kInputProjection + 1), tensor(kOutputProjection), tensor(kOutputProjection + 1),
        arguments_[kMask].toOptional<at::Tensor>(), /*need_weights=*/false,
        /*average_attn_weights=*/true, arguments_[kKindOfMask].toOptional<int64_t>()));
  }

  c10::ArrayRef<c10::IValue> arguments_;
};

}  // namespace

bool run_module_by_parts(const Plan& plan, Stack& stack) {
  const c10::ArrayRef<c10::IValue> arguments = torch::jit::last(stack, plan.argument_count);
  const auto give = [&](auto... results) {
    torch::jit::drop(stack, plan.argument_count);
    torch::jit::push(stack, std::move(results)...);
    return true;
  };
  if (plan.name == "aten::_transformer_encoder_layer_fwd")
    return give(EncoderLayer(arguments).run());
  const SelfAttention attention(arguments);
  return attention.has_parts() && std::apply(give, attention.run());
}

}  // namespace dropcast
