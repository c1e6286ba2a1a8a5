// Why dropcast was on and yet lowered nothing.
#pragma once

#include <cstdint>
#include <string>

namespace dropcast {

enum class SkipReason : uint8_t {
  on_cpu,
  on_other_device,
  doubles,
  already_16bit,
  cast_disabled,
  not_a_model,
  sparse_or_complex,
  beyond_fp16,
  lacks_bf16,
  narrow,
  needs_digits,
  by_rules,
};

void note_skip_reason(SkipReason reason);
bool has_skipped_a_layer();
// Every reason that was met, since the first may be that of one small call among many.
std::string why_nothing_was_lowered();

}  // namespace dropcast
