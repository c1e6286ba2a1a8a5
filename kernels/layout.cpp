#include "kernels/layout.h"

#include <torch/csrc/autograd/function.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <optional>

#include "kernels/autograd.h"
#include "kernels/cast.h"
#include "kernels/device.h"
#include "kernels/forks.h"
#include "kernels/invariant.h"
#include "kernels/later.h"
#include "kernels/profiler_range.h"
#include "kernels/raw_tensor.h"
#include "kernels/streams.h"

namespace dropcast::kernels {
namespace {

using c10::MemoryFormat;

std::atomic<int64_t> converted_count{0};
std::atomic<int64_t> restored_count{0};

void mark_auto_channels_last(const at::TensorBase& tensor) {
  // Restoring would replace the storage of this tensor alone, and with another layout.
  DROPCAST_ASSERT(tensor.dim() >= 4 && !tensor.is_view());
  keys_of(tensor) = keys_of(tensor).add(kAutoChannelsLastKey);
}

at::Tensor copy_in(const at::Tensor& tensor, MemoryFormat format, c10::ScalarType dtype,
                   Overflow overflow = Overflow::infinity) {
  const ProfilerRange range(format != MemoryFormat::Contiguous ? "dropcast::to_channels_last"
                                                               : "dropcast::from_channels_last");
  const UnseenOperators unseen;
  // In the window, a change of layout and its undoing cancel.
  if (at::Tensor copy = copy_later(tensor, dtype, format, overflow); copy.defined()) return copy;
  return uninitialised(tensor.device(), tensor.sizes(), dtype, format)
      .copy_(overflow == Overflow::saturate ? saturated(tensor, dtype) : tensor);
}

// No order is needed if no other stream can know of the tensor.
c10::Storage contiguous_storage(const at::Tensor& tensor, std::optional<Ordered> order) {
  const auto copy = [&] { return copy_in(tensor, MemoryFormat::Contiguous, tensor.scalar_type()); };
  restored_count.fetch_add(1, std::memory_order_relaxed);
  if (!order) return storage_of(copy());
  return copy_to_replace(tensor.storage(), *order, [&] { return copy().storage(); });
}

// `fresh` is null if the tensor is contiguous already.
void make_contiguous_in_place(const at::Tensor& tensor, c10::Storage fresh) {
  c10::TensorImpl& impl = *tensor.unsafeGetTensorImpl();
  const bool was_changeable = impl.allow_tensor_metadata_change();
  impl.set_allow_tensor_metadata_change(true);
  if (fresh) {
    impl.set_storage_keep_dtype(std::move(fresh));
    impl.set_storage_offset(0);
  }
  // Even the strides of dimensions of size 1 decide the layout of later results.
  impl.empty_tensor_restride(MemoryFormat::Contiguous);
  impl.set_allow_tensor_metadata_change(was_changeable);
  keep_layout(tensor);
}

// Autograd saves a result before it is marked, so a gradient can take its layout unmarked.
struct InheritInGradients final : torch::autograd::FunctionPostHook {
  using Gradients = torch::autograd::variable_list;

  Gradients operator()(const Gradients& outgoing, const Gradients& incoming) override {
    for (const at::Tensor& gradient : outgoing) {
      const auto is_passed_on = [&](const at::Tensor& each) { return each.is_same(gradient); };
      if (gradient.defined() && !is_auto_channels_last(gradient) && is_plain(gradient) &&
          is_channels_last(gradient) && storage_of(gradient).use_count() == 1 &&
          std::ranges::none_of(incoming, is_passed_on)) {
        inherit_layout(gradient);
      }
    }
    return outgoing;
  }
};

}  // namespace

at::Tensor cast_to_channels_last(const at::Tensor& tensor, c10::ScalarType dtype,
                                 Overflow overflow) {
  at::Tensor copy = copy_in(tensor, channels_innermost(tensor), dtype, overflow);
  record_casts(tensor, copy);
  mark_auto_channels_last(copy);
  converted_count.fetch_add(1, std::memory_order_relaxed);
  return copy;
}

at::Tensor cast_from_channels_last(const at::Tensor& tensor, c10::ScalarType dtype) {
  at::Tensor copy = copy_in(tensor, MemoryFormat::Contiguous, dtype);
  record_casts(tensor, copy);
  return copy;
}

void inherit_layout(const at::Tensor& result) {
  if (result.dim() < 2 || !is_plain(result)) return;
  pass_layout_to_gradients(result);
  const bool is_16bit = result.is_floating_point() && result.itemsize() == 2;
  if (is_16bit && is_channels_last(result)) return mark_auto_channels_last(result);
  make_contiguous_in_place(
      result, result.is_contiguous() ? c10::Storage() : contiguous_storage(result, std::nullopt));
}

void pass_layout_to_gradients(const at::Tensor& result) {
  const auto& node = result.grad_fn();
  if (node && node->post_hooks().empty()) {
    node->add_post_hook(std::make_unique<InheritInGradients>());
  }
}

bool only_passes_layout(const torch::autograd::FunctionPostHook& hook) {
  return typeid(hook) == typeid(InheritInGradients);
}

void restore_layout(const at::TensorBase& base) {
  if (!is_auto_channels_last(base)) return;
  const at::Tensor tensor(base);
  at::Tensor as_it_was;
  c10::Storage fresh;
  // To the job this is a read, which two threads may do at once. A copy may wait for Python's lock,
  // so it is made without this one.
  struct Restoring : std::mutex {};
  std::unique_lock<std::mutex> lock(per_process<Restoring>());
  if (!is_auto_channels_last(tensor) || !is_plain(tensor)) return keep_layout(tensor);
  if (!tensor.is_contiguous()) {
    as_it_was =
        tensor_on(storage_of(tensor), tensor.storage_offset(), tensor.scalar_type(), tensor);
    lock.unlock();
    // Auto channels-last tensors are written on the default stream alone.
    const c10::Stream stream = current_stream(as_it_was.device());
    const Ordered order = stream.id() == 0 ? Ordered::after_writes : Ordered::not_at_all;
    fresh = contiguous_storage(
        as_it_was, replaces_on_only_stream(stream) ? std::nullopt : std::optional(order));
    lock.lock();
  }
  if (is_auto_channels_last(tensor)) make_contiguous_in_place(tensor, fresh);
}

LayoutCounts layout_counts() {
  return {converted_count.load(), restored_count.load()};
}

}  // namespace dropcast::kernels
