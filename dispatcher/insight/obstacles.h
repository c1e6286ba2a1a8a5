// Why dropcast was on and yet lowered nothing.
#pragma once

#include <cstdint>
#include <string_view>

namespace dropcast {

enum class Obstacle : uint8_t {
  on_cpu,
  on_other_device,
  doubles,
  already_short,
  fenced,
  not_a_model,
};

void note_obstacle(Obstacle obstacle);
std::string_view why_nothing_was_lowered();

}  // namespace dropcast
