// Runs a schedule's launches: through the stream's encoder, or on the CPU in the interpreter.
#pragma once

#include <c10/core/Stream.h>

#include "dispatcher/lazy/planner/schedule.h"

namespace dropcast::lazy {

// It writes the slots' values into the launch.
void launch(KernelLaunch& kernel, const SlotValues& slots, c10::Stream stream);
void launch(const ProductLaunch& product, const SlotValues& slots, c10::Stream stream);

}  // namespace dropcast::lazy
