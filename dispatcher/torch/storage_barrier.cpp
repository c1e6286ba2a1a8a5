#include "dispatcher/torch/storage_barrier.h"

#include <ATen/core/TensorBase.h>
#include <c10/core/Storage.h>
#include <dlfcn.h>

#include <atomic>
#include <bit>

#include "dispatcher/torch/address_takers.h"
#include "dispatcher/torch/patches.h"

namespace dropcast::internals {
namespace {

using c10::StorageImpl;

// An explicit instantiation may name a private member, and this one hands it out.
template <typename Tag, auto kMember>
struct Reveal {
  friend constexpr auto member_of(Tag /*tag*/) { return kMember; }
};
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-function"
#define DROPCAST_REVEAL(Tag, member)      \
  struct Tag {                            \
    friend constexpr auto member_of(Tag); \
  };                                      \
  template struct Reveal<Tag, &StorageImpl::member>
DROPCAST_REVEAL(Throws, throw_on_immutable_data_ptr_);
DROPCAST_REVEAL(ChecksWrites, has_mutable_data_ptr_check_);
DROPCAST_REVEAL(Pointer, data_ptr_);
DROPCAST_REVEAL(Refresh, refresh_has_data_ptr_check);
#undef DROPCAST_REVEAL
#pragma GCC diagnostic pop

// Newer releases have a hook for what older ones do for copy-on-write alone.
template <typename Storage>
constexpr bool kHasWriteHook = requires(Storage storage) {
  storage.clear_materializer();
};

StorageListeners storage_listeners{};
std::atomic<bool> holds_back_watched{false};
void (*listener_for_threads_off)(const c10::Storage&) = nullptr;
std::atomic<bool> has_thread_off{false};
std::atomic<void (*)(const c10::Storage&)> listener_on_gpus{nullptr};

bool read_flag(const bool& flag) {
  return __atomic_load_n(&flag, __ATOMIC_ACQUIRE);
}

void pass_barrier(const c10::TensorImpl* tensor, const void* caller) {
  const c10::Storage& storage = tensor->unsafe_storage();
  if (!storage) return;
  if (is_foreign_code(caller)) storage_listeners.before_foreign_use(storage);
  if (has_thread_off.load(std::memory_order_acquire)) listener_for_threads_off(storage);
  StorageImpl& used = *storage.unsafeGetStorageImpl();
  if (is_held_back(used)) storage_listeners.before_use(used);
  auto* const on_gpus = listener_on_gpus.load(std::memory_order_relaxed);
  if (on_gpus != nullptr && tensor->key_set().has_backend(c10::BackendComponent::CUDABit))
    on_gpus(storage);
}

bool (*real_has_storage)(const c10::TensorImpl*) = nullptr;
const c10::Storage& (*real_storage)(const c10::TensorImpl*) = nullptr;
bool (*real_is_cow)(const c10::DataPtr&) = nullptr;

bool guarded_has_storage(const c10::TensorImpl* tensor) {
  pass_barrier(tensor, __builtin_return_address(0));
  return real_has_storage(tensor);
}

const c10::Storage& guarded_storage(const c10::TensorImpl* tensor) {
  pass_barrier(tensor, __builtin_return_address(0));
  return real_storage(tensor);
}

// It is asked only about the pointers of storages. In the Itanium ABI, a pointer to a data member
// is its offset.
bool guarded_is_cow(const c10::DataPtr& pointer) {
  const char* const start =
      reinterpret_cast<const char*>(&pointer) - std::bit_cast<ptrdiff_t>(member_of(Pointer{}));
  auto& storage = *reinterpret_cast<StorageImpl*>(const_cast<char*>(start));
  if (has_write_check(storage)) storage_listeners.before_write(storage);
  return real_is_cow(pointer);
}

bool (*real_shares_memory)(const c10::Storage&, const c10::Storage&) = nullptr;

// Checks for overlap ask this of two different storages, with no barrier before.
bool guarded_shares_memory(const c10::Storage& one, const c10::Storage& other) {
  const auto is_empty = [](const c10::Storage& storage) {
    return storage && read_flag(storage.unsafeGetStorageImpl()->*member_of(Throws{}));
  };
  return !is_empty(one) && !is_empty(other) && real_shares_memory(one, other);
}

c10::intrusive_ptr<StorageImpl> (*real_lazy_clone)(StorageImpl&) = nullptr;

// A storage has one check for writes, and copy-on-write is about to take it. So the storage's
// readers run now, and it is no longer watched.
c10::intrusive_ptr<StorageImpl> guarded_lazy_clone(StorageImpl& storage) {
  storage_listeners.before_write(storage);
  return real_lazy_clone(storage);
}

template <c10::DeviceType kDevice>
struct Resizing {
  static void guarded(StorageImpl* storage, size_t bytes) {
    if (has_write_check(*storage)) storage_listeners.before_write(*storage);
    real(storage, bytes);
  }
  static bool hook(Patch patch) { return patch.interpose(real, guarded); }

