// Several tensors copied into one buffer, as cuDNN wants an RNN's weights.
#pragma once

#include <ATen/core/Tensor.h>
#include <c10/core/Storage.h>
#include <c10/util/SmallVector.h>

#include <vector>

#include "kernels/cuda/cast.h"

namespace dropcast {

// Where each tensor lies in the buffer, in elements.
struct Packing {
  c10::SmallVector<int64_t, 1> offsets;
  int64_t size = 0;
  bool has_gaps = false;  // which must read as zero
  int64_t width = 0;      // of the one matrix, if the buffer holds its pair in FP8
  Transposed transposed{};
  bool is_scaled = false;  // the buffer holds the one tensor in fp16, with its factor
};

// Collects copies, then makes them with as few launches as their dtypes allow.
class CopyBatch {
 public:
  CopyBatch(c10::Device device, c10::ScalarType dtype) : device_(device), dtype_(dtype) {}

  c10::Storage add_buffer(const Packing& packing) const;
  void add_copy(const void* source, c10::ScalarType source_dtype, int64_t size,
                const c10::Storage& buffer, int64_t offset, Transposed transposed = {});
  void run() const;

 private:
  c10::Device device_;
  c10::ScalarType dtype_;
  std::vector<std::pair<c10::ScalarType, std::vector<CastSpan>>> by_source_dtype_;
};

// A new buffer that holds `tensors`, which are plain runs on one device.
c10::Storage pack(at::TensorList tensors, const Packing& packing, c10::ScalarType dtype);

// The buffer's pieces as differentiable copies of the `tensors` that were packed into it.
std::vector<at::Tensor> unpack(const c10::Storage& buffer, at::TensorList tensors,
                               const Packing& packing, c10::ScalarType dtype);

}  // namespace dropcast
