#include "kernels/runtime/encoder.h"

#include "kernels/runtime/driver.h"

namespace dropcast::runtime {

void Encoder::submit(const Launch& launch, const Gpu::InContext& context) {
  void* argument = const_cast<std::byte*>(launch.argument.data());
  check(driver().launch(gpu_.handle_of(*launch.kernel, context), launch.blocks, 1, 1,
                        launch.threads.across, launch.threads.down, 1, 0, stream_, &argument,
                        nullptr));
  launches_.fetch_add(1, std::memory_order_relaxed);
}

void Encoder::run(std::span<const Launch> launches) {
  const Gpu::InContext context(gpu_, Gpu::Context::threads_own);
  for (const Launch& launch : launches) submit(launch, context);
}

void Encoder::run(const codegen::PreparedTape& tape) {
  const Gpu::InContext context(gpu_, Gpu::Context::primary);
  submit(tape.launch(), context);
  for (const Launch& launch : tape.remainder()) submit(launch, context);
}

std::optional<ProductKernel> Encoder::kernel_for(const ProductLaunch& product) {
  const std::lock_guard lock(plans_mutex_);
  return plans_.kernel_for(product);
}

bool Encoder::run(const ProductLaunch& product) {
  const Gpu::InContext context(gpu_, Gpu::Context::threads_own);
  const std::lock_guard lock(plans_mutex_);
  if (!plans_.run(product, stream_)) return false;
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
