// The CUDA graph captures that are under way.
#pragma once

namespace dropcast {

void note_capture_begun();
void note_capture_ended();
bool is_any_capture_under_way();

}  // namespace dropcast
