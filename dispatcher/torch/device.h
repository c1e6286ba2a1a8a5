// Questions about devices, answered without CUDA's headers so that any build can ask them.
#pragma once

#include <c10/core/Device.h>
#include <c10/core/Stream.h>

#include <cstdint>
#include <string_view>
#include <vector>

namespace dropcast {

std::vector<c10::Device> visible_gpus();

c10::Stream current_stream(c10::Device device);

// Waits for all of a GPU's streams. The CPU has nothing to wait for.
void wait_for(c10::Device device);

// Whether work on this stream is being recorded into a CUDA graph.
bool is_capturing(c10::Stream stream);

int64_t memory_bytes(c10::Device device);

// These two leave CUDA uninitialised, since the job may yet fork.
// Empty if there is a GPU, or if only CUDA could tell.
std::string_view why_there_is_no_gpu();
// False only if GPUs are visible and none of them has bf16 units.
bool gpus_have_bf16();

}  // namespace dropcast
