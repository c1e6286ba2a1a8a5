#include "dispatcher/plan/fusing.h"

#include <ATen/core/jit_type.h>

#include <algorithm>

namespace dropcast {
namespace {

using c10::TypeKind;

TypeKind innermost_kind(const c10::Type& type) {
  const bool wraps = type.kind() == TypeKind::OptionalType || type.kind() == TypeKind::ListType;
  return wraps ? innermost_kind(*type.containedType(0)) : type.kind();
}

bool read_operands(const c10::FunctionSchema& schema, Fusing& fusing) {
  const bool assigns = fusing.row->as == FusedAs::assignment;
  for (size_t index = 0; index < schema.arguments().size(); ++index) {
    const c10::Argument& argument = schema.arguments()[index];
    const TypeKind kind = innermost_kind(*argument.type());
    if (kind == TypeKind::TensorType || kind == TypeKind::NumberType ||
        kind == TypeKind::FloatType) {
      if (!assigns || index > 0) fusing.operands.push_back(index);
    } else if (argument.name() == "approximate") {
      fusing.approximation = static_cast<int>(index);
    } else if (argument.name() == "rounding_mode" || argument.name() == "self_is_result") {
      fusing.variation = static_cast<int>(index);
    } else if (argument.name() != "non_blocking") {
      return false;
    }
  }
  const int missing = operand_count(fusing.row->formula) - static_cast<int>(fusing.operands.size());
  return missing == 0 || (missing == 1 && fusing.is_list);
}

bool suits_row(const c10::FunctionSchema& schema, Fusing& fusing) {
  const auto& arguments = schema.arguments();
  if (arguments.empty() || std::ranges::any_of(arguments, &c10::Argument::is_out) ||
      innermost_kind(*arguments[0].type()) != TypeKind::TensorType) {
    return false;
  }
  const std::string& overload = schema.overload_name();
  switch (fusing.row->as) {
    case FusedAs::assignment:
      return fusing.is_in_place && read_operands(schema, fusing);
    case FusedAs::arithmetic:
    case FusedAs::comparison:
    case FusedAs::logic:
      return read_operands(schema, fusing);
    case FusedAs::sum:
    case FusedAs::mean:
      return overload.empty() || overload == "dim" || overload == "dim_IntList";
    case FusedAs::variance:
    case FusedAs::deviation:
      return true;  // the other overloads go by their parts
    case FusedAs::indexing:
      return overload == "Tensor";
    case FusedAs::index_add:
    case FusedAs::scatter_add:
    case FusedAs::index_put:
      return overload.empty();
    default:
      return overload.empty() && !fusing.is_list && !fusing.is_in_place;
  }
}

}  // namespace

Fusing::Fusing(const c10::FunctionSchema& schema) {
  constexpr std::string_view kAten = "aten::";
  std::string_view name = schema.name();
  if (!name.starts_with(kAten)) return;
  name.remove_prefix(kAten.size());
  row = find_fusible(name);
  if (row == nullptr) return;
  is_list = name.starts_with("_foreach_");
  is_in_place = schema.is_mutable();
  const bool is_variance = row->as == FusedAs::variance || row->as == FusedAs::deviation;
  const bool has_parts = row->as == FusedAs::parts ||
                         (is_variance && schema.overload_name() != "correction") ||
                         (row->as == FusedAs::doubling && schema.overload_name() == "vec") ||
                         (row->has(kOnlyTensors) && schema.overload_name().starts_with("Scalar"));
  way = has_parts ? Way::by_parts : suits_row(schema, *this) ? Way::itself : Way::never;
}

}  // namespace dropcast
