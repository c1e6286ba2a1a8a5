#include "dispatcher/layers/guard_samples.h"

#include <ATen/Context.h>
#include <ATen/ops/zeros_like.h>
#include <c10/core/GradMode.h>
#include <c10/util/ScopeExit.h>

#include <algorithm>

#include "dispatcher/call/operands.h"
#include "dispatcher/layers/model_maths.h"
#include "dispatcher/precision/errors.h"
#include "dispatcher/precision/samples.h"
#include "dispatcher/precision/scaled_half.h"
#include "dispatcher/tensors/cast.h"
#include "dispatcher/tensors/formats.h"

namespace dropcast {
namespace {

using precision::first_of;
using precision::spaced;

// Every dimension that the product does not sum over is thinned out.
class ProductSampler {
 public:
  explicit ProductSampler(const Call& call)
      : summed_(summed_dimensions(call, operands_of(call).size())), count_(positions_for(call)) {}

  static int64_t positions_for(const Call& call) {
    int64_t rank = 0;
    for (const at::Tensor* const each : operands_of(call)) rank = std::max(rank, each->dim());
    return rank <= 2 ? 128 : rank == 3 ? 32 : kShortestLine;
  }

  at::Tensor operator()(at::Tensor tensor, bool is_added) {
    const std::vector<int64_t> summed =
        is_added || next_ >= summed_.size() ? std::vector<int64_t>() : summed_[next_++];
    for (int64_t dim = 0; dim < tensor.dim(); ++dim) {
      if (std::ranges::count(summed, dim) + std::ranges::count(summed, dim - tensor.dim()) == 0) {
        tensor = spaced(tensor, dim, count_);
      }
    }
    return tensor;
  }

 private:
  std::vector<std::vector<int64_t>> summed_;
  size_t next_ = 0;
  int64_t count_;
};

// The middle of a few images. Thinning them out would change what a filter cancels.
at::Tensor sample_of_images(const Call& call, at::Tensor images) {
  constexpr int64_t kImages = 4;
  constexpr std::array<int64_t, 3> kPositions{256, 16, 6};
  const at::Tensor& weight = call.right_factor();
  const int64_t sides = weight.dim() - 2;
  TORCH_CHECK(sides >= 1 && sides <= std::ssize(kPositions) && images.dim() > sides);
  const at::DimVector stride = call["stride"].toDimVector();
  const at::DimVector dilation = call["dilation"].toDimVector();
  TORCH_CHECK(!stride.empty() && !dilation.empty());
  for (int64_t side = 0; side < sides; ++side) {
    const auto along = [&](const at::DimVector& all) { return all[side % all.size()]; };
    const int64_t reach = along(dilation) * (weight.size(2 + side) - 1);
    const int64_t step = is_transposed_convolution(call) ? 1 : along(stride);
    images = precision::middle_of(images, side - sides, reach + step * kPositions.at(sides - 1));
  }
  return images.dim() == weight.dim() ? spaced(images, 0, kImages) : images;
}

// The first tokens, so that a causal mask means the same. All heads stay, since they may be
// grouped.
at::Tensor sample_for_attention(const Call& call, const Slot& slot, at::Tensor tensor) {
  constexpr int64_t kQueries = 64;
  constexpr int64_t kKeys = 256;
  const bool is_mask = slot.role == Role::mask;
  TORCH_CHECK(tensor.dim() >= 2);
  for (int64_t dim = 0; dim + 3 < tensor.dim(); ++dim) tensor = first_of(tensor, dim, 2);
  const bool has_queries = is_mask || slot.index == call.index_of("query");
  tensor = first_of(tensor, -2, has_queries ? kQueries : kKeys);
  return is_mask ? first_of(tensor, -1, kKeys) : tensor;
}

// A bilinear layer and a PReLU treat each row alone, and their weights go by its features. Those
// lie last for the former, and second for the latter.
std::optional<int64_t> features_of_rowwise_layer(const Plan& plan) {
  if (plan.name == "aten::bilinear") return -1;
  return plan.name == "aten::prelu" ? std::optional(1) : std::nullopt;
}

at::Tensor sample_of_rows(const Call& call, at::Tensor tensor, int64_t features) {
  const int64_t kept = features < 0 ? features + tensor.dim() : features;
  for (int64_t dim = 0; dim < tensor.dim(); ++dim) {
    if (dim != kept) tensor = spaced(tensor, dim, ProductSampler::positions_for(call));
  }
  return tensor;
}

bool is_added(const Call& call, const Slot& slot) {
  return slot.role == Role::bias || (slot.index == 0 && call.plan().has_addend);
}

Stack sampled_arguments(const Call& call) {
  const Form form = call.plan().policy.form;
  std::optional<ProductSampler> of_product;
  if (is_product(call.plan())) of_product.emplace(call);
  const auto sample = [&](const Slot& slot, const at::Tensor& tensor) {
    if (of_product) return (*of_product)(tensor, is_added(call, slot));
    if (form == Form::attention) return sample_for_attention(call, slot, tensor);
    if (const std::optional<int64_t> features = features_of_rowwise_layer(call.plan()))
      return slot.role == Role::data ? sample_of_rows(call, tensor, *features) : tensor;
    return slot.index == 0 ? sample_of_images(call, tensor) : tensor;
  };
  Stack stack = precision::with_tensors(
      call, call.save_arguments(), [&](const Slot& slot, const at::Tensor& tensor) {
        return precision::floats_of(sample(slot, as_stored(tensor)));
      });
  if (form == Form::attention) {
    stack[call.index_of("dropout_p")] = 0.0;
    const Slot& slot = call.plan().tensors.back();
    const at::Tensor& mask = call.tensor("attn_mask");
    if (mask.defined() && !is_castable(mask.scalar_type())) stack[slot.index] = sample(slot, mask);
  }
  return stack;
}

// Runs the operator in fp32 on samples of its operands, as each rung would round them.
class Rehearsal {
 public:
  Rehearsal(const Call& call, Dtype dtype)
      : call_(call),
        bits_(dtype == Dtype::Half ? 11 : 8),
        is_attention_(call.plan().policy.form == Form::attention),
        // What a lowered layer has rounded cannot vary finely from row to row.
        may_vary_finely_(!is_attention_ && has_weight(call) &&
                         !is_of_layers(internals::lineage_of(call.left_factor()))),
        arguments_(sampled_arguments(call)) {
    if (dtype == Dtype::Half && !is_attention_ && operands_of(call).size() == 2) {
      for (const at::Tensor* const each : operands_of(call))
        scales_.push_back(scale_of_factor(*each));
    }
    const UnseenOperators unseen;
    arguments_ =
        precision::with_tensors(call, arguments_, [&](const Slot& slot, const at::Tensor& each) {
          if (!is_added(call, slot)) return each;
          // Any other addend is added in fp32.
          if (slot.role == Role::bias || is_linear_layer(call)) bias_ = each;
          return at::zeros_like(each);
        });
    want_ = result_of(arguments_);
    if (is_square_layer(call)) {
      const at::Tensor& input = arguments_[call.plan().has_addend ? 1 : 0].toTensor();
      state_ = spaced(input.reshape({-1, input.size(-1)}), -1, ProductSampler::positions_for(call));
    }
  }

