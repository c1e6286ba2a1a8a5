#include "policies/fusible.h"

#include <algorithm>
#include <array>
#include <utility>

namespace dropcast {
namespace {

constexpr auto kFusible = [] {
  using enum FusedAs;
  using codegen::Op;
  constexpr uint16_t kBinary = kMixesFloats | kTakesHostTensors;
  constexpr uint16_t kCompares = kBinary | kRoundsNumbers;
  return std::to_array<Fusible>({
      {"neg", arithmetic, Op::neg},
      {"abs", arithmetic, Op::abs},
      {"sign", arithmetic, Op::sign},
      {"sgn", arithmetic, Op::sign},
      {"floor", arithmetic, Op::floor},
      {"ceil", arithmetic, Op::ceil},
      {"round", arithmetic, Op::round},
      {"trunc", arithmetic, Op::trunc},
      {"reciprocal", arithmetic, Op::reciprocal},
      {"sqrt", arithmetic, Op::sqrt},
      {"rsqrt", arithmetic, Op::rsqrt},
      {"exp", arithmetic, Op::exp},
      {"expm1", arithmetic, Op::expm1},
      {"log", arithmetic, Op::log},
      {"log1p", arithmetic, Op::log1p},
      {"sin", arithmetic, Op::sin},
      {"cos", arithmetic, Op::cos},
      {"tanh", arithmetic, Op::tanh},
      {"erf", arithmetic, Op::erf},

      {"add", arithmetic, Op::add, kBinary},
      {"sub", arithmetic, Op::sub, kBinary},
      {"mul", arithmetic, Op::mul, kBinary | kTakesBools},
      {"div", arithmetic, Op::div, kBinary},
      {"pow", arithmetic, Op::pow, kMixesFloats | kRoundsNumbers},
      {"addcmul", arithmetic, Op::addcmul, kMixesFloats},
      {"addcdiv", arithmetic, Op::addcdiv, kMixesFloats},
      {"lerp", arithmetic, Op::lerp},
      {"maximum", arithmetic, Op::maximum, kMixesFloats},
      {"minimum", arithmetic, Op::minimum, kMixesFloats},
      {"clamp", arithmetic, Op::clamp, kMixesFloats},
      {"clamp_min", arithmetic, Op::maximum, kMixesFloats},
      {"clamp_max", arithmetic, Op::minimum, kMixesFloats},

      {"eq", comparison, Op::eq, kCompares},
      {"ne", comparison, Op::ne, kCompares},
      {"lt", comparison, Op::lt, kCompares},
      {"le", comparison, Op::le, kCompares},
      {"gt", comparison, Op::gt, kCompares},
      {"ge", comparison, Op::ge, kCompares},
      {"logical_and", logic, Op::both},
      {"logical_or", logic, Op::either},
      {"logical_not", logic, Op::is_zero},
      {"bitwise_and", logic, Op::both},
      {"bitwise_or", logic, Op::either},
      {"bitwise_not", logic, Op::is_zero},
      {"where", arithmetic, Op::where, kMixesFloats | kFirstIsMask | kOnlyTensors},
      {"masked_fill", arithmetic, Op::masked_fill, kSecondIsMask | kIsContiguous},

      {"relu", arithmetic, Op::relu},
      {"threshold_backward", arithmetic, Op::threshold_backward,
       kMixesFloats | kRoundsNumbers | kSecondLeads},
      {"leaky_relu", arithmetic, Op::leaky_relu},
      {"leaky_relu_backward", arithmetic, Op::leaky_relu_backward, kMixesFloats | kSecondLeads},
      {"hardtanh", arithmetic, Op::clamp, kKeepsStrides},
      {"hardtanh_backward", arithmetic, Op::hardtanh_backward, kMixesFloats},
      {"elu", arithmetic, Op::elu},
      {"sigmoid", arithmetic, Op::sigmoid},
      {"sigmoid_backward", arithmetic, Op::sigmoid_backward, kMixesFloats},
      {"tanh_backward", arithmetic, Op::tanh_backward, kMixesFloats},
      {"silu", arithmetic, Op::silu},
      {"silu_backward", arithmetic, Op::silu_backward, kMixesFloats},
      {"mish", arithmetic, Op::mish},
      {"softplus", arithmetic, Op::softplus},
      {"softplus_backward", arithmetic, Op::softplus_backward},
      {"hardsigmoid", arithmetic, Op::hardsigmoid},
      {"hardswish", arithmetic, Op::hardswish},
      {"gelu", arithmetic, Op::gelu},
      {"gelu_backward", arithmetic, Op::gelu_backward, kMixesFloats},

      {"_to_copy", conversion},
      {"clone", conversion},
      {"copy", assignment},
      {"cat", concatenation},
      {"stack", stack},
      {"slice_backward", padded_slice},
      {"select_backward", padded_selection},
      {"constant_pad_nd", padding},
      {"index_select", index_select},
      {"embedding", embedding},
      {"index", indexing},
      {"gather", gather},
      {"index_add", index_add},
      {"scatter_add", scatter_add},
      {"_index_put_impl", index_put},
      {"embedding_dense_backward", embedding_gradient},
      {"upsample_nearest2d", doubling, Op::copy, kFollowsMemory},
      {"upsample_nearest2d_backward", doubling_gradient, Op::copy, kFollowsMemory},
      {"avg_pool2d", halving, Op::copy, kFollowsMemory},
      {"avg_pool2d_backward", halving_gradient, Op::copy, kFollowsMemory},
      {"upsample_linear1d_backward", interpolation_gradient},
      {"upsample_bilinear2d_backward", interpolation_gradient},
      {"upsample_trilinear3d_backward", interpolation_gradient},
      {"sum", sum, Op::copy, kFollowsMemory},
      {"mean", mean, Op::copy, kFollowsMemory},
      {"linalg_vector_norm", norm, Op::copy, kFollowsMemory},
      {"var", variance, Op::copy, kFollowsMemory},
      {"std", deviation, Op::copy, kFollowsMemory},
      {"_softmax", softmax},
      {"_log_softmax", log_softmax},
      {"_softmax_backward_data", softmax_gradient},
      {"_log_softmax_backward_data", log_softmax_gradient},
      {"native_dropout", dropout},
      {"native_dropout_backward", arithmetic, Op::masked_scale, kSecondIsMask | kKeepsStrides},

      {"to", parts},
      {"type_as", parts},
      {"dropout", parts},
      {"square", parts},
      {"rsub", parts},
      {"relu6", parts},
      {"clip", parts},
      {"subtract", parts},
      {"multiply", parts},
      {"divide", parts},
      {"true_divide", parts},
      {"negative", parts},
      {"pad", parts},
      {"softmax", parts},
      {"log_softmax", parts},
      {"adaptive_avg_pool2d", parts},
      {"max_pool3d", parts},
      {"index_select_backward", parts},
      {"gather_backward", parts},
      {"embedding_backward", parts},
      {"concat", parts},
      {"concatenate", parts},
      {"__and__", parts},
      {"__or__", parts},
  });
}();

}  // namespace

const Fusible* find_fusible(std::string_view name) {
  constexpr std::string_view kListPrefix = "_foreach_";
  if (name.starts_with(kListPrefix)) name.remove_prefix(kListPrefix.size());
  if (name.ends_with('_') && !name.ends_with("__")) name.remove_suffix(1);
  const auto* const found = std::ranges::find(kFusible, name, &Fusible::name);
  return found == kFusible.end() ? nullptr : found;
}

bool only_selects(codegen::Op formula) {
  using enum codegen::Op;
  constexpr std::array kSelecting{copy,    relu,  neg,   abs,         maximum,
                                  minimum, clamp, where, masked_fill, threshold_backward};
  return std::ranges::find(kSelecting, formula) != kSelecting.end();
}

codegen::Op formula_of_power(double exponent) {
  using codegen::Op;
  constexpr auto kSpecial = std::to_array<std::pair<double, Op>>({
      {1, Op::copy},
      {2, Op::square},
      {3, Op::cube},
      {0.5, Op::sqrt},
      {-0.5, Op::rsqrt},
      {-1, Op::reciprocal},
      {-2, Op::inverse_square},
  });
  const auto* const found = std::ranges::find(kSpecial, exponent, &std::pair<double, Op>::first);
  return found == kSpecial.end() ? Op::pow : found->second;
}

}  // namespace dropcast
