#include "dispatcher/weights/weight_cache.h"

#include <c10/core/GradMode.h>

#include <algorithm>

#include "dispatcher/call/operands.h"
#include "dispatcher/launch/early_reads.h"
#include "dispatcher/lazy/window.h"
#include "dispatcher/precision/scaled_half.h"
#include "dispatcher/state/exposed_memory.h"
#include "dispatcher/state/job.h"
#include "dispatcher/state/options.h"
#include "dispatcher/state/thread.h"
#include "dispatcher/tensors/fp8.h"
#include "dispatcher/torch/allocator.h"
#include "dispatcher/torch/autograd_state.h"
#include "dispatcher/torch/device.h"
#include "dispatcher/torch/marks.h"
#include "dispatcher/torch/profiler_range.h"
#include "dispatcher/torch/raw_tensor.h"
#include "dispatcher/torch/streams.h"
#include "dispatcher/weights/activation_cache.h"
#include "dispatcher/weights/registry.h"
#include "dispatcher/weights/sharded_weights.h"
#include "kernels/cuda/tasks.h"

namespace dropcast::weight_cache {
namespace {

std::atomic<bool> backward_has_run{false};
std::atomic<bool> has_unwatched_use{false};

bool is_weight(const at::Tensor& weight) {
  return is_plain_run(weight) && base_of(weight).is_leaf() &&
         (!is_activation(internals::lineage_of(weight)) || is_python_parameter(weight));
}

int64_t byte_limit(c10::Device device) {
  if (options().cache_bytes) return *options().cache_bytes;
  constexpr int64_t kShare = 4;
  return memory_bytes(device) / kShare;
}

// If giving up the copies helps, fewer are kept from then on, or each step would run out again.
bool make_room(c10::function_ref<bool()> try_again) {
  const c10::Device device = current_stream(c10::Device(c10::kCUDA)).device();
  activation_cache::expire_all();
  const Registry::Entries dropped = Registry::instance().drop_copies(device);
  if (dropped.empty() || !try_again()) return false;
  Registry::instance().retire_half(dropped);
  return true;
}

// The job wants to leave the memory to another library or process.
void drop_all_copies() {
  activation_cache::expire_all();
  for (const c10::Device gpu : visible_gpus()) Registry::instance().drop_copies(gpu);
}

c10::Storage run_refills(std::vector<Registry::Refill>& refills, c10::Stream stream) {
  const ProfilerRange range("dropcast::recast_weights");
  CopyBatch batch(stream.device(), refills[0].entry->dtype());
  std::vector<c10::Storage> sources;
  for (Registry::Refill& refill : refills) {
    refill.copy = refill.entry->add_to(batch, sources);
    // Whoever frees a weight between its uses does so to save the memory.
    if (!refill.copy.buffer && sources.back()) never_cache(sources.back());
  }
  batch.run();
  c10::Storage wanted = refills[0].copy.buffer;
  if (wanted && stream.device().is_cuda()) {
    internals::retry_failed_allocations(*wanted.allocator(), make_room);
    internals::call_before_emptying(*wanted.allocator(), drop_all_copies);
  }
  Registry::instance().publish(refills, stream, /*is_from_update=*/false);
  return wanted;
}

// With no room for all the copies at once, the layer makes its own.
c10::Storage refill_if_there_is_room(std::vector<Registry::Refill>& refills, c10::Stream stream) {
  try {
    return run_refills(refills, stream);
  } catch (const c10::OutOfMemoryError&) {
    Registry::Entries entries;
    for (const Registry::Refill& refill : refills) entries.push_back(refill.entry);
    Registry::instance().retire_half(entries);
    return {};
  }
}

}  // namespace

c10::Storage fetch(at::TensorList weights, const Packing& packing, c10::ScalarType dtype) {
  // A compiled graph makes its own copies, so those of its dry run would only take memory.
  if ((!is_16bit(dtype) && packing.width == 0) || operators_are_observed() ||
      is_in_compiled_node() || !std::all_of(weights.begin(), weights.end(), is_weight)) {
    return {};
  }
  const bool is_cacheable =
      std::none_of(weights.begin(), weights.end(),
                   [](const at::Tensor& each) { return is_exposed(each.storage()); });
  // A job may free a layer's weight and keep its bias.
  if (weights[0].dim() > 1 && sharded_weights::note_use(weights[0], is_cacheable)) {
    for (const c10::Storage& each : Registry::instance().freed_sources()) never_cache(each);
  }
  if (!is_cacheable) return {};
  const c10::Stream stream = current_stream(weights[0].device());
  // A graph must hold the cast itself, so that its replays read the weight.
  if (is_capturing(stream)) return {};
  if (has_unwatched_use.load(std::memory_order_relaxed)) expire_all();
  if (backward_has_run.load(std::memory_order_relaxed) && internals::backward_pass_id() < 0) {
    backward_has_run = false;
    expire_trainable();
  }

  Registry::Lookup found =
      Registry::instance().look_up(weights, packing, dtype, stream, byte_limit(stream.device()));
  if (!found.refills.empty()) {
    c10::Storage filled = refill_if_there_is_room(found.refills, stream);
    // Until a weight has outlived one use, it may be another that the job frees.
    const bool is_on_trial =
        found.is_new && Job::knows(Fact::frees_weights) && c10::GradMode::is_enabled();
    return is_on_trial ? c10::Storage() : filled;
  }
  if (found.copy.ready && found.filled_on != stream) {
    found.copy.ready->block(stream);
    record_stream(found.copy.buffer, stream);
  }
  return std::move(found.copy.buffer);
}

c10::Storage fetch(const at::Tensor& weight, c10::ScalarType dtype) {
  if (!is_plain(weight)) return {};
  return fetch(at::TensorList(weight), {{0}, weight.numel(), false}, dtype);
}

at::Tensor fetch_channels_last(const at::Tensor& weight, c10::ScalarType dtype) {
  if (!is_plain_run(weight) || weight.scalar_type() == dtype || weight.numel() > cuda::kLongestSide)
    return {};
  const int64_t channels = weight.size(1);
  const int64_t pixels = weight.numel() / weight.size(0) / channels;
  Packing packing{.offsets = {0}, .size = weight.numel()};
  if (channels > 1 && pixels > 1) {
    packing.transposed = {static_cast<int32_t>(channels), static_cast<int32_t>(pixels)};
  }
  c10::Storage buffer = fetch(at::TensorList(weight), packing, dtype);
  if (!buffer) return {};
  at::Tensor copy = tensor_on(std::move(buffer), 0, dtype, weight);
  copy.unsafeGetTensorImpl()->empty_tensor_restride(channels_innermost(weight));
  return copy;
}

c10::Storage fetch_fp8(const at::Tensor& weight) {
  const at::Tensor stored = by_rows(weight);
  const int64_t bytes = bytes_of_pair(stored.size(0), stored.size(1));
  return fetch(at::TensorList(weight), {{0}, bytes, false, stored.size(1)}, c10::kFloat8_e4m3fn);
}

c10::Storage fetch_scaled(const at::Tensor& weight) {
  return fetch(at::TensorList(weight),
               {.offsets = {0}, .size = halves_with_scale(weight.numel()), .is_scaled = true},
               c10::kHalf);
}

void Writes::add(const c10::Storage& storage) {
  if (!storage) return;
  storages_.push_back(storage.unsafeGetStorageImpl());
  early_reads::note_write(storage);
}

Writes::~Writes() {
  if (storages_.empty()) return;
  for (const c10::StorageImpl* storage : storages_) activation_cache::note_write(storage);
  Registry& registry = Registry::instance();
  if (std::any_of(storages_.begin(), storages_.end(),
                  [&](const c10::StorageImpl* storage) { return registry.may_watch(storage); })) {
    registry.invalidate(storages_, finish_later_);
  }
}

void never_cache(const c10::Storage& storage) {
  expose(storage);
  Writes(/*finish_later=*/true).add(storage);
}

void note_unwatched_use(const c10::Storage& storage, bool others_cast) {
  activation_cache::note_write(storage.unsafeGetStorageImpl());
  if (!Registry::instance().may_watch(storage.unsafeGetStorageImpl())) return;
  others_cast ? never_cache(storage) : has_unwatched_use.store(true, std::memory_order_relaxed);
}

void note_backward() {
  if (!backward_has_run.load(std::memory_order_relaxed)) backward_has_run = true;
}

void expire_trainable() {
  Registry::instance().expire(/*trainable_only=*/true);
}

void expire_all() {
  has_unwatched_use = false;
  activation_cache::expire_all();
  Registry::instance().expire(/*trainable_only=*/false);
}

void expire_for_unseen_writes(c10::Stream stream) {
  expire_all();
  Registry::instance().refill_early_only_on(stream);
}

Statistics statistics() {
  return Registry::instance().statistics();
}

}  // namespace dropcast::weight_cache
