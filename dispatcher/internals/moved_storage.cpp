#include "dispatcher/internals/moved_storage.h"

#include <torch/csrc/autograd/function.h>
#include <torch/csrc/autograd/variable.h>

#include <memory>

namespace dropcast::internals {
namespace {

struct Forwarding {
  c10::DataPtr old_memory;
  c10::Storage successor;
};

}  // namespace

void detail::delete_forwarding(void* forwarding) {
  delete static_cast<Forwarding*>(forwarding);
}

void leave_forwarding(const c10::Storage& old, c10::Storage successor) {
  auto* const forwarding = new Forwarding{{}, std::move(successor)};
  forwarding->old_memory =
      old.set_data_ptr({old.mutable_data(), forwarding, detail::delete_forwarding, old.device()});
}

void follow_forwarding(const at::TensorBase& tensor) {
  c10::TensorImpl& impl = *tensor.unsafeGetTensorImpl();
  const bool was_changeable = impl.allow_tensor_metadata_change();
  impl.set_allow_tensor_metadata_change(true);
  impl.set_storage_and_dtype(
      static_cast<Forwarding*>(tensor.storage().data_ptr().get_context())->successor,
      caffe2::TypeMeta::Make<float>());
  impl.set_allow_tensor_metadata_change(was_changeable);

  // Only a leaf's node must change: it stores the gradient as it comes.
  if (const auto accumulator = torch::autograd::impl::try_get_grad_accumulator(tensor)) {
    accumulator->clear_input_metadata();
    accumulator->add_input_metadata(at::Tensor(tensor));
  }
}

}  // namespace dropcast::internals
