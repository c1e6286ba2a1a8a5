#include "kernels/runtime/encoder.h"

#include "kernels/runtime/driver.h"

namespace dropcast::runtime {

void Encoder::submit(std::span<const Launch> launches, Gpu::Context wanted, Replayer* replayer) {
  launches_.fetch_add(std::ssize(launches), std::memory_order_relaxed);
  if (replayer != nullptr) {
    for (const Launch& launch : launches) replayer->launch(launch, stream_);
    return;
  }
  const Gpu::InContext context(gpu_, wanted);
  for (const Launch& launch : launches) {
    void* argument = const_cast<std::byte*>(launch.argument.data());
    check(driver().launch(gpu_.handle_of(*launch.kernel, context), launch.blocks, 1, 1,
                          launch.threads.across, launch.threads.down, 1, 0, stream_, &argument,
                          nullptr));
  }
}

void Encoder::run(std::span<const Launch> launches, Replayer* replayer) {
  submit(launches, Gpu::Context::threads_own, replayer);
}

void Encoder::run(const codegen::PreparedTape& tape, Replayer* replayer) {
  submit({&tape.launch(), 1}, Gpu::Context::primary, replayer);
  if (!tape.remainder().empty()) submit(tape.remainder(), Gpu::Context::primary, replayer);
}

std::optional<ProductKernel> Encoder::kernel_for(const ProductLaunch& product) {
  const std::lock_guard lock(plans_mutex_);
  return plans_.kernel_for(product);
}

bool Encoder::queue(const ProductLaunch& product, Replayer& replayer) {
  call_.clear();
  call_.add('p');
  call_.add(product.shape);
  call_.add(product.rectifies);
  for (const void* const address :
       std::initializer_list<const void*>{product.a, product.b, product.bias, product.scale_of_a,
                                          product.scale_of_b, product.result, product.workspace}) {
    call_.add_address(address);
  }
  const auto invoke = [&](replay::Addresses addresses, bool /*is_shifted*/, void* stream) {
    const auto at = [&](size_t slot) { return pointer_to<void>(addresses[slot]); };
    return plans_.run(
        {product.shape, at(0), at(1), at(2), at(3), at(4), at(5), at(6), product.rectifies},
        stream);
  };
  if (replayer.call_library(call_, std::cref(invoke), stream_)) return true;
  replayer.queue().submit();
  return false;
}

bool Encoder::run(const ProductLaunch& product, Replayer* replayer) {
  const std::lock_guard lock(plans_mutex_);
  if (replayer == nullptr || !queue(product, *replayer)) {
    const Gpu::InContext context(gpu_, Gpu::Context::threads_own);
    if (!plans_.run(product, stream_)) return false;
  }
  launches_.fetch_add(1, std::memory_order_relaxed);
  return true;
}

Encoder& Encoders::of(void* stream) {
  const auto is_its = [&](const Encoder& each) { return each.stream() == stream; };
  if (Encoder* const known = encoders_.find(is_its)) return *known;
  const std::lock_guard lock(mutex_);
  Encoder* const known = encoders_.find(is_its);
  return known != nullptr ? *known : encoders_.add(gpu_, stream);
}

}  // namespace dropcast::runtime
