#include "dispatcher/weights/sharded_weights.h"

#include <c10/core/GradMode.h>

#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "dispatcher/lazy/window.h"
#include "dispatcher/state/job.h"
#include "dispatcher/state/thread.h"
#include "dispatcher/tensors/cast.h"
#include "dispatcher/torch/raw_tensor.h"

namespace dropcast::sharded_weights {
namespace {

using WeakStorage = c10::weak_intrusive_ptr<c10::StorageImpl>;

class FreedCopy {
 public:
  FreedCopy(const at::Tensor& weight, const at::Tensor& copy, at::Tensor factor)
      : weight_(weight),
        factor_(std::move(factor)),
        version_(weight._version()),
        storage_(copy.storage().getWeakStorageImpl()),
        dtype_(copy.scalar_type()) {
    lazy::before_write(copy.storage());
    copy.storage().set_data_ptr_noswap({nullptr, copy.device()});
    copy.storage().set_nbytes(0);
  }

  void refill() {
    const std::lock_guard lock(mutex_);
    const c10::Storage storage(storage_.lock());
    if (!storage || storage.nbytes() != 0) return;
    TORCH_CHECK(has_memory(weight_) && weight_._version() == version_,
                "dropcast: a weight that the backward pass needs has been freed, or modified by an "
                "inplace operation, since the forward pass");
    const c10::NoGradGuard no_history;
    const BareOperators bare;
    const c10::Storage fresh =
        cast(factor_.defined() ? weight_.to(c10::kFloat).mul(factor_) : weight_, dtype_).storage();
    storage.set_data_ptr_noswap(fresh.set_data_ptr({nullptr, fresh.device()}));
    storage.set_nbytes(fresh.nbytes());
  }

 private:
  std::mutex mutex_;
  at::Tensor weight_;
  at::Tensor factor_;
  int64_t version_;
  WeakStorage storage_;
  c10::ScalarType dtype_;
};

}  // namespace

bool note_use(const at::Tensor& weight, bool is_cached) {
  const auto previous =
      std::exchange(this_thread().latest_weight,
                    ThreadState::WeightUse{weight.storage().getWeakStorageImpl(), is_cached});
  // A weak reference keeps the object, though not its memory.
  if (!previous || previous->storage._unsafe_get_target()->nbytes() != 0) return false;
  Job::learn(Fact::frees_weights);
  return previous->was_cached;
}

void forget_latest_use() {
  this_thread().latest_weight.reset();
}

void Copies::add(const at::Tensor& weight, const at::Tensor& copy, const at::Tensor& factor) {
  // Hooks and recomputations hand a saved tensor to code that would not refill it.
  if (Job::knows(Fact::frees_weights) && c10::GradMode::is_enabled() && is_plain_run(weight) &&
      is_plain(copy) && !weight.is_inference() && base_of(weight).is_leaf() &&
      !operators_are_observed() && internals::backward_pass_id() < 0 &&
      !internals::may_have_hooked_tensors(first_node_)) {
    copies_.push_back({weight, copy, factor});
  }
}

void Copies::free_until_backward(at::TensorList results) const {
  std::vector<std::shared_ptr<FreedCopy>> freed;
  for (const auto& [weight, copy, factor] : copies_) {
    freed.push_back(std::make_shared<FreedCopy>(weight, copy, factor));
  }
  internals::call_before_nodes(results, first_node_, [freed] {
    for (const auto& each : freed) each->refill();
  });
}

}  // namespace dropcast::sharded_weights