  // As a multiple of the largest that is allowed, and as it is.
  std::pair<double, double> error_on(Rung rung) const {
    const UnseenOperators unseen;
    const int bits = rung == Rung::two_terms ? 2 * bits_ : bits_;
    auto scale = scales_.begin();
    at::Tensor got = result_of(
        precision::with_tensors(call_, arguments_, [&](const Slot& slot, const at::Tensor& each) {
          if (slot.role == Role::mask || is_added(call_, slot)) return each;
          if (scale == scales_.end()) return precision::with_bits(each, bits);
          const auto& [factor, inverse] = *scale++;
          return each.mul(factor).to(Dtype::Half).to(Dtype::Float).mul_(inverse);
        }));
    // A bias does not count as variation, but its size decides how coarsely the sum is rounded.
    if (!scales_.empty()) {
      const at::Tensor inverse = scales_[0].inverse.mul(scales_[1].inverse);
      got = got.div_(inverse).to(Dtype::Half).to(Dtype::Float).mul_(inverse);
    } else if (rung == Rung::lowered) {
      if (bias_.defined()) got.add_(precision::with_bits(bias_, bits));
      got = precision::with_bits(got, bits);
      if (bias_.defined()) got.sub_(bias_);
    }
    const precision::Errors errors(got, want_);
    const double limit = is_attention_ ? kLargestErrorOfAttention : kLargestErrorAcrossOutputs;
    Tensors measures;
    std::vector<double> limits;
    if (want_.size(1) >= kShortestLine) {
      measures.push_back(errors.of_spread(1));
      limits.push_back(limit);
    }
    if (want_.size(0) >= kShortestLine && may_vary_finely_) {
      measures.push_back(errors.of_spread(0));
      limits.push_back(kLargestErrorAcrossRows);
    }
    if (state_.defined() && state_.sizes() == want_.sizes()) {
      measures.push_back(precision::Errors(got.sub(state_), want_.sub(state_)).of_whole());
      limits.push_back(kLargestErrorOfState);
    }
    if (!scales_.empty()) {
      measures.push_back(errors.of_each_line(1));
      limits.push_back(kLargestErrorOfEachRow);
    }
    std::pair<double, double> worst;
    if (measures.empty()) return worst;
    const std::vector<double> numbers = precision::wait_for_numbers(measures);
    for (size_t i = 0; i < numbers.size(); ++i) {
      worst = std::max(worst, {numbers[i] / limits[i], numbers[i]});
    }
    return worst;
  }

