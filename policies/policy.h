// What dropcast does with an operator.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace dropcast {

enum class Rule : uint8_t {
  lower,    // run in 16 bits
  fp32,     // widen 16-bit inputs
  promote,  // give mixed inputs their widest dtype
  keep,     // pass the inputs as they are
};

// How a rule is carried out, where the operator's shape calls for more than the plain way.
enum class Form : uint8_t {
  plain,
  product,               // lower: only when it is model maths
  convolution,           // lower: unless it is a fixed image filter
  attention,             // lower: with a boolean mask made additive
  recurrent,             // lower: with the weights in one flat buffer
  whole_module,          // lower: as the layers that it is made of
  normalization,         // promote: 16-bit input with fp32 parameters is intended
  per_index,             // promote: lists whose tensors meet by position
  convolution_gradient,  // keep: in fp32 on the CPU
  view,                  // keep: not even intercepted
  like,                  // keep: takes its result's dtype from a template tensor
  collective,            // keep: writes without saying so, and finishes later
  scalar_read,           // keep: may wait for less than the whole stream
  region_enter,          // keep: the profiler calls that mark an optimizer step
  region_exit,
};

// The layer of dropcast's own that takes an operator's calls, where they suit it.
enum class LayerKind : uint8_t {
  none,
  linear,
  addmm,
  convolution,
  lstm,
  layer_norm,
  rms_norm,
  batch_norm,
  group_norm,
  instance_norm,
  max_pool,
  softmax,
  log_softmax,
  cross_entropy,
};

enum Trait : uint32_t {
  kMixesNatively = 1U << 0U,       // promotes by itself, forward and backward
  kAccumulates = 1U << 1U,         // its `dtype` argument widens without a copy of the input
  kAdds = 1U << 2U,                // adds its operands
  kScales = 1U << 3U,              // multiplies or divides them
  kStoresScalar = 1U << 4U,        // its scalar ends up in the result
  kFollowsDestination = 1U << 5U,  // in place, it only copies from its other tensors
  kIsMatmul = 1U << 6U,            // multiplies exactly two matrices
  kSolves = 1U << 7U,              // amplifies the rounding in its input
  kScatters = 1U << 8U,            // adds many terms to one element, and rounds after each
  kPools = 1U << 9U,               // takes a pool's gradient, and then its input
  kLooksUp = 1U << 10U,            // its first tensor is a table of embeddings
  kRounds = 1U << 11U,             // its result is rounded, if it ends a ResNet's block
  kUnlikeAutocast = 1U << 12U,     // torch.autocast gives another dtype than its rule does
  kGivesState = 1U << 13U,         // its result is a recurrent state
};

struct Policy {
  Rule rule = Rule::promote;
  Form form = Form::plain;
  unsigned traits = 0;
  std::string_view reason;
  LayerKind layer = LayerKind::none;

  bool has(Trait trait) const { return (traits & trait) != 0; }
};

// What a tensor argument is to its operator.
enum class Role : uint8_t {
  data,
  weight,     // decides a layer's dtype if the job made it 16-bit; its copy is cached
  bias,       // cached, but decides nothing
  mask,       // added to scores, so its huge values must stay finite
  statistic,  // updated in place, though the schema may not say so
  exempt,     // has a dtype of its own by design
};

// An operator's name in pieces: aten::add_.Tensor is {"aten", "add_", "Tensor"}.
struct OperatorId {
  std::string_view space;
  std::string_view name;
  std::string_view overload;

  static OperatorId parse(std::string_view qualified_name, std::string_view overload);
  // The name without an in-place underscore.
  std::string_view family() const;
};

std::string_view name_of(Rule rule);
std::optional<Rule> rule_named(std::string_view name);

}  // namespace dropcast
