#include "policies/scaling.h"

#include <array>

namespace dropcast {
namespace {

// What comes before "Backward". tests/precision/test_true_gradients.py runs each.
constexpr auto kTrueGradientNodes = std::to_array<std::string_view>({
    // Views and copies.
    "Alias",
    "AsStrided",
    "Cat",
    "Clone",
    "ConstantPadNd",
    "Diagonal",
    "Expand",
    "Flip",
    "Gather",
    "IndexSelect",
    "Permute",
    "PixelShuffle",
    "PixelUnshuffle",
    "Repeat",
    "ReshapeAlias",
    "Roll",
    "Select",
    "Slice",
    "Sort",
    "Split",
    "SplitWithSizes",
    "Squeeze",
    "Stack",
    "T",
    "ToCopy",
    "Topk",
    "Transpose",
    "Tril",
    "Triu",
    "Unbind",
    "Unfold",
    "UnsafeSplit",
    "UnsafeView",
    "Unsqueeze",
    "UpsampleNearest2D",
    "View",
    // Arithmetic and activations.
    "Abs",
    "Add",
    "Amax",
    "Amin",
    "Clamp",
    "Cos",
    "Div",
    "Elu",
    "Gelu",
    "Hardtanh",
    "LeakyRelu",
    "MaskedFill",
    "Maximum",
    "Mean",
    "Minimum",
    "Mul",
    "NativeDropout",
    "Neg",
    "Relu",
    "Rsub",
    "Sigmoid",
    "Silu",
    "Sin",
    "Sqrt",
    "Sub",
    "Sum",
    "Tanh",
    "Where",
    // The first is a cast. The next two pass the gradient on to PyTorch's attention.
    "Dropcast",
    "DropcastAttention",
    "DropcastAttentionGate",
    "DropcastCrossEntropy",
    "DropcastGroupNorm",
    "DropcastScale",
    "DropcastScaledLayer",
});

// Parts of names.
constexpr auto kScaledFunctions = std::to_array<std::string_view>({
    "CompiledFunctionBackward",  // torch.compile
    "GraphedBackward",           // make_graphed_callables
    "AutogradOpBackward",        // flex_attention, cond and other higher-order operators
    "GeneratedBackwardFor",      // torch.library
    "FlashAttn",                 // flash-attn
    "_fMHA",                     // xformers
});

}  // namespace

bool takes_true_gradients(std::string_view node_name, bool is_on_cpu) {
  const std::string_view formula = node_name.substr(0, node_name.rfind("Backward"));
  // On a CPU with fp16 arithmetic, oneDNN rounds this gradient to its input's dtype.
  if (is_on_cpu && formula == "Gelu") return false;
  return std::ranges::find(kTrueGradientNodes, formula) != kTrueGradientNodes.end();
}

bool takes_scaled_gradients(std::string_view node_name) {
  return std::ranges::any_of(kScaledFunctions, [&](std::string_view part) {
    return node_name.find(part) != std::string_view::npos;
  });
}

}  // namespace dropcast
