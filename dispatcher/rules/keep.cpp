// Operators that compute nothing to speak of, or that others wrote. Here a lowered tensor must
// pass for the fp32 tensor that it stands for.
#include <ATen/core/dispatch/Dispatcher.h>
#include <c10/core/GradMode.h>
#include <c10/core/InferenceMode.h>

#include "dispatcher/deferred/window.h"
#include "dispatcher/internals/marks.h"
#include "dispatcher/internals/thread_keys.h"
#include "dispatcher/rules/collectives.h"
#include "dispatcher/rules/numbers.h"
#include "dispatcher/rules/rules.h"
#include "kernels/cast.h"
#include "kernels/raw_tensor.h"

namespace dropcast {
namespace {

using internals::is_lowered;

bool sees_lowered(Call& call) {
  return call.dtypes().has_lowered && call.context().phase != Phase::backward;
}

// `new_empty([])` holds nothing. deepcopy makes one, and then gives it a copy of the storage.
bool is_placeholder(const Call& call) {
  return call.plan().name == "aten::new_empty" && call.argument(1).toListRef().empty();
}

void make_like(Call& call) {
  const Plan& plan = call.plan();
  if (!sees_lowered(call) || plan.writes) return call.run();
  if (plan.dtype_index >= 0) {
    const bool follows =
        call.argument(plan.dtype_index).isNone() && is_lowered(call.argument(0).toTensor());
    const bool stays_short = follows && is_placeholder(call);
    if (follows && !stays_short) call.set_argument(plan.dtype_index, Dtype::Float);
    call.run();
    if (stays_short) call.mark_results();
    return;
  }
  // type_as(self, other) and to(self, other).
  const at::Tensor& model = call.argument(1).toTensor();
  const bool agree = call.argument(0).toTensor().scalar_type() == model.scalar_type();
  const bool inherits = is_lowered(model);
  if (inherits && !agree) {
    call.set_argument(1, model.new_empty({0}, model.options().dtype(at::kFloat)));
  }
  call.run();
  if (inherits) call.inherit_marks();
}

// `arange(n, dtype=x.dtype)` takes its dtype from a lowered tensor without passing it.
void make_range(Call& call) {
  const int index = call.plan().dtype_index;
  const auto dtype = index < 0 ? std::nullopt : call.argument(index).toOptional<Dtype>();
  if (dtype && is_16bit(*dtype) && dtype == call.context().target &&
      range_collapses(call, *dtype)) {
    call.set_argument(index, Dtype::Float);
  }
  call.run();
}

void convert(Call& call) {
  const Plan& plan = call.plan();
  if (!sees_lowered(call) || plan.dtype_index < 0) return call.run();
  const at::Tensor self = call.argument(0).toTensor();
  const Dtype wanted =
      call.argument(plan.dtype_index).toOptional<Dtype>().value_or(self.scalar_type());
  const c10::IValue* const device = call.argument("device");
  if (wanted != self.scalar_type()) {
    const bool only_widens =
        wanted == Dtype::Float && device == nullptr && call.argument("memory_format")->isNone();
    if (!only_widens) return call.run();
    const at::Tensor wide = kernels::cast(self, wanted);
    if (self.scalar_type() == call.context().target) internals::mark_widened(wide);
    return call.finish_with(wide);
  }
  // The overloads that take a layout serve `.cpu()` and `.to(device)`, and repeat the dtype.
  if (call.argument("layout") != nullptr) {
    if (!device->isNone() && !(device->toDevice().is_cuda() && self.is_cuda())) {
      call.set_argument(plan.dtype_index, Dtype::Float);
    }
    call.run();
    return call.inherit_marks();
  }
  // `torch.tensor(x)` repeats the dtype too. Nothing else tells it from a call that names one.
  if (device != nullptr && device->toDevice().type() == self.device().type() &&
      call.argument("copy")->toBool()) {
    call.run();
    return call.inherit_marks();
  }
  // The job has named a 16-bit dtype, so the result is its own: a 16-bit kernel may be next.
  call.run();
  call.replace_results([&](const at::Tensor& result) {
    if (!result.is_same(self) || !kernels::is_plain(self)) return result;
    // In fp32 it is the tensor itself, whatever the mode: it has its history, and takes writes.
    const c10::InferenceMode same_kind(self.is_inference());
    const c10::AutoGradMode with_history(!self.is_inference());
    const deferred::OnlyViews only_views(self);
    at::Tensor own = self.alias();
    internals::clear_marks(own);
    return own;
  });
}

// Any bf16 tensor, since PyTorch would raise: compiled code, for one, returns them unmarked.
void export_to_numpy(Call& call) {
  const at::Tensor& self = call.argument(0).toTensor();
  if (is_lowered(self) || self.scalar_type() == Dtype::BFloat16) call.cast_all(Dtype::Float);
  call.run();
}

void pass_as_fp32(Call& call) {
  const Plan& plan = call.plan();
  if (!plan.is_aten && call.context().phase == Phase::forward &&
      call.op().hasKernelForDispatchKey(internals::native_key(call.device()))) {
    call.run_native_autocast();
    return call.inherit_marks();
  }
  // A custom Function's backward hands its saved tensors to third-party operators too.
  const bool widens = plan.is_aten ? sees_lowered(call) && (!plan.writes || call.dtypes().mixed())
                                   : call.dtypes().has_lowered;
  if (widens) {
    // An argument in a lowered one's dtype got it from `.to(x.dtype)`, and goes along.
    DtypeSet lowered;
    call.visit([&](const Slot& /*slot*/, const at::Tensor& tensor) {
      if (is_lowered(tensor)) lowered.add(tensor.scalar_type());
    });
    call.replace([&](const Slot& slot, const at::Tensor& tensor, size_t /*position*/) {
      return lowered.has(tensor.scalar_type()) ? call.cast_copy(slot, tensor, Dtype::Float)
                                               : at::Tensor();
    });
  }
  call.run();
}

}  // namespace

void apply_keep(Call& call) {
  switch (call.plan().policy.form) {
    case Form::like:
      return make_like(call);
    case Form::conversion:
      return convert(call);
    case Form::numpy_export:
      return export_to_numpy(call);
    case Form::expects_fp32:
      return pass_as_fp32(call);
    case Form::collective:
      return run_collective(call);
    case Form::range:
      return make_range(call);
    default:
      call.run();
      return call.inherit_marks();
  }
}

}  // namespace dropcast
