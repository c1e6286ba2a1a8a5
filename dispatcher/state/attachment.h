// What dropcast keeps for one tensor. Each part dies with the tensor, and no alias shares it.
#pragma once

#include <memory>

#include "dispatcher/torch/tensor_slot.h"

namespace dropcast {

// Only the folders that own these need to know what they hold.
namespace activation_cache {
struct Shared;
}
namespace weight_cache {
struct OwnedEntries;
}
namespace precision {
struct LayerPlaces;
struct Trails;
}  // namespace precision
struct Factors;

struct Attachment final : internals::InTensorSlot {
  std::shared_ptr<weight_cache::OwnedEntries> weight;
  std::shared_ptr<activation_cache::Shared> activation;
  std::shared_ptr<precision::LayerPlaces> layers;
  std::shared_ptr<precision::Trails> trails;
  std::shared_ptr<Factors> factors;  // autocast/solver_inputs
};

template <typename Part>
using PartOfAttachment = std::shared_ptr<Part> Attachment::*;

// Null if the tensor has no such part.
template <typename Part>
Part* attached(const at::TensorBase& tensor, PartOfAttachment<Part> part) {
  const internals::TensorSlot<Attachment> slot(tensor);
  const Attachment* const all = slot.find();
  return all == nullptr ? nullptr : (all->*part).get();
}

// Makes the part if need be. Null if another library uses the tensor's slot.
template <typename Part>
Part* attach(const at::TensorBase& tensor, PartOfAttachment<Part> part) {
  const internals::TensorSlot<Attachment> slot(tensor);
  Attachment* const all = slot.find_or_make();
  if (all == nullptr) return nullptr;
  if (!(all->*part)) all->*part = std::make_shared<Part>();
  return (all->*part).get();
}

}  // namespace dropcast
