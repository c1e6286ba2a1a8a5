#include "dispatcher/internals/read_barrier.h"

#include <ATen/core/Tensor.h>

#include <array>
#include <utility>

#include "dispatcher/internals/patches.h"
#include "dispatcher/internals/python_api.h"
#include "dispatcher/internals/tensor_methods.h"

// Declared here because their headers include every operator.
namespace at::functorch {
Tensor addBatchDim(Tensor tensor, int64_t dimension, int64_t level);
Tensor makeTensorWrapper(const Tensor& tensor, int64_t level, bool is_immutable);
}  // namespace at::functorch
namespace at::functionalization::impl {
Tensor to_functional_tensor(const Tensor& tensor);
}

namespace dropcast::internals {
namespace {

BeforeReading before_reading = nullptr;

const at::TensorBase& settled(const at::TensorBase& tensor, Reading reading = Reading::of_layout) {
  if (tensor.defined()) before_reading(tensor, reading);
  return tensor;
}

struct Reader {
  Patch method;
  Reading reading;
};
constexpr auto kReaders = std::to_array<Reader>({
    {"Tensor.stride", Reading::of_layout},
    {"Tensor.is_contiguous", Reading::of_layout},
    {"Tensor.contiguous", Reading::of_layout},
    {"Tensor.data_ptr", Reading::of_address},
    {"Tensor.const_data_ptr", Reading::of_address},
    {"Tensor.untyped_storage", Reading::of_address},
});
std::array<Method*, kReaders.size()> real_readers{};

template <size_t kIndex>
void* settle_and_read(void* self, void* arguments, void* keywords) {
  const auto settle = [&] { settled(tensor_in(self), kReaders[kIndex].reading); };
  return run_for_python(settle) ? real_readers[kIndex](self, arguments, keywords) : nullptr;
}

template <size_t... kIndices>
bool hook_readers(std::index_sequence<kIndices...> /*all*/) {
  return (replace_tensor_method(kReaders[kIndices].method, real_readers[kIndices],
                                settle_and_read<kIndices>) &&
          ...);
}

// `.data` is an alias, and torch.func's wrappers copy the strides of what they wrap.
at::TensorBase variable_data(const at::TensorBase* tensor) {
  return settled(*tensor).variable_data();
}

at::Tensor add_batch_dimension(at::Tensor tensor, int64_t dimension, int64_t level) {
  settled(tensor);
  return at::functorch::addBatchDim(std::move(tensor), dimension, level);
}

at::Tensor make_wrapper(const at::Tensor& tensor, int64_t level, bool is_immutable) {
  settled(tensor);
  return at::functorch::makeTensorWrapper(tensor, level, is_immutable);
}

at::Tensor to_functional(const at::Tensor& tensor) {
  settled(tensor);
  return at::functionalization::impl::to_functional_tensor(tensor);
}

}  // namespace

bool install_read_barrier(BeforeReading before) {
  before_reading = before;
  return !has_python_bindings() || (hook_readers(std::make_index_sequence<kReaders.size()>()) &&
                                    Patch("variable_data").redirect_imports(variable_data) &&
                                    Patch("addBatchDim").redirect_imports(add_batch_dimension) &&
                                    Patch("makeTensorWrapper").redirect_imports(make_wrapper) &&
                                    Patch("to_functional_tensor").redirect_imports(to_functional));
}

}  // namespace dropcast::internals
