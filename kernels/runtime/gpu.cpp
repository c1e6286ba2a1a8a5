#include "kernels/runtime/gpu.h"

#include <mutex>

#include "kernels/runtime/driver.h"
#include "support/forks.h"

namespace dropcast::runtime {
namespace {

const Kernel& trial_kernel() {
  static const Kernel& kernel = *new Kernel(
      "trial", "dropcast_trial", "__global__ void dropcast_trial() {}", Rounding::separate);
  return kernel;
}

const Kernel::Loaded* find_loaded(const Kernel& kernel, int gpu, bool is_primary) {
  return kernel.loaded.find([&](const Kernel::Loaded& each) {
    return each.gpu == gpu && each.is_for_primary_context == is_primary;
  });
}

}  // namespace

Gpu::InContext::InContext(const Gpu& gpu, Context wanted) {
  void* current = nullptr;
  check(driver().current_context(&current));
  if (current == gpu.context_) return;
  if (wanted == Context::threads_own && gpu.is_own(current)) {
    is_primary_ = false;
    return;
  }
  check(driver().push_context(gpu.context_));
  is_pushed_ = true;
}

Gpu::InContext::~InContext() {
  void* popped = nullptr;
  if (is_pushed_) driver().pop_context(&popped);
}

Gpu::Gpu(int index, CodeStore& store) : store_(store) {
  check(driver().start(0));
  const BesideCapture may_create_context;
  check(driver().device(&device_, index));
  const auto attribute = [&](int which) {
    int value = 0;
    check(driver().attribute(&value, which, device_));
    return value;
  };
  constexpr int kMultiprocessors = 16;  // these four are of CUdevice_attribute
  constexpr int kThreadsOfEach = 39;
  constexpr int kMajor = 75;
  constexpr int kMinor = 76;
  architecture_ = 10 * attribute(kMajor) + attribute(kMinor);
  multiprocessors_ = attribute(kMultiprocessors);
  thread_capacity_ = int64_t{multiprocessors_} * attribute(kThreadsOfEach);
  check(driver().primary_context(&context_, device_));
  load(trial_kernel(), /*is_primary=*/true);
}

bool Gpu::is_own(void* threads_context) const {
  int device = -1;
  return threads_context != nullptr && driver().current_device(&device) == 0 && device == device_;
}

bool Gpu::is_in_primary_context() const {
  void* current = nullptr;
  driver().current_context(&current);
  return current == context_;
}

bool Gpu::is_in_other_context() const {
  void* current = nullptr;
  driver().current_context(&current);
  return current != context_ && is_own(current);
}

void* Gpu::new_stream() const {
  constexpr unsigned kNonBlocking = 1;
  const InContext in_context(*this, Context::primary);
  const BesideCapture may_allocate;
  void* stream = nullptr;
  return driver().new_stream(&stream, kNonBlocking) == 0 ? stream : nullptr;
}

void Gpu::wait_for(void* stream) const {
  const InContext in_context(*this, Context::primary);
  check(driver().wait_for(stream));
}

void* Gpu::handle_of(const Kernel& kernel, const InContext& context) {
  const Kernel::Loaded* const loaded = find_loaded(kernel, device_, context.is_primary());
  return (loaded != nullptr ? *loaded : load(kernel, context.is_primary())).handle;
}

const Kernel::Loaded& Gpu::load(const Kernel& kernel, bool is_primary) {
  // All GPUs add to a kernel's list, so they share the lock.
  static ForkSafeMutex& mutex = *new ForkSafeMutex;
  const std::lock_guard lock(mutex);
  if (const Kernel::Loaded* const loaded = find_loaded(kernel, device_, is_primary)) return *loaded;
  const MachineCode code = store_.code_of(kernel, architecture_);
  const InContext in_context(*this, Context::primary);
  const BesideCapture may_load;
  void* module = nullptr;
  Kernel::Loaded loaded{device_, is_primary, nullptr};
  if (is_primary) {
    check(driver().load_module(&module, code.cubin.data()));
    check(driver().function(&loaded.handle, module, code.symbol.c_str()));
  } else {
    check(driver().load_library(&module, code.cubin.data(), nullptr, nullptr, 0, nullptr, nullptr,
                                0));
    check(driver().kernel(&loaded.handle, module, code.symbol.c_str()));
  }
  return kernel.loaded.add(loaded);
}

}  // namespace dropcast::runtime
