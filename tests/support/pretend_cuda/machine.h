// Two pretend GPUs. Their memory is the host's and their kernels do nothing, but devices, contexts
// and streams are tracked. So the host code of the CUDA path runs for real, with no GPU.
#pragma once

#include <cstddef>
#include <cstdint>

namespace pretend {

constexpr int kGpus = 2;
constexpr int kSuccess = 0;

// How a function of CUDA's answers. A null place means that the answer is not wanted.
template <typename T>
int give(T* place, T value) {
  if (place != nullptr) *place = value;
  return kSuccess;
}

// What a stream, an event, a module or a cuBLAS handle points to.
struct Handle {
  int gpu;
  uint64_t capture = 0;  // of a stream, while it is captured
};
// On the thread's GPU. It is never freed.
Handle* new_handle();

// The thread's GPU, or -1 if it has not chosen one.
int& chosen_gpu();
// That one, or else GPU 0. As in CUDA, it gets a context by being used.
int use_gpu();
void create_context(int gpu);
bool has_context(int gpu);

// The default stream has no handle, and is that of the thread's GPU.
int gpu_of(const Handle* stream);
uint64_t capture_of(const Handle* stream);

void* allocate(size_t bytes);
// -1 for the host's memory.
int owner_of(const void* address);

// The numbers of cudaDeviceAttr and CUdevice_attribute agree. PRETEND_ARCHITECTURE, such as 75,
// changes the compute capability.
int attribute(int which);

// Counts a fault, and prints it, unless the condition holds.
void expect(bool holds, const char* fault);
// Counts a use of one GPU's object on another, which a real one would refuse.
void expect_same_gpu(const char* what, int found, int wanted);

}  // namespace pretend

// Tests read these through ctypes.
extern "C" {
extern int pretend_faults;
extern int pretend_launches[pretend::kGpus];  // all that go through the driver
extern int pretend_generated_launches[pretend::kGpus];
extern int pretend_products[pretend::kGpus];
}
