#include "dispatcher/weights/activation_cache.h"

#include <c10/core/GradMode.h>

#include <array>
#include <atomic>
#include <optional>
#include <thread>

#include "dispatcher/state/attachment.h"
#include "dispatcher/state/exposed_memory.h"
#include "dispatcher/state/options.h"
#include "dispatcher/state/thread.h"
#include "dispatcher/tensors/cast.h"
#include "dispatcher/torch/address_hash.h"
#include "dispatcher/torch/device.h"
#include "dispatcher/torch/profiler_range.h"
#include "dispatcher/torch/raw_tensor.h"
#include "policies/promotion.h"
#include "support/invariant.h"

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

  struct ScaledCopy {
    Stamp stamp;
    WeakStorage source;
    Scaled values;
    const void* first_reader;
  };

  const std::thread::id thread = std::this_thread::get_id();
  std::optional<Copy> copy;
  c10::Storage held;                 // only by the thread's latest, which bounds the memory
  std::optional<ScaledCopy> scaled;  // likewise
};

namespace {

Stamp stamp_of(const at::Tensor& tensor, c10::ScalarType dtype) {
  const c10::StorageImpl* const storage = storage_of(tensor).unsafeGetStorageImpl();
  return {storage,
          tensor.storage_offset(),
          tensor.numel(),
          tensor.scalar_type(),
          dtype,
          static_cast<uint32_t>(version_of(tensor)),
          write_counts[address_hash(storage, kBucketBits)] + expiries,
          current_stream(tensor.device())};
}

Shared* shared_of(const at::Tensor& tensor) {
  auto* const shared = attach(base_of(tensor), &Attachment::activation);
  return shared != nullptr && shared->thread == std::this_thread::get_id() ? shared : nullptr;
}

void hold(Shared* shared, c10::Storage buffer) {
  std::weak_ptr<Shared>& latest = this_thread().latest_activation;
  if (const auto previous = std::exchange(latest, {}).lock()) {
    previous->held = {};
    previous->scaled.reset();
  }
  if (shared == nullptr) return;
  latest = shared->weak_from_this();
  shared->held = std::move(buffer);
}

void remember(Shared& shared, const at::Tensor& tensor, const at::Tensor& copy,
              const void* reader) {
  shared.copy = {stamp_of(tensor, copy.scalar_type()), storage_of(tensor).getWeakStorageImpl(),
                 storage_of(copy).getWeakStorageImpl(), reader};
  hold(&shared, storage_of(copy));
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

bool may_share(const at::Tensor& tensor, const void* reader) {
  // A parameter may be updated through a raw pointer, which only the weight cache allows for.
  const bool is_eligible = tensor.requires_grad() ? !base_of(tensor).is_leaf() : reader != nullptr;
  return is_eligible && is_plain_run(tensor) && !is_exposed(storage_of(tensor)) &&
         is_on(tensor.device());
}

}  // namespace

bool is_on(c10::Device device) {
  // A graph must hold each cast itself, so that its replays read the source.
  return options().cache_bytes != 0 && !operators_are_observed() &&
         !is_capturing(current_stream(device));
}

at::Tensor fetch(const at::Tensor& tensor, c10::ScalarType dtype, const void* reader) {
  Shared* const shared = is_16bit(dtype) && may_share(tensor, reader) ? shared_of(tensor) : nullptr;
  if (shared == nullptr) return {};
  if (c10::Storage buffer = current_copy(*shared, tensor, dtype, reader)) {
    DROPCAST_ASSERT(buffer.nbytes() >= tensor.numel() * c10::elementSize(dtype));
    return tensor_on(std::move(buffer), 0, dtype, tensor);
  }
  const ProfilerRange range("dropcast::cast_activation");
  hold(nullptr, {});  // frees the last copy before the next is made
  const c10::NoGradGuard no_history;
  at::Tensor copy = cast(tensor, dtype);
  remember(*shared, tensor, copy, reader);
  return copy;
}

Scaled fetch_scaled(const at::Tensor& tensor, const void* reader,
                    c10::function_ref<bool(const Scaled&)> suits,
                    c10::function_ref<Scaled()> make) {
  Shared* const shared =
      tensor.is_contiguous() && may_share(tensor, reader) ? shared_of(tensor) : nullptr;
  if (shared == nullptr) return make();
  const Stamp stamp = stamp_of(tensor, Dtype::Undefined);
  if (const auto& held = shared->scaled;
      held && held->stamp == stamp && held->first_reader != reader && suits(held->values)) {
    return held->values;
  }
  if (this_thread().latest_activation.lock().get() != shared) hold(shared, {});
  Scaled values = make();
  shared->scaled = {stamp, storage_of(tensor).getWeakStorageImpl(), values, reader};
  return values;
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
