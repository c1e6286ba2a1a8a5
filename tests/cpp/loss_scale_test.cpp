#include "policies/loss_scale.h"

#include "tests/cpp/catch.h"

using dropcast::LossScale;

namespace {

void take_steps(LossScale& scale, int count, bool overflowed) {
  for (int step = 0; step < count; ++step) scale.note_step(overflowed);
}

}  // namespace

TEST_CASE("a dynamic scale halves at each overflow, and doubles after 2000 clean steps in a row") {
  LossScale scale;
  REQUIRE(scale.value() == 65536);
  take_steps(scale, 1999, false);
  REQUIRE(scale.value() == 65536);
  take_steps(scale, 1, false);
  REQUIRE(scale.value() == 131072);
  take_steps(scale, 1500, false);
  take_steps(scale, 2, true);
  REQUIRE(scale.value() == 32768);
  REQUIRE(scale.skipped_steps() == 2);
  take_steps(scale, 1999, false);
  REQUIRE(scale.value() == 32768);
  take_steps(scale, 1, false);
  REQUIRE(scale.value() == 65536);
}

TEST_CASE("a dynamic scale stays within its bounds, and is stuck only below the lowest") {
  LossScale scale;
  take_steps(scale, 16, true);
  REQUIRE(scale.value() == 1);
  REQUIRE_FALSE(scale.is_stuck());
  take_steps(scale, 1, true);
  REQUIRE(scale.value() == 1);
  REQUIRE(scale.is_stuck());
  take_steps(scale, 1, false);
  REQUIRE_FALSE(scale.is_stuck());
  take_steps(scale, 2000 * 100, false);
  REQUIRE(scale.value() == LossScale::kCeiling);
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
