// Where the calling thread's Python stack stands, read without Python's lock.
#pragma once

#include <climits>
#include <cstdint>
#include <optional>

namespace dropcast::internals {

// A hash of each frame's code and instruction. Code that is freed may pass its part on to other
// code, but `visit_python_frames` keeps all that it visits. None for a Python of an unknown layout.
std::optional<uint64_t> stack_fingerprint(int most_frames = INT_MAX);

}  // namespace dropcast::internals