 private:
  static bool has_weight(const Call& call) {
    if (call.plan().policy.form != Form::product) return true;
    const Operands operands = operands_of(call);
    return operands.size() == 2 && !call.plan().has_addend && call.argument(0).isTensor() &&
           is_python_parameter(*operands[1]);
  }

  static bool is_square_layer(const Call& call) {
    if (!is_product(call.plan()) || !has_weight(call)) return false;
    const at::Tensor& weight = call.right_factor();
    return weight.dim() == 2 && weight.size(0) == weight.size(1);
  }

  // With a row for each token or pixel.
  at::Tensor result_of(Stack arguments) const {
    const at::Tensor result = precision::run_again(call_, std::move(arguments))[0];
    const int64_t dim = dimension_of_outputs(call_);
    return result.movedim(dim, -1).reshape({-1, result.size(dim)});
  }

  const Call& call_;
  int bits_;
  bool is_attention_;
  bool may_vary_finely_;
  Stack arguments_;            // with zeros for what is added
  std::vector<Scale> scales_;  // of each whole operand, in fp16
  at::Tensor bias_;
  at::Tensor want_;
  at::Tensor state_;  // the input of a layer that may be nearly the identity
};

bool can_be_sampled(const Call& call) {
  const Plan& plan = call.plan();
  // A job that allows only fused kernels may have none for fp32.
  if (plan.policy.form == Form::attention) return at::globalContext().userEnabledMathSDP();
  // The offsets of a grouped product would not fit a sample.
  return plan.policy.form == Form::convolution || features_of_rowwise_layer(plan) ||
         (is_product(plan) && call.find("offs") == nullptr);
}

}  // namespace

int64_t dimension_of_outputs(const Call& call) {
  return call.plan().policy.form == Form::convolution ? 1 - call.right_factor().dim() : -1;
}

std::optional<Need> need_of_layer(const Call& call, Dtype dtype, Rung rung) {
  if (!can_be_sampled(call)) return std::nullopt;
  const Rehearsal rehearsal(call, dtype);
  const auto [excess, error] = rehearsal.error_on(rung);
  if (excess <= 1) return std::nullopt;
  for (const Rung higher : {Rung::fp32_result, Rung::two_terms}) {
    if (dtype == Dtype::BFloat16 && higher > rung &&
        rehearsal.error_on(higher).first <= kShareToClimbTo)
      return Need{higher, error};
  }
  return Need{Rung::fp32, error};
}

std::optional<Need> need_of_recurrent_layer(Call& call, c10::function_ref<void()> run_lowered) {
  const c10::NoGradGuard no_history;
  const Call::Arguments given = call.save_arguments();
  const auto restore = c10::make_scope_exit([&] { call.restore_arguments(given); });
  call.set("dropout", 0.0);
  call.set("train", false);
  at::Tensor first_state;
  visit_tensors(call["hx"], [&](const at::Tensor& each) { first_state = each; });
  const Tensors want = precision::run_again(
      call, precision::with_tensors(call, call.save_arguments(),
                                    [](const Slot& /*slot*/, const at::Tensor& each) {
                                      return cast(each, Dtype::Float);
                                    }));
  run_lowered();
  Tensors got;
  call.visit_results([&](const at::Tensor& result) { got.push_back(result); });

  const UnseenOperators unseen;
  // A state that moves by less than its rounding at each step would never move at all.
  const auto change_to = [&](const at::Tensor& state) {
    return state.sub(first_state).flatten(0, -2);
  };
  const std::vector<double> errors = precision::wait_for_numbers(
      {precision::Errors(got[0], want[0]).of_spread(-1),
       precision::Errors(change_to(got.back().to(Dtype::Float)), change_to(want.back()))
           .of_each_line(0)});
  if (errors[0] > kLargestErrorAcrossOutputs) return Need{Rung::fp32, errors[0]};
  // One that is kept in fp32 cannot stall. Near its fixed point, any error is large beside its
  // move.
  const bool may_stall = got.back().scalar_type() != Dtype::Float;
  if (may_stall && errors[1] > kLargestErrorOfState) return Need{Rung::fp32, errors[1]};
  return std::nullopt;
}

}  // namespace dropcast
