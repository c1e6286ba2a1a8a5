#include "dispatcher/plan_table.h"

#include <ATen/core/dispatch/Dispatcher.h>

#include <array>
#include <atomic>

#include "dispatcher/address_hash.h"
#include "dispatcher/settings.h"

namespace dropcast {
namespace {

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

}  // namespace

const Plan& plan_for(const c10::OperatorHandle& op, std::optional<Rule> of_line) {
  const UserRules& rules = user_rules();
  const void* const key = key_of(op);
  std::atomic<Link*>& bucket = bucket_of(key);
  for (Link* link = bucket.load(std::memory_order_acquire); link != nullptr; link = link->next) {
    if (link->key.load(std::memory_order_relaxed) == key && link->rules == &rules &&
        link->of_line == of_line)
      return link->plan;
  }
  // Two threads may both get here. Their plans are equal, so either will do.
  auto* const link = new Link{key, &rules, of_line, nullptr, Plan(op.schema(), rules, of_line)};
  while (!bucket.compare_exchange_weak(link->next, link)) {
  }
  return link->plan;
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
