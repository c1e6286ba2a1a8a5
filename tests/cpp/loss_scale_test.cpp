#include "policies/loss_scale.h"

#include <cmath>
#include <random>

#include "tests/cpp/catch.h"

using dropcast::LossScale;

TEST_CASE("a dynamic scale halves at each overflow, and doubles after a run of clean steps") {
  std::mt19937 random(1);
  for (const double rate : {0.0, 0.0005, 0.3}) {
    LossScale scale;
    int clean = 0;
    bool follows_the_rule = true;
    for (int step = 0; step < 100000; ++step) {
      const bool overflowed = std::bernoulli_distribution(rate)(random);
      const double before = scale.value();
      clean = overflowed ? 0 : clean + 1;
      const double wanted = overflowed ? before / 2 : clean % 2000 == 0 ? before * 2 : before;
      scale.note_step(overflowed);
      follows_the_rule = follows_the_rule && scale.is_stuck() == (wanted < 1) &&
                         scale.value() == std::fmin(std::fmax(wanted, 1), LossScale::kCeiling);
    }
    REQUIRE(follows_the_rule);
  }
}

TEST_CASE("a fixed scale stays, and is stuck only after many overflows in a row") {
  LossScale scale(100.0);
  scale.adopt(4);
  for (int step = 0; step < LossScale::kOverflowsToBlameAFixedScale; ++step) {
    REQUIRE_FALSE(scale.is_stuck());
    scale.note_step(true);
  }
  REQUIRE(scale.is_stuck());
  REQUIRE(scale.value() == 100);
}
