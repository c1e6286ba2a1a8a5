// Turns a snapshot into a schedule. See Note [Schedules].
#pragma once

#include "dispatcher/lazy/planner/schedule.h"

namespace dropcast::lazy {

// The passes, in their order:
//
// 1. `match_product` gives a product, and a ReLU of it, to cuBLASLt.
// 2. `trace` follows the root back to memory, and writes a tape for each region of it.
// 3. `choose_stores` decides which other nodes those tapes store.
// 4. `find_overwritten_read` makes sure that no thread reads what another one overwrites.
// 5. `lower` arranges each tape's dimensions, and chooses its kernel and grid.
Decision plan(const Snapshot& snapshot);

}  // namespace dropcast::lazy
