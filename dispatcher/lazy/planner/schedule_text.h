// Schedules as text, for DROPCAST_PRINT.
#pragma once

#include <string>

#include "dispatcher/lazy/planner/schedule.h"

namespace dropcast::lazy {

// A line for each node, with its fate, and one for each launch.
std::string text_of(const Snapshot& snapshot, const Schedule& schedule);

// The CUDA source of its generated kernels.
std::string sources_of(const Schedule& schedule);

}  // namespace dropcast::lazy
