#include "dispatcher/cache/activation_cache.h"

#include <c10/core/GradMode.h>

#include <array>
#include <atomic>
#include <optional>
#include <thread>

#include "dispatcher/internals/address_hash.h"
#include "dispatcher/state/attachment.h"
#include "dispatcher/state/exposed_memory.h"
#include "dispatcher/state/options.h"
#include "dispatcher/state/thread.h"
#include "kernels/cast.h"
#include "kernels/device.h"
#include "kernels/invariant.h"
#include "kernels/layout.h"
#include "kernels/profiler_range.h"
#include "kernels/raw_tensor.h"
#include "policies/promotion.h"

namespace dropcast::activation_cache {
namespace {

using WeakStorage = c10::weak_intrusive_ptr<c10::StorageImpl>;

// Writes are counted by a hash of the storage, so a clash costs a cast and never a stale value.
constexpr unsigned kBucketBits = 12;
std::array<std::atomic<uint32_t>, size_t{1} << kBucketBits> write_counts{};
std::atomic<uint32_t> expiries{0};

}  // namespace

// All that must be unchanged for a copy to be current.
struct Stamp {
  const c10::StorageImpl* storage;
  int64_t offset;
  int64_t size;
  c10::ScalarType source_dtype;
  c10::ScalarType dtype;
  uint32_t version;
  uint32_t writes;
  c10::Stream stream;

  bool operator==(const Stamp&) const = default;
};

// Only the thread that made it uses it.
struct Shared : std::enable_shared_from_this<Shared> {
  struct Copy {
    Stamp stamp;
    WeakStorage source;  // keeps the address in the stamp from being used again
    WeakStorage buffer;  // alive for as long as a backward pass needs it
    const void* first_reader;
  };

  const std::thread::id thread = std::this_thread::get_id();
  std::optional<Copy> copy;
  c10::Storage held;  // only by the thread's latest, which bounds the memory
};

namespace {

Stamp stamp_of(const at::Tensor& tensor, c10::ScalarType dtype) {
  const c10::StorageImpl* const storage = kernels::storage_of(tensor).unsafeGetStorageImpl();
  return {storage,
          tensor.storage_offset(),
          tensor.numel(),
          tensor.scalar_type(),
          dtype,
          tensor.is_inference() ? 0 : static_cast<uint32_t>(tensor._version()),
          write_counts[address_hash(storage, kBucketBits)] + expiries,
          kernels::current_stream(tensor.device())};
}

Shared* shared_of(const at::Tensor& tensor) {
  auto* const shared = attach(kernels::base_of(tensor), &Attachment::activation);
  return shared != nullptr && shared->thread == std::this_thread::get_id() ? shared : nullptr;
}

void hold(Shared* shared, c10::Storage buffer) {
  std::weak_ptr<Shared>& latest = this_thread().latest_activation;
  if (const auto previous = std::exchange(latest, {}).lock()) previous->held = {};
  if (shared == nullptr) return;
  latest = shared->weak_from_this();
  shared->held = std::move(buffer);
}

void remember(Shared& shared, const at::Tensor& tensor, const at::Tensor& copy,
              const void* reader) {
  shared.copy = {stamp_of(tensor, copy.scalar_type()),
                 kernels::storage_of(tensor).getWeakStorageImpl(),
                 copy.storage().getWeakStorageImpl(), reader};
  hold(&shared, copy.storage());
}

// A tensor with no history may be a buffer that is refilled through a raw pointer. So it is shared
// only by layers that read it one after another, until the first of them comes round again.
c10::Storage current_copy(Shared& shared, const at::Tensor& tensor, c10::ScalarType dtype,
                          const void* reader) {
  if (!shared.copy || shared.copy->stamp != stamp_of(tensor, dtype)) return {};
  if (tensor.requires_grad()) return shared.copy->buffer.lock();
  if (shared.copy->first_reader == reader) return {};
  if (shared.copy->first_reader == nullptr) shared.copy->first_reader = reader;
  return shared.held;
}

}  // namespace

bool is_on(c10::Device device) {
  // A graph must hold each cast itself, so that its replays read the source.
  return options().cache_bytes != 0 && !kernels::operators_are_observed() &&
         !kernels::is_capturing(kernels::current_stream(device));
}

at::Tensor fetch(const at::Tensor& tensor, c10::ScalarType dtype, const void* reader) {
  // A parameter may be updated through a raw pointer, which only the weight cache allows for.
  const bool is_eligible =
      tensor.requires_grad() ? !kernels::base_of(tensor).is_leaf() : reader != nullptr;
  if (!is_eligible || !is_16bit(dtype) || !kernels::is_plain_run(tensor) ||
      kernels::is_auto_channels_last(tensor) || is_exposed(kernels::storage_of(tensor)) ||
      !is_on(tensor.device())) {
    return {};
  }
  Shared* const shared = shared_of(tensor);
  if (shared == nullptr) return {};
  if (c10::Storage buffer = current_copy(*shared, tensor, dtype, reader)) {
    DROPCAST_ASSERT(buffer.nbytes() >= tensor.numel() * c10::elementSize(dtype));
    return kernels::tensor_on(std::move(buffer), 0, dtype, tensor);
  }
  const kernels::ProfilerRange range("dropcast::cast_activation");
  hold(nullptr, {});  // frees the last copy before the next is made
  const c10::NoGradGuard no_history;
  at::Tensor copy = kernels::cast(tensor, dtype);
  remember(*shared, tensor, copy, reader);
  return copy;
}

void offer(const at::Tensor& tensor, const at::Tensor& copy) {
  if (Shared* const shared = shared_of(tensor)) remember(*shared, tensor, copy, nullptr);
}

void note_write(const c10::StorageImpl* storage) {
  write_counts[address_hash(storage, kBucketBits)].fetch_add(1, std::memory_order_relaxed);
}

void expire_all() {
  ++expiries;
  hold(nullptr, {});
}

}  // namespace dropcast::activation_cache
