// Clips what overflowed in an fp16 layer, and says so without making the host wait.
#pragma once

#include <ATen/core/Tensor.h>

#include <optional>

#include "kernels/autograd.h"

namespace dropcast::kernels {

// A word of the host's memory that GPUs can write. It is never freed, since a kernel that is in
// flight or in a graph may still raise it. A forked child must not read it.
class DeviceFlag {
 public:
  // Nothing if dropcast's kernels do not run on the device.
  static std::optional<DeviceFlag> make(c10::Device device);

  bool is_raised() const { return *on_host_ != 0; }
  int* on_device() const { return on_device_; }

 private:
  DeviceFlag(const int* on_host, int* on_device) : on_host_(on_host), on_device_(on_device) {}

  const volatile int* on_host_;
  int* on_device_;
};

// Plain tensors on one device, none of them empty.
struct LayerTensors {
  Tensors operands;
  Tensors casts;  // those of the operands that were cast to fp16 with saturation
  Tensors results;
};

// An overflow is a cast that saturated, or an fp16 result of finite operands that is beyond
// `kLargestFp16Result`. The result is then clipped to that, in place.
void keep_finite(const LayerTensors& layer, const DeviceFlag& overflowed);
// The same with a wait, on any device. True after an overflow.
bool keep_finite(const LayerTensors& layer);

// Along `dim`, or else over all. Nothing of the tensor's size is allocated.
at::Tensor largest_magnitudes(const at::Tensor& tensor, std::optional<int64_t> dim);

// These wait too.
double largest_in(const at::Tensor& tensor);
bool are_finite(at::TensorList tensors);

}  // namespace dropcast::kernels