  static inline void (*real)(StorageImpl*, size_t) = nullptr;
};

bool hook_other_paths() {
  return Patch("isSharedStorageAlias").interpose(real_shares_memory, guarded_shares_memory) &&
         Patch("lazy_clone_storage").interpose(real_lazy_clone, guarded_lazy_clone) &&
         Resizing<c10::kCPU>::hook("resize_bytes_cpu");
}

template <typename Storage>
void apply_guarding(Storage& storage, Guarding guarding) {
  if constexpr (kHasWriteHook<Storage>) {
    if (!guarding.is_watched) {
      storage.clear_materializer();
    } else if (!storage.has_materializer()) {
      storage.set_materializer([](StorageImpl* each) { storage_listeners.before_write(*each); });
    }
  } else {
    storage.*member_of(ChecksWrites{}) = guarding.is_watched || guarding.is_empty;
  }
  // Last, since other threads go ahead when they see it cleared.
  __atomic_store_n(&(storage.*member_of(Throws{})), guarding.is_empty, __ATOMIC_RELEASE);
  if constexpr (kHasWriteHook<Storage>) (storage.*member_of(Refresh{}))();
}

bool hook_writes() {
  constexpr Patch kCow("is_cow_data_ptr");
  return kHasWriteHook<StorageImpl> || kCow.interpose(real_is_cow, guarded_is_cow);
}

}  // namespace

bool install_storage_barrier(const StorageListeners& listeners) {
  storage_listeners = listeners;
  const c10::TensorImpl sample(c10::DispatchKeySet(c10::DispatchKey::CPU),
                               caffe2::TypeMeta::Make<float>(), c10::Device(c10::kCPU));
  void** const table = *reinterpret_cast<void** const*>(&sample);
  return Patch("TensorImpl table")
             .record(replace_virtual(table, &c10::TensorImpl::has_storage, real_has_storage,
                                     guarded_has_storage) &&
                     replace_virtual(table, &c10::TensorImpl::storage, real_storage,
                                     guarded_storage)) &&
         hook_writes() && hook_other_paths();
}

bool extend_storage_barrier_to_cuda() {
  return dlopen(patch_table::kCuda, RTLD_LAZY | RTLD_NOLOAD) == nullptr ||
         Resizing<c10::kCUDA>::hook("resize_bytes_cuda");
}

void set_listener_for_threads_off(void (*on_use)(const c10::Storage&)) {
  listener_for_threads_off = on_use;
}

bool has_storage_barrier() {
  return real_storage != nullptr;
}

void call_at_uses_on_gpus(void (*on_use)(const c10::Storage&)) {
  listener_on_gpus = on_use;
}

void note_thread_left_off() {
  if (!has_thread_off.load(std::memory_order_relaxed)) has_thread_off = true;
}

void set_guarding(StorageImpl& storage, Guarding guarding) {
  apply_guarding(storage, guarding);
}

bool has_write_check(const StorageImpl& storage) {
  return read_flag(storage.*member_of(ChecksWrites{}));
}

void hold_back_watched(bool hold) {
  holds_back_watched.store(hold, std::memory_order_release);
}

bool is_held_back(const StorageImpl& storage) {
  return read_flag(storage.*member_of(Throws{})) ||
         (holds_back_watched.load(std::memory_order_acquire) && has_write_check(storage));
}

bool has_python_object(const StorageImpl& storage) {
  return storage.pyobj_slot()->load_pyobj() != nullptr;
}

}  // namespace dropcast::internals
