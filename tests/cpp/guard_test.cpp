#include "policies/guard.h"

#include <vector>

#include "tests/cpp/catch.h"

TEST_CASE("the guard checks a layer's first calls, and then ever fewer up to a longest gap") {
  std::vector<uint64_t> checked;
  for (uint64_t number = 1; number <= 13'000; ++number) {
    if (dropcast::is_guarded_call(number)) checked.push_back(number);
  }
  REQUIRE(checked == std::vector<uint64_t>{1, 2, 4, 16, 64, 256, 1024, 4096, 8192, 12'288});
}

TEST_CASE("two terms pay only with many rows and a large weight") {
  REQUIRE(dropcast::two_terms_pay(1024, int64_t{768} * 50'257));
  REQUIRE_FALSE(dropcast::two_terms_pay(512, int64_t{768} * 50'257));
  REQUIRE_FALSE(dropcast::two_terms_pay(1024, int64_t{64} * 64));
}
