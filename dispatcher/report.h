// What dropcast did in this process, for DROPCAST_REPORT and the line at exit.
#pragma once

#include <cstdint>
#include <string>

namespace dropcast {

// Why a layer or product was not lowered.
enum class Obstacle : uint8_t {
  on_cpu,
  on_other_device,
  doubles,
  already_short,
  fenced,
  not_a_model
};

void note_obstacle(Obstacle obstacle);
void note_second_try();

std::string report_json();

// Throws std::invalid_argument if DROPCAST_REPORT names a file that cannot be written.
void report_at_exit();
void explain_at_exit_if_idle();

}  // namespace dropcast
