// Notices whoever is about to use a storage's memory: ATen's kernels, extensions, Triton, DLPack.
//
// A tensor's memory is reached only past the virtual `has_storage` or `storage`, so those are
// replaced for all dense tensors. A pointer to write through passes the storage's own check for
// copy-on-write. Resizing, lazy clones and the check for overlap go round both, and have hooks of
// their own.
#pragma once

#include <c10/core/StorageImpl.h>

namespace dropcast::internals {

struct StorageListeners {
  void (*before_use)(c10::StorageImpl&);            // if it `is_held_back`
  void (*before_write)(c10::StorageImpl&);          // if it is watched; it must not be afterwards
  void (*before_foreign_use)(const c10::Storage&);  // of any storage, by code outside PyTorch
};

// Returns whether they will be called.
bool install_storage_barrier(const StorageListeners& listeners);
// This is apart, since a program may load libtorch's CUDA library later.
bool extend_storage_barrier_to_cuda();

// Once a thread has been left off, `on_use` is told of each use of any storage, by any thread.
void set_listener_for_threads_off(void (*on_use)(const c10::Storage&));
void note_thread_left_off();

bool has_storage_barrier();

// For each use of any storage on a GPU. The barrier may be installed later.
void call_at_uses_on_gpus(void (*on_use)(const c10::Storage&));

// An empty storage throws at any access, so a path round the barrier is an error and not garbage.
struct Guarding {
  bool is_empty = false;
  bool is_watched = false;
};
void set_guarding(c10::StorageImpl& storage, Guarding guarding);

// Whether writes are checked, by dropcast or by PyTorch.
bool has_write_check(const c10::StorageImpl& storage);

// Empty storages are always held back.
void hold_back_watched(bool hold);
bool is_held_back(const c10::StorageImpl& storage);

// Python can resize or reach such a storage with no tensor.
bool has_python_object(const c10::StorageImpl& storage);

}  // namespace dropcast::internals
