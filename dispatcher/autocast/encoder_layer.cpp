#include "dispatcher/autocast/encoder_layer.h"

#include <ATen/core/stack.h>
#include <ATen/ops/_native_multi_head_attention.h>
#include <ATen/ops/gelu.h>
#include <ATen/ops/layer_norm.h>
#include <ATen/ops/linear.h>
#include <ATen/ops/scaled_dot_product_attention.h>

namespace dropcast {
namespace {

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

  at::Tensor attend(const at::Tensor& x) const {
    const int64_t width = arguments_[kWidth].toInt();
    const int64_t heads = arguments_[kHeads].toInt();
    if (x.is_nested()) {
      return std::get<0>(at::_native_multi_head_attention(
          x, x, x, width, heads, tensor(kInputProjection), tensor(kInputProjection + 1),
          tensor(kOutputProjection), tensor(kOutputProjection + 1),
          arguments_[kMask].toOptional<at::Tensor>(),
          /*need_weights=*/false, /*average_attn_weights=*/true,
          arguments_[kKindOfMask].toOptional<int64_t>()));
    }
    const std::vector<at::Tensor> parts = linear(x, kInputProjection)
                                              .unflatten(-1, {3, heads, width / heads})
                                              .permute({2, 0, 3, 1, 4})
                                              .unbind();
    const at::Tensor mixed =
        at::scaled_dot_product_attention(parts[0], parts[1], parts[2], visible_keys());
    return linear(mixed.transpose(1, 2).flatten(2), kOutputProjection);
  }

  c10::ArrayRef<c10::IValue> arguments_;
};

}  // namespace

void run_encoder_layer_by_parts(Stack& stack, size_t argument_count) {
  at::Tensor result = EncoderLayer(torch::jit::last(stack, argument_count)).run();
  torch::jit::drop(stack, argument_count);
  stack.emplace_back(std::move(result));
}

}  // namespace dropcast
