#include "policies/growth.h"

#include <algorithm>
#include <array>
#include <random>

#include "policies/lookup.h"
#include "tests/cpp/catch.h"

namespace {

using dropcast::additions_to_cover;
using dropcast::Dtype;
using dropcast::kLargestLayerResult;
using dropcast::may_leave_range;
using dropcast::Number;
using dropcast::RangeFacts;

dropcast::Policy policy_for(std::string_view name) {
  return dropcast::built_in_policy(dropcast::OperatorId::parse(name, "Tensor"));
}

}  // namespace

TEST_CASE("a result is either covered by its count of additions, or leaves fp16") {
  std::mt19937 random(0);
  std::uniform_int_distribution additions(0, dropcast::kMaxShortAdditions);
  std::uniform_real_distribution numbers(0.1, 5.0);
  for (int trial = 0; trial < 1000; ++trial) {
    const int first = additions(random);
    const int second = additions(random);
    const double number = numbers(random);
    const double x = (first + 1) * kLargestLayerResult;
    const double y = (second + 1) * kLargestLayerResult;
    const auto check = [&](std::string_view name, bool takes_second, double result) {
      const std::array given{Number{.value = number, .is_operand = !takes_second}};
      RangeFacts facts{.bounds = {}, .numbers = given};
      facts.bounds.add(first);
      if (takes_second) facts.bounds.add(second);
      const int covering = additions_to_cover(policy_for(name), Dtype::Half, facts);
      CAPTURE(name, first, second, number);
      REQUIRE((may_leave_range(policy_for(name), Dtype::Half, facts) ||
               result <= (covering + 1) * kLargestLayerResult));
      REQUIRE(covering <= dropcast::kMaxShortAdditions);
      REQUIRE(additions_to_cover(policy_for(name), Dtype::BFloat16, facts) == 0);
      REQUIRE_FALSE(may_leave_range(policy_for(name), Dtype::BFloat16, facts));
    };
    check("aten::add", true, x + (number * y));
    check("aten::add", false, x + number);
    check("aten::mul", false, x * number);
    check("aten::div", false, x / number);
    check("aten::leaky_relu", false, x * std::max(1.0, number));
    check("aten::maximum", true, std::max(x, y));
  }
}

TEST_CASE("work that cannot grow uses up no room") {
  RangeFacts facts;
  facts.bounds.add(dropcast::kMaxShortAdditions);
  for (const std::string_view name : {"aten::relu", "aten::clone", "aten::copy_", "aten::neg"}) {
    REQUIRE_FALSE(may_leave_range(policy_for(name), Dtype::Half, facts));
    REQUIRE(additions_to_cover(policy_for(name), Dtype::Half, facts) ==
            dropcast::kMaxShortAdditions);
  }
  REQUIRE(additions_to_cover(policy_for("aten::batch_norm"), Dtype::Half, facts) == 0);
}
