// Why dropcast was on and yet lowered nothing.
#pragma once

#include <cstdint>
#include <string_view>

namespace dropcast {

enum class SkipReason : uint8_t {
  on_cpu,
  on_other_device,
  doubles,
  already_16bit,
  cast_disabled,
  not_a_model,
};

void note_skip_reason(SkipReason reason);
std::string_view why_nothing_was_lowered();

}  // namespace dropcast
