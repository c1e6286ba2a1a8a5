// The CUDA graph captures that are under way.
#pragma once

#include <c10/core/Device.h>

#include <cstdint>

namespace dropcast {

void note_capture_begun();
void note_capture_ended();
bool is_any_capture_under_way();

// The number of the capture that the device's current stream is part of, or 0.
uint64_t current_capture(c10::Device device);

}  // namespace dropcast
