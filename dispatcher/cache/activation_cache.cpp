#include "dispatcher/cache/activation_cache.h"

#include <c10/core/GradMode.h>

#include <array>
#include <atomic>
#include <optional>
#include <thread>

#include "dispatcher/address_hash.h"
#include "dispatcher/exposed_memory.h"
#include "dispatcher/internals/attachment.h"
#include "dispatcher/settings.h"
#include "kernels/cast.h"
#include "kernels/device.h"
#include "kernels/layout.h"
#include "kernels/raw_tensor.h"
#include "policies/promotion.h"

namespace dropcast::activation_cache {
namespace {

using WeakStorage = c10::weak_intrusive_ptr<c10::StorageImpl>;

// Writes are counted by a hash of the storage, so a clash costs a cast and never a stale value.
constexpr unsigned kBucketBits = 12;
std::array<std::atomic<uint32_t>, size_t{1} << kBucketBits> write_counts{};
std::atomic<uint32_t> expiries{0};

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

Stamp stamp_of(const at::Tensor& tensor, c10::ScalarType dtype) {
  const c10::StorageImpl* const storage = tensor.storage().unsafeGetStorageImpl();
  return {storage,
          tensor.storage_offset(),
          tensor.numel(),
          tensor.scalar_type(),
          dtype,
          tensor.is_inference() ? 0 : static_cast<uint32_t>(tensor._version()),
          write_counts[address_hash(storage, kBucketBits)] + expiries,
          kernels::current_stream(tensor.device())};
}

// Dies with the activation. Only the thread that made it uses it.
struct Shared final : internals::Attachment {
  struct Copy {
    Stamp stamp;
    WeakStorage source;  // keeps the address in the stamp from being used again
    WeakStorage buffer;  // alive for as long as a backward pass needs it
    const void* first_reader;
  };

  void release_resources() override { held = {}; }

  const std::thread::id thread = std::this_thread::get_id();
  std::optional<Copy> copy;
  c10::Storage held;  // only by the thread's latest, which bounds the memory
};

Shared* shared_of(const at::Tensor& tensor) {
  auto* const shared = internals::attach<Shared>(kernels::base_of(tensor));
  return shared != nullptr && shared->thread == std::this_thread::get_id() ? shared : nullptr;
}

void hold(Shared* shared, c10::Storage buffer) {
  thread_local c10::weak_intrusive_ptr<Shared> latest{c10::intrusive_ptr<Shared>()};
  if (const auto previous = latest.lock()) previous->held = {};
  latest = c10::intrusive_ptr<Shared>::reclaim_copy(shared);
  if (shared != nullptr) shared->held = std::move(buffer);
}

void remember(Shared& shared, const at::Tensor& tensor, const at::Tensor& copy,
              const void* reader) {
  shared.copy = {stamp_of(tensor, copy.scalar_type()), tensor.storage().getWeakStorageImpl(),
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
  // A parameter's attachment belongs to the weight cache.
  const bool is_eligible =
      tensor.requires_grad() ? !kernels::base_of(tensor).is_leaf() : reader != nullptr;
  if (!is_eligible || !is_short(dtype) || !kernels::is_plain_run(tensor) ||
      kernels::is_relaid(tensor) || is_exposed(tensor.storage()) || !is_on(tensor.device())) {
    return {};
  }
  Shared* const shared = shared_of(tensor);
  if (shared == nullptr) return {};
  if (c10::Storage buffer = current_copy(*shared, tensor, dtype, reader)) {
    return kernels::tensor_on(std::move(buffer), 0, dtype, tensor);
  }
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
