// One GPU: what it can do, its contexts, and the kernels that are loaded on it. Any thread may use
// it.
#pragma once

#include <cstdint>

#include "kernels/kernel.h"
#include "kernels/runtime/code_store.h"

namespace dropcast::runtime {

class Gpu {
 public:
  // The thread's own context may be another one of this GPU, such as a green one. That has a
  // default stream of its own, so work in one context does not follow work in the other.
  enum class Context : uint8_t { primary, threads_own };

  // While it lives, the thread works on the GPU. A new thread has no context, and one that works on
  // another GPU has that one's: both get the primary context.
  class InContext {
   public:
    InContext(const Gpu& gpu, Context wanted);
    InContext(const InContext&) = delete;
    InContext& operator=(const InContext&) = delete;
    ~InContext();

    bool is_primary() const { return is_primary_; }

   private:
    bool is_primary_ = true;
    bool is_pushed_ = false;
  };

  // Throws std::runtime_error, with the cause, unless a trial kernel can be loaded.
  Gpu(int index, CodeStore& store);

  int index() const { return device_; }
  int architecture() const { return architecture_; }  // such as 90
  int multiprocessors() const { return multiprocessors_; }
  // How many threads can be resident.
  int64_t thread_capacity() const { return thread_capacity_; }

  bool is_in_primary_context() const;
  // Whether the thread works in a context of this GPU that is not the primary one.
  bool is_in_other_context() const;
  // For a stream of the primary context.
  void wait_for(void* stream) const;
  // One of the primary context, which waits for no other. Null if there can be none.
  void* new_stream() const;

  // The driver's handle for a launch in that context. The first call compiles and loads the kernel,
  // even during a capture, and the later ones take no lock.
  void* handle_of(const Kernel& kernel, const InContext& context);

 private:
  bool is_own(void* threads_context) const;
  const Kernel::Loaded& load(const Kernel& kernel, bool is_primary);

  CodeStore& store_;
  int device_ = 0;
  void* context_ = nullptr;
  int architecture_ = 0;
  int multiprocessors_ = 0;
  int64_t thread_capacity_ = 0;
};

}  // namespace dropcast::runtime
