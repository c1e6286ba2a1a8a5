// For a libtorch that was built without torch.distributed, and so has no collective to call.
#include "dispatcher/internals/collective_work.h"

namespace dropcast::internals {

void watch_collective_groups() {}

bool is_in_collective_group() {
  return false;
}

bool is_work(const c10::IValue& result) {
  return result.isCustomClass();
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): the real one keeps it
c10::IValue with_ending(const c10::IValue& /*work*/, std::shared_ptr<Ending> /*ending*/) {
  TORCH_CHECK(false, "dropcast was built for a libtorch without torch.distributed. Rebuild it");
}

}  // namespace dropcast::internals
