#include "dispatcher/tensors/packing.h"

#include <ATen/ops/zeros.h>

#include <algorithm>

#include "dispatcher/launch/cast_spans.h"
#include "dispatcher/tensors/history.h"
#include "dispatcher/torch/raw_tensor.h"

namespace dropcast {

c10::Storage CopyBatch::add_buffer(const Packing& packing) const {
  if (!packing.has_gaps) return allocate(device_, packing.size, dtype_);
  return at::zeros({packing.size}, at::TensorOptions(device_).dtype(dtype_)).storage();
}

void CopyBatch::add_copy(const void* source, c10::ScalarType source_dtype, int64_t size,
                         const c10::Storage& buffer, int64_t offset, Transposed transposed) {
  auto group = std::find_if(by_source_dtype_.begin(), by_source_dtype_.end(),
                            [&](const auto& other) { return other.first == source_dtype; });
  if (group == by_source_dtype_.end()) group = by_source_dtype_.insert(group, {source_dtype, {}});
  char* const target = static_cast<char*>(buffer.mutable_data()) + offset * elementSize(dtype_);
  group->second.push_back({source, target, size, transposed});
}

void CopyBatch::run() const {
  for (const auto& [source_dtype, spans] : by_source_dtype_) {
    cast_spans(spans, device_, source_dtype, dtype_);
  }
}

c10::Storage pack(at::TensorList tensors, const Packing& packing, c10::ScalarType dtype) {
  CopyBatch batch(tensors[0].device(), dtype);
  c10::Storage buffer = batch.add_buffer(packing);
  for (size_t i = 0; i < tensors.size(); ++i) {
    batch.add_copy(tensors[i].const_data_ptr(), tensors[i].scalar_type(), tensors[i].numel(),
                   buffer, packing.offsets[i]);
  }
  batch.run();
  return buffer;
}

std::vector<at::Tensor> unpack(const c10::Storage& buffer, at::TensorList tensors,
                               const Packing& packing, c10::ScalarType dtype) {
  std::vector<at::Tensor> copies;
  copies.reserve(tensors.size());
  for (size_t i = 0; i < tensors.size(); ++i) {
    copies.push_back(tensor_on(buffer, packing.offsets[i], dtype, tensors[i]));
  }
  record_casts(tensors, copies);
  return copies;
}

}  // namespace dropcast
