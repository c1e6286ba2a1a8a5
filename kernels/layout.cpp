#include "kernels/layout.h"

#include <c10/core/Event.h>
#include <c10/core/StreamGuard.h>

#include <atomic>
#include <mutex>

#include "kernels/device.h"
#include "kernels/forks.h"
#include "kernels/history.h"
#include "kernels/launch.h"
#include "kernels/raw_tensor.h"

namespace dropcast::kernels {
namespace {

using c10::MemoryFormat;

std::atomic<int64_t> relaid_count{0};
std::atomic<int64_t> restored_count{0};

void mark_relaid(const at::TensorBase& tensor) {
  keys_of(tensor) = keys_of(tensor).add(kRelaidKey);
}

bool transpose_with_kernel(const at::Tensor& from, const at::Tensor& to, bool to_channels_last) {
  const auto source_format =
      to_channels_last ? MemoryFormat::Contiguous : MemoryFormat::ChannelsLast;
  if (card_of(from.device()).multiprocessors == 0 || from.dim() != 4 ||
      !from.is_contiguous(source_format) || !is_aligned(from) || !element_of(from.scalar_type()) ||
      !element_of(to.scalar_type())) {
    return false;
  }
  const bool from_wide = from.scalar_type() == c10::kFloat;
  const bool to_wide = to.scalar_type() == c10::kFloat;
  const bool known_pair = from.dtype() == to.dtype() ? !from_wide : from_wide || to_wide;
  const int64_t channels = from.size(1);
  const int64_t pixels = from.size(2) * from.size(3);
  if (!known_pair || std::max(channels, pixels) > cuda::kLongestSide) return false;
  const cuda::Transpose job{from.size(0), static_cast<int>(to_channels_last ? channels : pixels),
                            static_cast<int>(to_channels_last ? pixels : channels),
                            typed_source(from), typed_target(to)};
  if (!job.is_supported()) return false;
  run(job, from.device());
  return true;
}

// No mode, tracer or transform may see this: to the job, nothing happens.
at::Tensor copy_in(const at::Tensor& tensor, MemoryFormat format, c10::ScalarType dtype) {
  // The autocast keys stay included, since they hold the thread's setting.
  const c10::impl::LocalDispatchKeySet keys = c10::impl::tls_local_dispatch_key_set();
  const c10::impl::ForceDispatchKeyGuard unseen(
      c10::default_included_set | (keys.included_ & c10::autocast_dispatch_keyset),
      keys.excluded_ | BareOperators::kSkipped);
  at::Tensor copy = uninitialised(tensor.device(), tensor.sizes(), dtype, format);
  if (!transpose_with_kernel(tensor, copy, format == MemoryFormat::ChannelsLast))
    copy.copy_(tensor);
  return copy;
}

}  // namespace

at::Tensor cast_to_relaid(const at::Tensor& tensor, c10::ScalarType dtype) {
  at::Tensor copy = copy_in(tensor, MemoryFormat::ChannelsLast, dtype);
  record_casts(tensor, copy);
  mark_relaid(copy);
  relaid_count.fetch_add(1, std::memory_order_relaxed);
  return copy;
}

at::Tensor cast_from_relaid(const at::Tensor& tensor, c10::ScalarType dtype) {
  at::Tensor copy = copy_in(tensor, MemoryFormat::Contiguous, dtype);
  record_casts(tensor, copy);
  return copy;
}

void make_contiguous_in_place(const at::Tensor& tensor) {
  c10::TensorImpl& impl = *tensor.unsafeGetTensorImpl();
  const bool was_changeable = impl.allow_tensor_metadata_change();
  impl.set_allow_tensor_metadata_change(true);
  if (!tensor.is_contiguous()) {
    impl.set_storage_keep_dtype(
        copy_in(tensor, MemoryFormat::Contiguous, tensor.scalar_type()).storage());
    impl.set_storage_offset(0);
    restored_count.fetch_add(1, std::memory_order_relaxed);
  }
  // Even the strides of dimensions of size 1 decide the layout of later results.
  impl.empty_tensor_restride(MemoryFormat::Contiguous);
  impl.set_allow_tensor_metadata_change(was_changeable);
}

void inherit_layout(const at::Tensor& result) {
  if (result.dim() < 2 || !is_plain(result)) return;
  const bool is_short = result.is_floating_point() && result.itemsize() == 2;
  if (is_short && !result.is_contiguous() && result.is_contiguous(MemoryFormat::ChannelsLast)) {
    return mark_relaid(result);
  }
  make_contiguous_in_place(result);
  keep_layout(result);
}

void restore_layout(const at::TensorBase& base) {
  if (!is_relaid(base)) return;
  // To the job this is a read, which two threads may do at once.
  struct Restoring : std::mutex {};
  const std::lock_guard lock(per_process<Restoring>());
  const at::Tensor tensor(base);
  const c10::Stream current = current_stream(tensor.device());
  // A graph would record the copy rather than make it.
  if (is_relaid(tensor) && is_plain(tensor) && !is_capturing(current)) {
    // Relaid tensors are made and used on the default stream alone.
    const c10::Stream home(c10::Stream::DEFAULT, tensor.device());
    const c10::StreamGuard guard(home);
    make_contiguous_in_place(tensor);
    if (current != home) {
      c10::Event done(tensor.device().type());
      done.record(home);
      done.block(current);
    }
  }
  keep_layout(tensor);
}

LayoutCounts layout_counts() {
  return {relaid_count.load(), restored_count.load()};
}

}  // namespace dropcast::kernels
