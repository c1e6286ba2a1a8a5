#include "dispatcher/torch/allocator.h"

#include "tests/cpp/catch.h"

namespace {

size_t free_bytes = 0;

struct Scarce : c10::Allocator {
  c10::DataPtr allocate(size_t bytes) override {
    TORCH_CHECK_WITH(OutOfMemoryError, bytes <= free_bytes, "only ", free_bytes, " are free");
    free_bytes -= bytes;
    return {&free_bytes, c10::kCPU};
  }
  void copy_data(void* /*to*/, const void* /*from*/, size_t /*bytes*/) const override {}
};

}  // namespace

TEST_CASE("an allocator tries again once room has been made, or raises its first error") {
  static Scarce scarce;
  c10::Allocator* volatile allocator = &scarce;
  REQUIRE(dropcast::internals::retry_failed_allocations(*allocator,
                                                        [](c10::function_ref<bool()> try_again) {
                                                          free_bytes += 10;
                                                          return try_again();
                                                        }));
  REQUIRE(allocator->allocate(7).get() == &free_bytes);
  REQUIRE(allocator->allocate(1).get() == &free_bytes);
  REQUIRE(free_bytes == 2);
  try {
    allocator->allocate(100);
    FAIL("it had no room");
  } catch (const c10::OutOfMemoryError& error) {
    REQUIRE(mentions(error.what(), "only 2 are free"));
  }
}
