#include "dispatcher/lazy/ops/lists.h"

#include <algorithm>

#include "dispatcher/lazy/admission.h"
#include "dispatcher/state/phase.h"

namespace dropcast::lazy {
namespace {

struct Positions {
  std::vector<std::pair<size_t, Sketch>> taken;
  std::vector<size_t> left;
};

Positions sort_positions(const Fusing& fusing, Arguments arguments) {
  const c10::ArrayRef<c10::IValue> tensors = arguments[0].toListRef();
  const auto is_worthwhile = [takes_all = level() == FusionLevel::always](const c10::IValue& each) {
    return takes_all ||
           (each.toTensor().numel() >= kSmallestFusedInList && each.toTensor().is_cuda());
  };
  Positions positions;
  positions.taken.reserve(std::ranges::count_if(tensors, is_worthwhile));
  for (size_t position = 0; position < tensors.size(); ++position) {
    std::optional<Sketch> sketch = is_worthwhile(tensors[position])
                                       ? sketch_elementwise(fusing, arguments, position)
                                       : std::nullopt;
    if (sketch && Admission(/*is_listed=*/true).timing_of(*sketch) == Timing::later) {
      positions.taken.emplace_back(position, std::move(*sketch));
    } else {
      positions.left.push_back(position);
    }
  }
  return positions;
}

c10::IValue only_at(const std::vector<size_t>& positions, const c10::IValue& argument) {
  if (!argument.isList()) return argument;
  c10::impl::GenericList shorter(argument.toList().elementType());
  shorter.reserve(positions.size());
  for (const size_t position : positions) shorter.push_back(argument.toListRef()[position]);
  return shorter;
}

}  // namespace

bool record_list(const Fusing& fusing, Arguments arguments,
                 c10::function_ref<void(std::vector<c10::IValue>&)> run_by_aten, Results& results) {
  const size_t length = arguments[0].toListRef().size();
  const auto has_length = [&](const c10::IValue& each) {
    return !each.isList() || each.toListRef().size() == length;
  };
  // Clipping scales all gradients by one tensor. The update that follows reads them in one launch,
  // so each that was pending would need a launch of its own.
  const bool is_clipping =
      !inside_optimizer_step() && std::ranges::any_of(arguments, &c10::IValue::isTensor);
  if (is_clipping || !std::ranges::all_of(arguments, has_length)) return false;
  auto [taken, left] = sort_positions(fusing, arguments);
  if (taken.empty()) return false;

  std::vector<at::Tensor> made(fusing.is_in_place ? 0 : length);
  // First, so that nothing has been recorded if it raises.
  if (!left.empty()) {
    std::vector<c10::IValue> rest;
    for (const c10::IValue& argument : arguments) rest.push_back(only_at(left, argument));
    run_by_aten(rest);
    for (size_t i = 0; i < left.size() && !fusing.is_in_place; ++i) {
      made[left[i]] = rest[0].toListRef()[i].toTensor();
    }
  }
  Admission admission(/*is_listed=*/true);
  for (auto& [position, sketch] : taken) {
    at::Tensor result = admission.add(std::move(sketch), Timing::later);
    if (!fusing.is_in_place) {
      made[position] = std::move(result);
    } else if (!result.is_inference()) {
      result.unsafeGetTensorImpl()->bump_version();  // as ATen's kernels for lists do themselves
    }
  }
  admission.finish();
  if (!fusing.is_in_place) results.emplace_back(std::move(made));
  return true;
}

}  // namespace dropcast::lazy
