// What dropcast writes as the process ends: the report, the check, and why it was idle.
#pragma once

namespace dropcast {

// Call it once. Throws std::invalid_argument if the report's file cannot be written.
void prepare_exit_report();

void note_switched_on();

// For a check with flags on a GPU.
void write_exit_report_before_cuda_ends();

}  // namespace dropcast
