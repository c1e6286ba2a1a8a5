#include "dispatcher/rules/widening.h"

#include <mutex>

#include "dispatcher/internals/marks.h"
#include "dispatcher/internals/moved_storage.h"
#include "dispatcher/internals/tracing.h"
#include "dispatcher/state/captures.h"
#include "dispatcher/state/exposed_memory.h"
#include "kernels/cast.h"
#include "kernels/forks.h"
#include "kernels/invariant.h"
#include "kernels/layout.h"
#include "kernels/profiler_range.h"
#include "kernels/raw_tensor.h"
#include "kernels/streams.h"

namespace dropcast {
namespace {

// Threads may share a tensor that they only read.
struct Widening : std::mutex {};

// A linear layer's output can be a view of a matrix that only this view keeps alive.
bool owns_its_memory(const at::Tensor& tensor) {
  if (!tensor.is_view()) return tensor.storage().use_count() == 1;
  return tensor._base().use_count() == 1 && tensor.storage().use_count() == 2;
}

void follow(const at::Tensor& tensor) {
  if (!is_16bit(tensor.scalar_type()) || !internals::has_moved(tensor)) return;
  internals::follow_forwarding(tensor);
  internals::clear_marks(tensor);
  if (tensor.is_view()) return follow(at::Tensor(tensor._base()));
  if (tensor.is_leaf() && tensor.grad().defined()) {
    const kernels::UnseenOperators unseen;
    tensor.mutable_grad() = tensor.grad().to(c10::kFloat);
  }
}

}  // namespace

bool widen_in_place(const at::Tensor& tensor, Occasion occasion) {
  if (!internals::is_lowered(tensor) || !kernels::is_plain(tensor) || internals::is_tracing()) {
    return false;
  }
  kernels::restore_layout(tensor);
  const bool is_alone = owns_its_memory(tensor);
  const c10::Storage old =
      tensor.storage();  // freeing it may need Python's lock, so not under ours
  const std::lock_guard lock(kernels::per_process<Widening>());
  if (!internals::has_moved(tensor) && is_16bit(tensor.scalar_type())) {
    using kernels::Ordered;
    Ordered order = occasion == Occasion::write && is_alone ? Ordered::fully : Ordered::not_at_all;
    if (const std::optional<uint64_t> capture = exposure_of(old)) {
      if (*capture == 0 || *capture != current_capture(tensor.device())) return false;
      order = Ordered::by_capture;
    }
    const kernels::ProfilerRange range("dropcast::widen");
    internals::leave_forwarding(
        old, kernels::copy_to_replace(old, order, [&] {
          const kernels::UnseenOperators unseen;
          return kernels::cast(kernels::tensor_on(old, tensor.scalar_type()), c10::kFloat)
              .storage();
        }));
  }
  follow(tensor);
  DROPCAST_ASSERT(tensor.scalar_type() == c10::kFloat);
  return true;
}

void follow_widening(const at::TensorBase& tensor) {
  if (!internals::has_moved(tensor)) return;
  // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): to be freed outside the lock
  const c10::Storage old = tensor.storage();
  const std::lock_guard lock(kernels::per_process<Widening>());
  follow(at::Tensor(tensor));
}

}  // namespace dropcast
