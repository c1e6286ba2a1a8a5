// What the kernel that clips an fp16 layer's overflows takes.
#pragma once

#include <optional>

#include "dispatcher/torch/raw_tensor.h"

namespace dropcast {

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

}  // namespace dropcast
