#include "dispatcher/plan/plan.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/core/jit_type.h>

#include <algorithm>
#include <array>

#include "dispatcher/state/options.h"
#include "dispatcher/torch/address_hash.h"
#include "policies/lookup.h"

namespace dropcast {
namespace {

bool holds_tensors(const c10::Type& type) {
  if (type.kind() == c10::TypeKind::TensorType) return true;
  const bool container =
      type.kind() == c10::TypeKind::OptionalType || type.kind() == c10::TypeKind::ListType;
  return container && holds_tensors(*type.containedType(0));
}

c10::TypeKind kind_of(const c10::Type& type) {
  return type.kind() == c10::TypeKind::OptionalType ? type.containedType(0)->kind() : type.kind();
}

bool returns_a_view(const c10::FunctionSchema& schema) {
  const auto& arguments = schema.arguments();
  return !schema.is_mutable() && !arguments.empty() && arguments[0].alias_info() != nullptr;
}

// Chains only ever grow at the head, so readers need no lock, and nor does a forked child.
struct Link {
  std::atomic<const void*> key;
  const UserRules* rules;
  std::optional<Rule> of_line;
  Link* next;
  Plan plan;
};

constexpr unsigned kBucketBits = 12;
std::array<std::atomic<Link*>, size_t{1} << kBucketBits> buckets{};

const void* key_of(const c10::OperatorHandle& op) {
  return &op.operator_name();
}

std::atomic<Link*>& bucket_of(const void* key) {
  return buckets[address_hash(key, kBucketBits)];
}

// Two threads may both get here. Their plans are equal, so either will do.
[[gnu::noinline]] const Plan& add_plan(const c10::OperatorHandle& op, const UserRules& rules,
                                       std::optional<Rule> of_line) {
  rules.note_call(OperatorId::parse(op.schema().name(), op.schema().overload_name()));
  auto* const link =
      new Link{key_of(op), &rules, of_line, nullptr, Plan(op.schema(), rules, of_line)};
  while (!bucket_of(key_of(op)).compare_exchange_weak(link->next, link)) {
  }
  return link->plan;
}

}  // namespace

Policy policy_for(const OperatorId& id, const UserRules& rules, std::optional<Rule> of_line) {
  const Policy built_in = built_in_policy(id);
  // On a line, `lower` is for the layers and products there. The rest follow as usual.
  if (of_line == Rule::lower && built_in.form != Form::product) return built_in;
  // A recipe says how a layer multiplies once it is lowered, and no more.
  if (!of_line && built_in.rule == Rule::lower && rules.recipe_for(id) != Recipe::automatic)
    return built_in;
  const std::optional<Rule> rule = of_line ? of_line : rules.find(id);
  return rule ? overridden(built_in, *rule) : built_in;
}

bool is_written(const c10::Argument& argument) {
  const c10::AliasInfo* const alias = argument.alias_info();
  return alias != nullptr && (alias->isWrite() || std::ranges::any_of(alias->containedTypes(),
                                                                      &c10::AliasInfo::isWrite));
}

bool takes_tensors(const c10::FunctionSchema& schema) {
  const auto& arguments = schema.arguments();
  return std::any_of(arguments.begin(), arguments.end(),
                     [](const c10::Argument& each) { return holds_tensors(*each.type()); });
}

Plan::Plan(const c10::FunctionSchema& schema, const UserRules& rules, std::optional<Rule> of_line)
    : name(schema.name()),
      argument_count(static_cast<uint32_t>(schema.arguments().size())),
      fusing(schema) {
  const OperatorId id = OperatorId::parse(schema.name(), schema.overload_name());
  is_repeatable = is_aten = id.space == "aten";
  policy = policy_for(id, rules, of_line);
  recipe = rules.recipe_for(id);
  is_users = policy.reason == kUsersReason;
  if (policy.rule == Rule::promote && returns_a_view(schema)) policy = kUnlistedView;
  const Policy built_in = built_in_policy(id);
  built_in_rule =
      built_in.rule == Rule::promote && returns_a_view(schema) ? Rule::keep : built_in.rule;
  if (built_in.rule == Rule::lower) layer_form = built_in.form;
  is_routine_in_backward = dropcast::is_routine_in_backward(id);
  constexpr std::string_view kListPrefix = "_foreach_";
  if (id.name.starts_with(kListPrefix)) {
    element_policy = policy_for({id.space, id.name.substr(kListPrefix.size()), ""}, rules, of_line);
  }

  for (uint32_t index = 0; index < argument_count; ++index) {
    const c10::Argument& argument = schema.arguments()[index];
    argument_names.emplace_back(std::string_view(argument.name()));
    const c10::TypeKind kind = kind_of(*argument.real_type());
    if (holds_tensors(*argument.type())) {
      const bool written = is_written(argument) || (policy.form == Form::collective &&
                                                    collective_writes(id, argument.name()));
      const bool is_term =
          policy.has(kMixesNatively) || argument.name() == "self" || argument.name() == "other";
      tensors.push_back({index, role_of(argument.name()), written, is_term});
      is_repeatable = is_repeatable && !written && tensors.back().role != Role::statistic;
      writes = writes || written;
      writes_to_out = writes_to_out || argument.is_out();
    } else if (kind == c10::TypeKind::NumberType ||
               (kind == c10::TypeKind::FloatType && argument.name() == "value")) {
      scalars.push_back(index);
    } else if (kind == c10::TypeKind::ScalarTypeType && argument.name().ends_with("dtype")) {
      dtype_index = static_cast<int>(index);
    } else if (kind == c10::TypeKind::DeviceObjType) {
      device_index = static_cast<int>(index);
    }
  }
  has_addend = is_aten && tensors.size() >= 3 && schema.argumentIndexWithName("beta").has_value();
  // A composite's parts find their keys afresh.
  const auto op = c10::Dispatcher::singleton().findOp(schema.operator_name());
  only_reads =
      is_repeatable && op &&
      !op->hasKernelForDispatchKey(c10::DispatchKey::CompositeImplicitAutograd) &&
      (built_in_rule == Rule::promote || built_in_rule == Rule::fp32 || id.name == "_to_copy") &&
      !schema.argumentIndexWithName("storage_offset");
  is_arithmetic = is_aten && !tensors.empty() && !writes && !returns_a_view(schema) &&
                  policy.form == Form::plain && policy.layer == LayerKind::none &&
                  (policy.rule == Rule::promote || policy.rule == Rule::fp32);
}

const Plan& plan_for(const c10::OperatorHandle& op, std::optional<Rule> of_line) {
  const UserRules& rules = user_rules();
  const void* const key = key_of(op);
  std::atomic<Link*>& bucket = bucket_of(key);
  for (Link* link = bucket.load(std::memory_order_acquire); link != nullptr; link = link->next) {
    if (link->key.load(std::memory_order_relaxed) == key && link->rules == &rules &&
        link->of_line == of_line)
      return link->plan;
  }
  return add_plan(op, rules, of_line);
}

void forget_plan(const c10::OperatorHandle& op) {
  const void* const key = key_of(op);
  for (Link* link = bucket_of(key).load(); link != nullptr; link = link->next) {
    if (link->key == key) link->key = nullptr;
  }
}

void for_each_plan(const std::function<void(const Plan&)>& visit) {
  for (const std::atomic<Link*>& bucket : buckets) {
    for (const Link* link = bucket.load(); link != nullptr; link = link->next) visit(link->plan);
  }
}

}  // namespace dropcast
