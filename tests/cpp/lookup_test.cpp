#include "policies/lookup.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/headeronly/version.h>

#include <set>

#include "policies/operator_groups.h"
#include "policies/text.h"
#include "tests/cpp/catch.h"

using dropcast::Form;
using dropcast::Rule;

namespace {

dropcast::Policy policy_of(std::string_view name, std::string_view overload = "") {
  return dropcast::built_in_policy(dropcast::OperatorId::parse(name, overload));
}

}  // namespace

TEST_CASE("names cover in-place forms, and the most exact name wins") {
  REQUIRE(policy_of("aten::exp_").rule == Rule::fp32);
  REQUIRE(policy_of("aten::linalg_inv").rule == Rule::fp32);
  REQUIRE(policy_of("aten::linalg_matmul").rule == Rule::lower);
  REQUIRE(policy_of("aten::upsample_nearest2d_backward").rule == Rule::keep);
  REQUIRE(policy_of("aten::view").form == Form::view);
  REQUIRE(policy_of("aten::view", "dtype").form == Form::plain);
  REQUIRE(policy_of("aten::mm", "dtype_out").rule == Rule::keep);
}

TEST_CASE("unlisted operators promote, unless a third party wrote them") {
  REQUIRE(policy_of("aten::neg").rule == Rule::promote);
  REQUIRE(policy_of("mine::linear").rule == Rule::keep);
  REQUIRE(policy_of("mine::focal_loss").rule == Rule::keep);
  REQUIRE(policy_of("c10d::allreduce_").form == Form::collective);
}

// The tables are written for the oldest supported release.
constexpr bool kIsOldestTorch = TORCH_VERSION_MAJOR == 2 && TORCH_VERSION_MINOR == 11;
const std::set<std::string_view> kRemovedSince{"qr"};

TEST_CASE("each listed name is a real operator, and is listed once") {
  std::set<std::string, std::less<>> real;
  for (const c10::OperatorName& name : c10::Dispatcher::singleton().getAllOpNames()) {
    const auto id = dropcast::OperatorId::parse(name.name, name.overload_name);
    if (id.space != "aten") continue;
    real.emplace(id.family());
    real.emplace(std::string(id.family()) + '.' + name.overload_name);
  }
  std::set<std::string_view> seen;
  std::set<std::string_view> listed;
  for (const dropcast::OperatorGroup& group : dropcast::operator_groups()) {
    for (const std::string_view name : dropcast::split(group.names, ' ')) {
      INFO(name);
      REQUIRE(seen.insert(name).second);
      if (name.find_first_of("*:") == std::string_view::npos) listed.insert(name);
    }
  }
  REQUIRE(listed.size() > 300);
  std::string unknown;
  for (const std::string_view name : listed) {
    if (real.contains(name) || (!kIsOldestTorch && kRemovedSince.contains(name))) continue;
    unknown.append(name) += ' ';
  }
  INFO(unknown);
  REQUIRE(unknown.empty());
  for (const dropcast::OwnLayer& own : dropcast::own_layers()) {
    INFO(own.name);
    REQUIRE(real.contains(std::string(own.name) + '.' + std::string(own.overload)));
  }
}

TEST_CASE("a user's rule takes an operator away from its fused kernel") {
  const dropcast::Policy norm = policy_of("aten::layer_norm");
  REQUIRE(norm.layer == dropcast::LayerKind::layer_norm);
  REQUIRE(dropcast::overridden(norm, Rule::fp32).layer == dropcast::LayerKind::none);
  REQUIRE(policy_of("aten::addmm_").layer == dropcast::LayerKind::none);
  REQUIRE(policy_of("aten::addmm", "out").layer == dropcast::LayerKind::none);
}
