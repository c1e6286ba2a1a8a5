#include "dispatcher/weights/new_copies.h"

#include "dispatcher/state/exposed_memory.h"
#include "dispatcher/state/thread.h"
#include "dispatcher/torch/device.h"

namespace dropcast::weight_cache {

NewCopies::NewCopies(at::TensorList weights, c10::Stream stream)
    : weights_(weights), stream_(stream) {
  // A graph would go on writing to a copy that the cache has long given up.
  if (is_capturing(stream) || this_thread().open_memory_pools > 0) return;
  refills_ = Registry::instance().take_for_update(weights, stream);
  for (size_t i = 0; i < refills_.size(); ++i) {
    c10::Storage& buffer = refills_[i].copy.buffer;
    if (!refills_[i].entry || is_exposed(storage_of(weights[i]))) {
      buffer = {};
    } else if (!buffer || buffer.use_count() > 1) {  // a graph that was kept has saved it
      try {
        buffer = allocate(stream.device(), weights[i].numel(), c10::kBFloat16);
      } catch (const c10::OutOfMemoryError&) {
        buffer = {};
      }
    }
  }
}

uintptr_t NewCopies::address_for(size_t weight) const {
  if (refills_.empty() || !refills_[weight].copy.buffer) return 0;
  return reinterpret_cast<uintptr_t>(refills_[weight].copy.buffer.mutable_data());
}

void NewCopies::publish() {
  for (size_t i = 0; i < refills_.size(); ++i) {
    if (Copy& copy = refills_[i].copy; copy.buffer) copy.stamp = Entry::stamp_of(weights_[i]);
  }
  Registry::instance().publish(refills_, stream_, /*is_from_update=*/true);
}

}  // namespace dropcast::weight_cache
