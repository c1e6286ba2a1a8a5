// Where what has been learnt of a layer is kept: with its weight, so that it ends with the model.
#pragma once

#include <ATen/core/Tensor.h>

#include <map>
#include <memory>

#include "dispatcher/state/attachment.h"
#include "dispatcher/torch/raw_tensor.h"

namespace dropcast::precision {

class Fp8Choice;
class LayerRecord;

struct LayerPlace {
  std::shared_ptr<LayerRecord> record;
  std::shared_ptr<Fp8Choice> fp8;
  bool is_table = false;  // of embeddings
};

// One tensor can hold many layers: experts, attention's projections, or all that FSDP flattens.
struct LayerPlaces {
  LayerPlace& at(int64_t offset) { return offset == 0 ? first : later[offset]; }

  LayerPlace first;  // most hold only this, and it spares each call a miss of the cache
  std::map<int64_t, LayerPlace> later;
};

// Calls `use` under a lock, unless another library uses the tensor's slot.
template <typename Use>
void with_place_of(const at::Tensor& weight, Use&& use) {
  const at::TensorBase& base = base_of(weight);
  const internals::TensorSlot<Attachment> slot(base);
  Attachment* const attachment = slot.find_or_make();
  if (attachment == nullptr) return;
  if (!attachment->layers) attachment->layers = std::make_shared<LayerPlaces>();
  use(attachment->layers->at(weight.storage_offset() - base.storage_offset()));
}

}  // namespace dropcast::precision
