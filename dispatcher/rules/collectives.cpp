#include "dispatcher/rules/collectives.h"

#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "dispatcher/cache/weight_cache.h"
#include "dispatcher/internals/collective_work.h"
#include "dispatcher/internals/functional_collectives.h"
#include "dispatcher/rules/widening.h"
#include "kernels/cast.h"
#include "kernels/device.h"
#include "kernels/raw_tensor.h"
#include "kernels/streams.h"

namespace dropcast {
namespace {

// The fp32 copies of one call. They live until it has ended, and then pass its writes on.
class CastCopies final : public internals::Ending {
 public:
  at::Tensor add(const at::Tensor& tensor, Dtype dtype, bool is_written) {
    const at::Tensor copy = kernels::cast(tensor, dtype);
    if (is_written) return written_.emplace_back(tensor, copy).cast_copy;
    return read_.emplace_back(copy);
  }
  bool has_written() const { return !written_.empty(); }

  // A functional collective has no work: its tensors are awaited.
  void await_and_finish() {
    for (const Pair& each : written_) internals::await_collective_on(each.cast_copy);
    finish();
  }

  void finish() override {
    if (written_.empty()) return;
    const c10::Stream stream = kernels::current_stream(written_[0].original.device());
    const std::lock_guard lock(mutex_);
    if (std::exchange(is_finished_, true)) {
      if (copied_) copied_->block(stream);
      return;
    }
    const kernels::BareOperators bare;
    weight_cache::Writes writes(/*finish_later=*/false);
    for (const auto& [original, cast_copy] : written_) {
      writes.add(original);
      original.copy_(cast_copy);
      if (cast_copy.is_cuda()) kernels::record_stream(cast_copy.storage(), stream);
    }
    if (stream.device().is_cuda()) copied_.emplace(stream);
  }

  at::Tensor original_of(const at::Tensor& tensor) const override {
    for (const Pair& each : written_) {
      if (tensor.is_same(each.cast_copy)) return each.original;
    }
    return tensor;
  }

 private:
  struct Pair {
    Pair(at::Tensor given, at::Tensor copy)
        : original(std::move(given)), cast_copy(std::move(copy)) {}
    at::Tensor original;
    at::Tensor cast_copy;
  };

  std::vector<at::Tensor> read_;
  std::vector<Pair> written_;
  std::mutex mutex_;
  bool is_finished_ = false;
  std::optional<kernels::StreamEvent> copied_;
};

// The job's own 16 bits stay where every rank surely has the same: in the flat buffers of DDP, FSDP
// and gradient compression, and in the functional collectives of DTensor and compiled code.
bool travels_as_it_is(const Call& call) {
  const ArgumentDtypes& dtypes = call.dtypes();
  if (dtypes.has_lowered || dtypes.mixed()) return false;
  if (!dtypes.has_16bit() || !call.plan().name.starts_with("c10d::")) return true;
  bool is_flat = true;
  bool is_plain = true;
  call.visit([&](const Slot& /*slot*/, const at::Tensor& tensor) {
    is_flat = is_flat && tensor.dim() == 1;
    is_plain = is_plain && kernels::is_plain(tensor);
  });
  return !is_plain || (is_flat && call.plan().policy.has(kIsSymmetric));
}

}  // namespace

void run_collective(Call& call) {
  if (travels_as_it_is(call)) return call.run();
  const Dtype dtype = widened(call.dtypes().stored.all().promoted());
  call.visit([](const Slot& slot, const at::Tensor& tensor) {
    if (slot.written) widen_in_place(tensor, Occasion::write);
  });
  const auto copies = std::make_shared<CastCopies>();
  call.replace([&](const Slot& slot, const at::Tensor& tensor, size_t /*position*/) {
    follow_widening(tensor);
    return tensor.scalar_type() == dtype ? at::Tensor() : copies->add(tensor, dtype, slot.written);
  });
  call.run();
  // Outside a group, the collective keeps what it reads alive by itself.
  if (!copies->has_written() && !internals::is_in_collective_group()) return;
  call.replace_results([&](const at::Tensor& result) { return copies->original_of(result); });
  c10::IValue& last = call.last_result();
  if (internals::is_work(last)) {
    last = internals::with_ending(last, copies);
  } else {
    copies->await_and_finish();
  }
}

}  // namespace dropcast
