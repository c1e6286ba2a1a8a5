// One cached buffer, and the weights that it was made from.
#pragma once

#include <ATen/core/Tensor.h>
#include <c10/core/Storage.h>

#include <memory>

#include "dispatcher/tensors/packing.h"
#include "dispatcher/torch/streams.h"

namespace dropcast::weight_cache {

// A buffer as it was filled at one time.
struct Copy {
  c10::Storage buffer;
  uint64_t stamp = 0;                  // of the sources, then
  std::shared_ptr<StreamEvent> ready;  // null on the CPU
};

// Its sources and shape never change. Its `state` belongs to the Registry.
class Entry : public std::enable_shared_from_this<Entry> {
 public:
  Entry(at::TensorList weights, Packing packing, c10::ScalarType dtype);

  bool is_for(at::TensorList weights, const Packing& packing, c10::ScalarType dtype) const;
  bool sources_alive() const;
  c10::SmallVector<const c10::StorageImpl*, 1> storages() const;
  // A source that has died is null.
  void add_sources_to(std::vector<c10::Storage>& sources) const;
  c10::Device device() const { return device_; }
  c10::ScalarType dtype() const { return dtype_; }
  int64_t bytes() const;

  // Changes when the weights get a new version or address.
  static uint64_t stamp_of(at::TensorList weights);

  // Adds the casts for a new copy to `batch`, and the sources to `in_use`. The buffer is null if a
  // source's memory is gone, as when FSDP has freed it. Scaled copies are made at once.
  Copy add_to(CopyBatch& batch, std::vector<c10::Storage>& in_use) const;

  struct State {
    Copy copy;
    c10::Stream stream;   // that filled the copy or, when stale, that last wrote to a source
    uint64_t number = 0;  // in the order of first use
    uint64_t generation = 0;
    bool used = false;  // since it was last filled
    bool trainable = false;
    bool retired = false;
  };
  State state;

 private:
  struct Source {
    c10::weak_intrusive_ptr<c10::StorageImpl> storage;
    c10::VariableVersion version;
    int64_t offset;
    int64_t size;
    c10::ScalarType dtype;
  };

  c10::SmallVector<Source, 1> sources_;
  Packing packing_;
  c10::Device device_;
  c10::ScalarType dtype_;
};

}  // namespace dropcast::weight_cache
