// All that is known about an operator before it is called: its policy, read against its schema.
#pragma once

#include <ATen/core/function_schema.h>

#include <atomic>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "dispatcher/plan/argument_name.h"
#include "dispatcher/plan/fusing.h"
#include "policies/settings/user_rules.h"

namespace c10 {
class OperatorHandle;
}

namespace dropcast {

// An argument that can hold tensors.
struct Slot {
  uint32_t index;
  Role role;
  bool written;
  bool is_term;  // if it holds integers, they are computed with, and are no index
};

// What became of an operator's calls.
struct Counts {
  std::atomic<int64_t> lowered{0};
  std::atomic<int64_t> widened{0};
  std::atomic<int64_t> promoted{0};
  std::atomic<int64_t> kept{0};
  std::atomic<int64_t> retried{0};
  std::atomic<int64_t> repaired{0};

  void reset() { lowered = widened = promoted = kept = retried = repaired = 0; }
};

inline void count(std::atomic<int64_t>& calls) {
  calls.fetch_add(1, std::memory_order_relaxed);
}

struct Plan {
  // `of_line` is the rule for the job's line or module, which goes before those for the operator.
  Plan(const c10::FunctionSchema& schema, const UserRules& rules,
       std::optional<Rule> of_line = std::nullopt);

  std::string name;  // as aten::linear
  Policy policy;
  Rule built_in_rule;
  Recipe recipe;
  std::optional<Form> layer_form;  // if it multiplies matrices, whatever the user's rule
  Policy element_policy;           // for _foreach_add, that of add
  std::vector<ArgumentName> argument_names;
  std::vector<Slot> tensors;
  std::vector<uint32_t> scalars;  // the arguments that hold a number to compute with
  uint32_t argument_count;
  Fusing fusing;
  int dtype_index = -1;
  int device_index = -1;
  bool has_addend = false;  // as addmm has, before its factors
  bool writes = false;
  bool writes_to_out = false;
  bool is_aten;
  bool is_users;       // a rule of the user's has replaced the built-in one
  bool is_repeatable;  // a call that failed has left no trace
  bool only_reads;     // its arguments' values, and none of the memory around them
  bool is_routine_in_backward;
  bool is_arithmetic;  // has tensors, writes to none, and needs nothing if they are all fp32
  mutable Counts counts;
};

// Made at the operator's first call, and never freed. Later calls take no lock.
const Plan& plan_for(const c10::OperatorHandle& op, std::optional<Rule> of_line = std::nullopt);

// For an operator that is being deregistered: another may come to have its address.
void forget_plan(const c10::OperatorHandle& op);

void for_each_plan(const std::function<void(const Plan&)>& visit);

// The policy by name alone, for an operator that may not be registered yet.
Policy policy_for(const OperatorId& id, const UserRules& rules,
                  std::optional<Rule> of_line = std::nullopt);

bool is_written(const c10::Argument& argument);
bool takes_tensors(const c10::FunctionSchema& schema);

}  // namespace dropcast
