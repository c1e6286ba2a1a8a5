#include "dispatcher/precision/near_ties.h"

#include <algorithm>

#include "dispatcher/precision/errors.h"
#include "dispatcher/precision/samples.h"
#include "dispatcher/tensors/formats.h"
#include "policies/guard.h"

namespace dropcast::precision {

std::optional<Choice> Choice::of(const Plan& plan, c10::ArrayRef<c10::IValue> arguments) {
  const auto* const selection = std::ranges::find(kSelections, plan.name, &Selection::name);
  if (selection == kSelections.end() || !arguments[0].isTensor()) return std::nullopt;
  const auto named = [&](ArgumentName name) {
    const auto found = std::ranges::find(plan.argument_names, name);
    return found == plan.argument_names.end() ? c10::IValue()
                                              : arguments[found - plan.argument_names.begin()];
  };
  const at::Tensor& input = arguments[0].toTensor();
  const c10::IValue dim = named("dim");
  if (!is_castable(input.scalar_type()) || input.numel() < 2 ||
      (selection->may_pool && !dim.isInt())) {
    return std::nullopt;
  }
  return Choice{
      .dim = dim.isInt() ? std::optional(dim.toInt()) : std::nullopt,
      .count = selection->orders_all ? input.numel() : named("k").toOptional<int64_t>().value_or(1),
      .takes_smallest = !named("largest").toOptional<bool>().value_or(!selection->takes_smallest),
      .may_pool = selection->may_pool};
}

double Choice::share_of_near_ties(const at::Tensor& got, const at::Tensor& want) const {
  const at::Tensor rounded = floats_of(as_stored(got));
  const UnseenOperators unseen;
  const auto as_rows = [&](const at::Tensor& values) {
    return dim ? values.movedim(*dim, -1) : values.flatten();
  };
  const at::Tensor rows = as_rows(want);
  const int64_t length = rows.size(-1);
  const auto [leaders, places] = rows.topk(std::min(count + 1, length), -1, !takes_smallest);
  const at::Tensor errors = as_rows(rounded).gather(-1, places).sub_(leaders).diff().abs_();
  const at::Tensor is_near =
      leaders.diff().abs_().lt(errors.mul_(margin_of_near_ties(rows.numel() / length)));
  return wait_for_numbers(is_near.any(-1).mean(c10::kFloat))[0];
}

}  // namespace dropcast::precision
