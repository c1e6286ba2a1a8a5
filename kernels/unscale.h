// Takes a loss scale out of gradients, and notes any that overflowed, without waiting for the GPU.
#pragma once

#include <ATen/core/Tensor.h>

#include <mutex>
#include <optional>
#include <vector>

namespace dropcast::kernels {

// One flag on each device.
class OverflowFlags {
 public:
  at::Tensor on(c10::Device device);
  // Whether any was raised since the last call. This waits for the devices that were used.
  bool take();
  // The same as a float, on the first of those devices, and with no wait.
  at::Tensor take_as_tensor();
  void forget();

 private:
  struct Flag {
    at::Tensor value;
    bool used;
  };
  std::vector<at::Tensor> take_used();

  std::mutex mutex_;
  std::vector<Flag> flags_;
};

// `tensor * factor`, computed without loss and stored as `dtype`. It is differentiable.
at::Tensor scaled(const at::Tensor& tensor, double factor, c10::ScalarType dtype);

// Replaces each defined gradient with a scaled one. A result that is not finite raises a flag, and
// becomes `replacement` if there is one. On CUDA, one kernel does all this for many tensors.
void unscale(std::vector<at::Tensor>& gradients, c10::ArrayRef<c10::ScalarType> dtypes,
             double factor, std::optional<float> replacement, OverflowFlags& flags);

// Raises a flag if a scaled gradient would not be finite: in `dtype`, or else in its own.
void check(at::TensorList gradients, double factor, std::optional<c10::ScalarType> dtype,
           OverflowFlags& flags);

// Makes `flags[index]` non-zero if a plain tensor on the same device is not finite. It reads the
// memory as it lies, so an auto channels-last tensor stays so.
void flag_if_not_finite(const at::Tensor& tensor, const at::Tensor& flags, int64_t index);

int64_t unscale_kernel_launches();

}  // namespace dropcast::kernels
