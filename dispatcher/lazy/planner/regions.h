// Divides a snapshot's root into regions that one tape each can compute.
#pragma once

#include "dispatcher/lazy/planner/schedule.h"
#include "dispatcher/lazy/planner/tracer.h"

namespace dropcast::lazy {

// Fills `traces` up to their stores. There is more than one only if the root has pieces.
std::optional<RunFirst> trace(const Snapshot& snapshot, std::vector<Trace>& traces);

}  // namespace dropcast::lazy
