#include "dispatcher/call/call.h"

#include <ATen/core/LegacyTypeDispatch.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <c10/util/ScopeExit.h>

#include <algorithm>

#include "dispatcher/state/thread_mode.h"
#include "dispatcher/tensors/cast.h"
#include "dispatcher/torch/marks.h"
#include "support/invariant.h"

namespace dropcast {
namespace {

using c10::DispatchKeySet;

c10::DeviceType device_of(const Plan& plan, DispatchKeySet keys, const Stack& stack) {
  if (plan.tensors.empty() && plan.device_index >= 0) {
    const c10::IValue& device = stack[stack.size() - plan.argument_count + plan.device_index];
    return device.isNone() ? c10::kCPU : device.toDevice().type();
  }
  if (keys.has_backend(c10::BackendComponent::CUDABit)) return c10::kCUDA;
  const bool only_cpu = keys.highestBackendKey() == c10::BackendComponent::CPUBit;
  return only_cpu ? c10::kCPU : c10::kMeta;
}

// The new value, if any tensor in it was replaced. Lists are shared, so they are copied first.
std::optional<c10::IValue> replaced(const c10::IValue& value, size_t position,
                                    c10::function_ref<at::Tensor(const at::Tensor&, size_t)> with) {
  if (value.isTensor()) {
    const at::Tensor& tensor = value.toTensor();
    if (!tensor.defined() || !is_castable(tensor.scalar_type()) || is_number(tensor)) {
      return std::nullopt;
    }
    at::Tensor result = with(tensor, position);
    return result.defined() ? std::optional<c10::IValue>(std::move(result)) : std::nullopt;
  }
  if (!value.isList()) return std::nullopt;
  std::optional<c10::impl::GenericList> copy;
  const c10::ArrayRef<c10::IValue> elements = value.toListRef();
  for (size_t i = 0; i < elements.size(); ++i) {
    std::optional<c10::IValue> element = replaced(elements[i], i, with);
    if (!element) continue;
    if (!copy) copy = value.toList().copy();
    copy->set(i, std::move(*element));
  }
  return copy ? std::optional<c10::IValue>(std::move(*copy)) : std::nullopt;
}

}  // namespace

Call::Call(const c10::OperatorHandle& op, const Plan& plan, DispatchKeySet keys, Stack& stack)
    : op_(op),
      plan_(&plan),
      keys_(keys),
      device_(device_of(plan, keys, stack)),
      stack_(stack),
      base_(stack.size() - plan.argument_count),
      is_served_(thread_mode().serves(device_)),
      autocast_on_(is_served_ &&
                   !internals::thread_keys().excluded().has(internals::native_key(device_))),
      own_keys_(thread_mode().own_keys()),
      guard_(own_keys_) {
  read_dtypes();
}

void Call::read_dtypes() {
  dtypes_ = {};
  visit([&](const Slot& slot, const at::Tensor& tensor) {
    const Dtype dtype = tensor.scalar_type();
    if (!is_castable(dtype)) {
      dtypes_.has_complex = dtypes_.has_complex || c10::isComplexType(dtype);
    } else if (slot.role != Role::exempt && !is_number(tensor)) {
      dtypes_.stored.add(dtype, tensor.dim() > 0);
    }
  });
}

const Context& Call::context() {
  if (!context_) context_ = current_context(device_, keys_, autocast_on_);
  return *context_;
}

const c10::IValue* Call::find(ArgumentName name) const {
  const auto& names = plan_->argument_names;
  const auto found = std::ranges::find(names, name);
  return found == names.end() ? nullptr : &argument(found - names.begin());
}

size_t Call::index_of(ArgumentName name) const {
  const c10::IValue* const found = find(name);
  DROPCAST_ASSERT(found != nullptr);
  return found - &argument(0);
}

const at::Tensor& Call::tensor_at(size_t index) const {
  static const at::Tensor undefined;
  return argument(index).isTensor() ? argument(index).toTensor() : undefined;
}

void Call::set_argument(size_t index, c10::IValue value) {
  stack_[base_ + index] = std::move(value);
  changed_ = true;
}

void Call::replace(Replacement replacement) {
  for (const Slot& slot : plan_->tensors) {
    if (slot.role == Role::exempt) continue;
    auto value = replaced(argument(slot.index), 0, [&](const at::Tensor& tensor, size_t position) {
      return replacement(slot, tensor, position);
    });
    if (value) set_argument(slot.index, std::move(*value));
  }
}

at::Tensor Call::cast_copy(const Slot& slot, const at::Tensor& tensor, Dtype dtype,
                           Overflow overflow) {
  if (tensor.scalar_type() == dtype) return {};
  at::Tensor copy = cast(tensor, dtype, overflow);
  if (slot.written || slot.role == Role::statistic) {
    write_backs_.push_back({tensor, copy, slot.written});
  }
  return copy;
}

void Call::cast_all(Dtype dtype) {
  replace([&](const Slot& slot, const at::Tensor& tensor, size_t /*position*/) {
    return cast_copy(slot, tensor, dtype);
  });
}

void Call::run() {
  // New arguments can have other keys, and Python's keys may not be done with the call.
  if (changed_ || keys_.has(c10::DispatchKey::Python) ||
      keys_.highestPriorityTypeId() != internals::kKey) {
    const c10::impl::IncludeDispatchKeyGuard offered(keys_ & DispatchKeySet(kWindowKey));
    op_.callBoxed(&stack_);
  } else {
    op_.redispatchBoxed(keys_ - own_keys_, &stack_);
  }
  if (!write_backs_.empty()) pass_writes_on();
}

void Call::run_native_autocast() {
  // Native autocast empties its weight cache when a scope closes, and here none may ever do so.
  const bool caching = at::autocast::is_autocast_cache_enabled();
  const auto restore = c10::make_scope_exit([&] {
    at::autocast::set_autocast_cache_enabled(caching);
    at::autocast::set_autocast_enabled(device_, false);
  });
  at::autocast::set_autocast_cache_enabled(false);
  at::autocast::set_autocast_enabled(device_, true);
  op_.callBoxed(&stack_);
}

void Call::pass_writes_on() {
  for (const WriteBack& each : write_backs_) {
    std::optional<at::AutoDispatchBelowADInplaceOrView> unversioned;
    if (!each.declared) unversioned.emplace();
    if (each.original.sym_sizes() != each.cast_copy.sym_sizes()) {
      each.original.resize__symint(each.cast_copy.sym_sizes());
    }
    each.original.copy_(each.cast_copy);
  }
  replace_results([&](const at::Tensor& result) {
    for (const WriteBack& each : write_backs_) {
      if (result.is_same(each.cast_copy)) return each.original;
    }
    return at::Tensor();
  });
}

void Call::finish_with(at::TensorList results) {
  changed_ = true;
  stack_.resize(base_);
  stack_.insert(stack_.end(), results.begin(), results.end());
}

void Call::replace_results(c10::function_ref<at::Tensor(const at::Tensor&)> replacement) {
  for (size_t i = base_; i < stack_.size(); ++i) {
    auto value = replaced(stack_[i], 0, [&](const at::Tensor& tensor, size_t /*position*/) {
      return replacement(tensor);
    });
    if (value) stack_[i] = std::move(*value);
  }
}

Call::Arguments Call::save_arguments() const {
  return {stack_.begin() + static_cast<ptrdiff_t>(base_), stack_.end()};
}

void Call::restore_arguments(const Arguments& saved) {
  stack_.resize(base_);
  stack_.insert(stack_.end(), saved.begin(), saved.end());
  write_backs_.clear();
  read_dtypes();
}

}  // namespace dropcast
