#include "policies/lineage.h"

#include <initializer_list>

#include "policies/callers.h"
#include "policies/lookup.h"
#include "tests/cpp/catch.h"

namespace {

using dropcast::Lineage;

Lineage lineage_after(std::string_view name, std::initializer_list<Lineage> operands,
                      bool has_number = false) {
  const dropcast::Policy policy = dropcast::built_in_policy(dropcast::OperatorId::parse(name, ""));
  dropcast::Descent descent(policy, /*writes=*/false);
  for (const Lineage each : operands) descent.add_tensor(each, /*has_dimensions=*/true);
  if (has_number) descent.add_number();
  return descent.of_result();
}

}  // namespace

TEST_CASE("layers' results stay so while they are only added up, scaled or activated") {
  REQUIRE(lineage_after("aten::add", {Lineage::layer, Lineage::layer}) == Lineage::layer);
  REQUIRE(lineage_after("aten::mul", {Lineage::layer}, true) == Lineage::layer);
  REQUIRE(lineage_after("aten::gelu", {Lineage::layer}) == Lineage::layer);
}

TEST_CASE("data, an offset or a steep function makes a layer's result a mere activation") {
  REQUIRE(lineage_after("aten::add", {Lineage::layer, Lineage::data}) == Lineage::activation);
  REQUIRE(lineage_after("aten::add", {Lineage::layer}, true) == Lineage::activation);
  REQUIRE(lineage_after("aten::exp", {Lineage::layer}) == Lineage::activation);
}

TEST_CASE("a norm's result stays so only through sums") {
  REQUIRE(lineage_after("aten::batch_norm", {Lineage::layer}) == Lineage::normalized);
  REQUIRE(lineage_after("aten::batch_norm", {Lineage::activation}) == Lineage::activation);
  REQUIRE(lineage_after("aten::add", {Lineage::layer, Lineage::normalized}) == Lineage::normalized);
  REQUIRE(lineage_after("aten::mul", {Lineage::normalized}, true) == Lineage::layer);
  REQUIRE(lineage_after("aten::relu", {Lineage::normalized}) == Lineage::layer);
}

TEST_CASE("only multiples and products of weights alone are weights") {
  REQUIRE(lineage_after("aten::mul", {Lineage::weights}, true) == Lineage::weights);
  REQUIRE(lineage_after("aten::mm", {Lineage::weights, Lineage::weights}) == Lineage::weights);
  REQUIRE(lineage_after("aten::mul", {Lineage::weights, Lineage::data}) == Lineage::data);
  REQUIRE(lineage_after("aten::sin", {Lineage::weights}) == Lineage::data);
}

TEST_CASE("a package's name covers its modules, and no longer name") {
  REQUIRE(dropcast::is_harmless_taker({"torch", "save"}));
  REQUIRE(dropcast::is_harmless_taker({"torch.serialization", "save"}));
  REQUIRE_FALSE(dropcast::is_harmless_taker({"torchaudio.functional", "save"}));
  REQUIRE_FALSE(dropcast::is_harmless_taker({"torch._tensor", "__cuda_array_interface__"}));
  REQUIRE_FALSE(dropcast::is_harmless_taker({"__main__", "save"}));
}
