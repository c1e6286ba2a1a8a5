#include "kernels/raw_tensor.h"

#include <ATen/detail/CUDAHooksInterface.h>
#include <c10/core/CPUAllocator.h>
#include <c10/core/DeviceGuard.h>
#include <c10/core/impl/LocalDispatchKeySet.h>

namespace dropcast::kernels {
namespace {

using c10::DispatchKey;
using c10::DispatchKeySet;

constexpr DispatchKeySet kOrdinaryKeys =
    c10::autocast_dispatch_keyset | c10::default_included_set |
    DispatchKeySet({DispatchKey::CPU, DispatchKey::CUDA, DispatchKey::AutogradFunctionality});

bool only_ordinary(DispatchKeySet keys) {
  return (keys.raw_repr() & ~kOrdinaryKeys.raw_repr()) == 0;
}

}  // namespace

bool is_plain(const at::Tensor& tensor) {
  return only_ordinary(tensor.key_set()) && tensor.has_storage() && !tensor._fw_grad(0).defined();
}

bool is_plain_run(const at::Tensor& tensor) {
  return is_plain(tensor) && tensor.numel() > 0 && tensor.is_non_overlapping_and_dense() &&
         tensor.storage().nbytes() >=
             (tensor.storage_offset() + tensor.numel()) * tensor.itemsize();
}

bool operators_are_observed() {
  return !only_ordinary(c10::impl::tls_local_dispatch_key_set().included_);
}

c10::Storage allocate(c10::Device device, int64_t elements, c10::ScalarType dtype) {
  const c10::DeviceGuard guard(device);
  // Not c10::GetAllocator, which misses an allocator that the job has plugged in.
  c10::Allocator* const allocator = device.is_cuda()
                                        ? at::detail::getCUDAHooks().getCUDADeviceAllocator()
                                        : c10::GetCPUAllocator();
  return {c10::Storage::use_byte_size_t(), elements * static_cast<int64_t>(c10::elementSize(dtype)),
          allocator, /*resizable=*/true};
}

at::Tensor tensor_on(c10::Storage storage, int64_t offset, c10::ScalarType dtype,
                     const at::Tensor& like) {
  const DispatchKeySet keys(like.is_cuda() ? DispatchKey::CUDA : DispatchKey::CPU);
  at::Tensor tensor = at::detail::make_tensor<c10::TensorImpl>(std::move(storage), keys,
                                                               c10::scalarTypeToTypeMeta(dtype));
  tensor.unsafeGetTensorImpl()->set_sizes_and_strides(like.sizes(), like.strides(), offset);
  return tensor;
}

}  // namespace dropcast::kernels
