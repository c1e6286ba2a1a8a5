// The calls of cuBLAS and cuDNN that have been seen, and the launches of those that repeat. See
// Note [Library calls].
#pragma once

#include <functional>
#include <mutex>
#include <shared_mutex>
#include <string>

#include "kernels/replay/library_call.h"
#include "kernels/replay/queue.h"
#include "kernels/replay/relocation.h"

namespace dropcast::replay {

// CUDA refuses to wait for a whole GPU while any stream of it is captured. So no call is recorded
// while a thread holds one of these.
std::shared_lock<std::shared_mutex> hold_off_captures();

// Any thread may use it.
class LibraryCalls {
 public:
  // Gives the launches that the call makes with these addresses, and runs none.
  using Capture = std::function<std::optional<CommandList>(Addresses addresses, bool is_shifted)>;

  explicit LibraryCalls(Queue& queue) : queue_(queue) {}

  // False, with nothing done, if the library itself has to be called.
  bool add_to_queue(const LibraryCall& call, const Capture& capture, void* stream);
  void forget();

 private:
  static constexpr size_t kMostCalls = 1 << 15;

  struct Known {
    std::optional<Relocatable> launches;
    uint64_t first_epoch = 0;
    int sightings = 0;
    int attempts = 0;

    static size_t weight() { return 1; }
  };

  bool is_worth_recording(Known& known);

  Queue& queue_;
  std::mutex mutex_;
  Recent<std::string, Known> known_{kMostCalls};
};

}  // namespace dropcast::replay
