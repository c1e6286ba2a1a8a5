#include "policies/elementwise.h"

#include "policies/lookup.h"
#include "tests/cpp/catch.h"

using dropcast::ElementwiseFacts;
using dropcast::needs_fp32;
using dropcast::Phase;

TEST_CASE("each hazard widens a lowered result, but never a backward formula's") {
  constexpr ElementwiseFacts kPlain{.phase = Phase::forward, .has_lowered = true};
  REQUIRE_FALSE(needs_fp32(kPlain));
  for (bool ElementwiseFacts::*hazard :
       {&ElementwiseFacts::has_complex, &ElementwiseFacts::rounds_integers,
        &ElementwiseFacts::has_misfit_number, &ElementwiseFacts::may_leave_range}) {
    ElementwiseFacts facts = kPlain;
    facts.*hazard = true;
    REQUIRE(needs_fp32(facts));
    facts.has_lowered = false;  // a job's own 16 bits are kept from rounding integers, and no more
    REQUIRE(needs_fp32(facts) == facts.rounds_integers);
    facts.has_lowered = true;
    facts.phase = Phase::backward;
    REQUIRE_FALSE(needs_fp32(facts));
  }
  REQUIRE(needs_fp32({.phase = Phase::cast_disabled, .has_lowered = true}));
  REQUIRE_FALSE(needs_fp32({.phase = Phase::cast_disabled, .rounds_integers = true}));
}

TEST_CASE(
    "the fourth addition in a row makes a running sum, and a product starts the count again") {
  const auto policy = [](std::string_view name) {
    return dropcast::built_in_policy(dropcast::OperatorId::parse(name, "Tensor"));
  };
  int additions = 0;
  for (int step = 1; step <= 4; ++step) {
    additions = dropcast::additions_after(policy("aten::add"), 2, additions);
    REQUIRE(needs_fp32({.phase = Phase::forward, .has_lowered = true, .additions = additions}) ==
            (step == 4));
  }
  REQUIRE(dropcast::additions_after(policy("aten::mul"), 1, 3) == 3);
  REQUIRE(dropcast::additions_after(policy("aten::mul"), 2, 3) == 0);
}
