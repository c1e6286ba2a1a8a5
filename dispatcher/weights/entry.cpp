#include "dispatcher/weights/entry.h"

#include <algorithm>

#include "dispatcher/lazy/window.h"
#include "dispatcher/precision/scaled_half.h"
#include "dispatcher/tensors/fp8.h"
#include "dispatcher/torch/raw_tensor.h"

namespace dropcast::weight_cache {
namespace {

// Inference tensors have no version.
uint64_t stamp_part(const c10::VariableVersion& version, const void* data) {
  constexpr uint64_t kSpread = 0x9E3779B97F4A7C15;
  const bool counted = const_cast<c10::VariableVersion&>(version).enabled();
  return (counted ? version.current_version() * kSpread : 0) + reinterpret_cast<uintptr_t>(data);
}

}  // namespace

Entry::Entry(at::TensorList weights, Packing packing, c10::ScalarType dtype)
    : state{.copy = {}, .stream = c10::Stream(c10::Stream::DEFAULT, weights[0].device())},
      packing_(std::move(packing)),
      device_(weights[0].device()),
      dtype_(dtype) {
  for (const at::Tensor& weight : weights) {
    sources_.push_back({weight.storage().getWeakStorageImpl(),
                        weight.unsafeGetTensorImpl()->version_counter(), weight.storage_offset(),
                        weight.numel(), weight.scalar_type()});
  }
}

bool Entry::is_for(at::TensorList weights, const Packing& packing, c10::ScalarType dtype) const {
  const auto same = [](const Source& source, const at::Tensor& weight) {
    return source.storage._unsafe_get_target() == weight.storage().unsafeGetStorageImpl() &&
           source.offset == weight.storage_offset() && source.size == weight.numel() &&
           source.dtype == weight.scalar_type();
  };
  return dtype == dtype_ && packing.width == packing_.width &&
         packing.is_scaled == packing_.is_scaled &&
         packing.transposed.rows == packing_.transposed.rows &&
         packing.transposed.columns == packing_.transposed.columns &&
         std::equal(sources_.begin(), sources_.end(), weights.begin(), weights.end(), same);
}

bool Entry::sources_alive() const {
  return std::none_of(sources_.begin(), sources_.end(),
                      [](const Source& source) { return source.storage.expired(); });
}

c10::SmallVector<const c10::StorageImpl*, 1> Entry::storages() const {
  c10::SmallVector<const c10::StorageImpl*, 1> storages;
  for (const Source& source : sources_) storages.push_back(source.storage._unsafe_get_target());
  return storages;
}

void Entry::add_sources_to(std::vector<c10::Storage>& sources) const {
  for (const Source& source : sources_) sources.emplace_back(source.storage.lock());
}

int64_t Entry::bytes() const {
  return packing_.size * static_cast<int64_t>(c10::elementSize(dtype_));
}

uint64_t Entry::stamp_of(at::TensorList weights) {
  uint64_t stamp = 0;
  for (const at::Tensor& weight : weights) {
    stamp += stamp_part(weight.unsafeGetTensorImpl()->version_counter(), weight.storage().data());
  }
  return stamp;
}

Copy Entry::add_to(CopyBatch& batch, std::vector<c10::Storage>& in_use) const {
  const size_t first = in_use.size();
  for (const Source& source : sources_) {
    const c10::Storage& storage = in_use.emplace_back(source.storage.lock());
    const size_t end = (source.offset + source.size) * c10::elementSize(source.dtype);
    if (!storage || storage.nbytes() < end) return {};
    lazy::before_use(storage);
  }
  Copy copy{batch.add_buffer(packing_), 0, nullptr};
  for (size_t i = 0; i < sources_.size(); ++i) {
    const Source& source = sources_[i];
    const auto* const data = static_cast<const char*>(in_use[first + i].data());
    copy.stamp += stamp_part(source.version, data);
    if (packing_.is_scaled) {
      scale_into(
          strided(tensor_on(in_use[first + i], source.dtype), {source.size}, {1}, source.offset),
          copy.buffer);
      continue;
    }
    if (packing_.width == 0) {
      batch.add_copy(data + source.offset * c10::elementSize(source.dtype), source.dtype,
                     source.size, copy.buffer, packing_.offsets[i], packing_.transposed);
      continue;
    }
    const int64_t rows = source.size / packing_.width;
    quantise_into(strided(tensor_on(in_use[first + i], source.dtype), {rows, packing_.width},
                          {packing_.width, 1}, source.offset),
                  pair_in(copy.buffer, rows, packing_.width));
  }
  return copy;
}

}  // namespace dropcast::weight_cache
