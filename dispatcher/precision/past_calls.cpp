#include "dispatcher/precision/past_calls.h"

#include "dispatcher/call/call.h"
#include "dispatcher/torch/raw_tensor.h"

namespace dropcast::precision {
namespace {

const at::Tensor& placeholder() {
  static const auto* const tensor =
      new at::Tensor(shapeless(allocate(c10::kCPU, 0, c10::kByte), c10::kByte));
  return *tensor;
}

}  // namespace

PastTensor::PastTensor(const at::Tensor& tensor)
    : memory_(storage_of(tensor).getWeakStorageImpl()),
      bytes_(storage_of(tensor).nbytes()),
      dtype_(tensor.scalar_type()),
      sizes_(tensor.sizes()),
      strides_(tensor.strides()),
      offset_(tensor.storage_offset()) {}

at::Tensor PastTensor::on(c10::Storage storage) const {
  TORCH_CHECK(storage && storage.nbytes() == bytes_, "dropcast: the tensor's memory is gone");
  at::Tensor tensor = shapeless(std::move(storage), dtype_);
  tensor.unsafeGetTensorImpl()->set_sizes_and_strides(sizes_, strides_, offset_);
  return tensor;
}

bool PastTensor::is_laid_out_as(const at::Tensor& tensor) const {
  return tensor.scalar_type() == dtype_ && tensor.sizes() == at::IntArrayRef(sizes_) &&
         tensor.strides() == at::IntArrayRef(strides_) && tensor.storage_offset() == offset_ &&
         storage_of(tensor).nbytes() == bytes_;
}

PastCall::PastCall(const c10::OperatorHandle& op, c10::ArrayRef<c10::IValue> arguments,
                   c10::function_ref<bool(const at::Tensor&)> holds)
    : op_(op) {
  for (const c10::IValue& argument : arguments) {
    arguments_.push_back(map_tensors(argument, [&](const at::Tensor& tensor) {
      if (!tensor.defined() || is_number(tensor)) return tensor;
      PastTensor& input = inputs_.emplace_back(tensor);
      if (holds(tensor)) input.hold();
      return placeholder();
    }));
  }
}

void PastCall::run_again(Counterparts& counterparts) const {
  auto input = inputs_.begin();
  Stack stack;
  for (const c10::IValue& argument : arguments_) {
    stack.push_back(map_tensors(argument, [&](const at::Tensor& tensor) {
      if (!tensor.is_same(placeholder())) return tensor;
      const PastTensor& past = *input++;
      const auto found = counterparts.find(past.identity());
      return past.on(found != counterparts.end() ? found->second : past.storage());
    }));
  }
  op_.callBoxed(&stack);
  auto past = results_.begin();
  for (const c10::IValue& value : stack) {
    visit_tensors(value, [&](const at::Tensor& result) {
      TORCH_CHECK(past != results_.end() && past->is_laid_out_as(result),
                  "dropcast: the result has another layout");
      counterparts[(past++)->identity()] = storage_of(result);
    });
  }
}

}  // namespace dropcast::precision
