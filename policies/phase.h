// The parts of a job, as far as the rules tell them apart.
#pragma once

#include <cstdint>

namespace dropcast {

enum class Phase : uint8_t {
  forward,        // all rules apply; checkpoints recompute in this phase too
  cast_disabled,  // nothing is lowered: torch.autocast(enabled=False), optimizer steps and export
  backward,       // dtypes follow from the forward pass, and only clashes are repaired
};

}  // namespace dropcast
