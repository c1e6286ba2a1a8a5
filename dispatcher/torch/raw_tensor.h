// Tensors as bare memory, for code that goes around the dispatcher.
#pragma once

#include <ATen/core/Tensor.h>
#include <c10/core/Storage.h>
#include <c10/core/impl/LocalDispatchKeySet.h>

#include "dispatcher/torch/key_bits.h"

namespace dropcast {

using Tensors = c10::SmallVector<at::Tensor, 8>;

// Whether the keys are just those of dense CPU and CUDA tensors, autograd and dropcast.
inline bool only_ordinary(c10::DispatchKeySet keys) {
  using c10::DispatchKey;
  constexpr c10::DispatchKeySet kOrdinary =
      c10::autocast_dispatch_keyset | c10::default_included_set |
      c10::DispatchKeySet(
          {DispatchKey::CPU, DispatchKey::CUDA, DispatchKey::AutogradFunctionality, kWindowKey});
  return (keys.raw_repr() & ~kOrdinary.raw_repr()) == 0;
}

// Unlike `storage()`, this leaves a pending tensor pending. It is no way to the memory.
inline const c10::Storage& storage_of(const at::TensorBase& tensor) {
  return tensor.unsafeGetTensorImpl()->unsafe_storage();
}

// Runs what is pending for the tensor. Before a result is allocated, that frees its inputs in time.
inline void materialize(const at::TensorBase& tensor) {
  static_cast<void>(tensor.has_storage());
}

// Unlike `is_alias_of`, this too looks at no memory.
inline bool is_same_storage(const c10::Storage& one, const c10::Storage& other) {
  return one.unsafeGetStorageImpl() == other.unsafeGetStorageImpl();
}

// An ordinary strided CPU or CUDA tensor: no subclass, functorch wrapper, tangent, name or lazy
// negation stands between it and its memory.
bool is_plain(const at::Tensor& tensor);

// Of a plain tensor: it has elements, and FSDP or the like has not freed their memory.
bool has_memory(const at::Tensor& tensor);

// Plain, not empty, and filling one run of memory in some order of its dimensions.
bool is_plain_run(const at::Tensor& tensor);

// False for NumPy aliases, foreign memory, shared memory and CUDA IPC, which can change unseen.
bool is_private(const c10::Storage& storage);

// For a matrix, that is the contiguous format.
inline c10::MemoryFormat channels_innermost(const at::TensorBase& tensor) {
  if (tensor.dim() == 4) return c10::MemoryFormat::ChannelsLast;
  return tensor.dim() == 5 ? c10::MemoryFormat::ChannelsLast3d : c10::MemoryFormat::Contiguous;
}

// And not contiguous as well.
inline bool is_channels_last(const at::TensorBase& tensor) {
  return !tensor.is_contiguous() && tensor.is_contiguous(channels_innermost(tensor));
}

// The sizes that broadcast a vector over the channels of these images.
inline at::DimVector channel_sizes(const at::TensorBase& images) {
  at::DimVector sizes(images.dim() - 1, 1);
  sizes[0] = images.size(1);
  return sizes;
}

// For an optional argument of ATen's.
inline std::optional<at::Tensor> if_defined(const at::Tensor& tensor) {
  return tensor.defined() ? std::optional(tensor) : std::nullopt;
}

// It changes when the tensor is written to. An inference tensor has none, and gives 0.
inline int64_t version_of(const at::Tensor& tensor) {
  return tensor.is_inference() ? 0 : tensor._version();
}

// The tensor that this one is a view of, or else itself.
inline const at::TensorBase& base_of(const at::Tensor& tensor) {
  return tensor.is_view() ? tensor._base() : tensor;
}

// Whether a tracer, a dispatch mode or a functorch transform must see this thread's operators.
bool operators_are_observed();

// While it lives, operators go straight to their device's kernels.
class BareOperators {
 public:
  static constexpr c10::DispatchKeySet kSkipped =
      c10::autocast_dispatch_keyset | c10::autograd_dispatch_keyset |
      c10::DispatchKeySet({c10::DispatchKey::ADInplaceOrView, kWindowKey});

 private:
  c10::impl::ExcludeDispatchKeyGuard guard_{kSkipped};
};

// The same, and no mode, tracer or transform sees them: to the job, nothing happens.
class UnseenOperators {
 public:
  // The autocast keys stay included, since they hold the thread's setting.
  explicit UnseenOperators(
      c10::impl::LocalDispatchKeySet keys = c10::impl::tls_local_dispatch_key_set())
      : guard_(c10::default_included_set | (keys.included_ & c10::autocast_dispatch_keyset),
               keys.excluded_ | BareOperators::kSkipped) {}

 private:
  c10::impl::ForceDispatchKeyGuard guard_;
};

c10::Allocator& allocator_of(c10::Device device);
c10::Storage allocate(c10::Device device, int64_t elements, c10::ScalarType dtype);

// A tensor on `storage` that has yet to be given sizes.
at::Tensor shapeless(c10::Storage storage, c10::ScalarType dtype);

// A tensor on `storage` with the sizes and strides of `like`. Autograd sees no view in it.
at::Tensor tensor_on(c10::Storage storage, int64_t offset, c10::ScalarType dtype,
                     const at::Tensor& like);

// All of the storage, as a vector.
at::Tensor tensor_on(c10::Storage storage, c10::ScalarType dtype);

at::Tensor uninitialised(c10::Device device, at::IntArrayRef sizes, c10::ScalarType dtype,
                         c10::MemoryFormat format = c10::MemoryFormat::Contiguous);
// With the sizes and strides of a tensor that fills one run of memory.
at::Tensor uninitialised_like(const at::Tensor& tensor, c10::ScalarType dtype);

// Aliases with no history, which share the tensor's version counter. `reshaped` takes a contiguous
// tensor, and may leave out its end.
at::Tensor reshaped(const at::Tensor& tensor, at::IntArrayRef sizes);
at::Tensor strided(const at::Tensor& tensor, at::IntArrayRef sizes, at::IntArrayRef strides,
                   int64_t shift = 0);
at::Tensor transposed(const at::Tensor& matrix);
at::Tensor unsqueezed(const at::Tensor& tensor, int64_t dim);

inline bool is_row_major(const at::Tensor& matrix) {
  return matrix.stride(1) <= matrix.stride(0);
}

// The matrix or its transpose, whichever has its rows along memory.
inline at::Tensor by_rows(const at::Tensor& matrix) {
  return is_row_major(matrix) ? matrix : transposed(matrix);
}

}  // namespace dropcast
