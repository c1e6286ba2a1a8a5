// Finds where the first Inf or NaN arose, without waiting for the device after each operator. Each
// check raises a flag of its own there, and the flags are read thousands of calls later.
#pragma once

#include <ATen/core/Tensor.h>
#include <c10/util/SmallVector.h>

#include <mutex>
#include <optional>
#include <unordered_map>
#include <vector>

#include "dispatcher/plan/sites.h"
#include "dispatcher/torch/autograd_state.h"
#include "policies/promotion.h"

namespace dropcast::check {

// A call with results in floating point.
struct Event {
  const Site* site = nullptr;
  Dtype dtype = Dtype::Undefined;
  std::optional<internals::GraphPosition> node;  // in a backward pass
  bool is_layer = false;
  bool is_scalar = false;
  bool has_infinite_number = false;
  c10::SmallVector<const Site*, 2> origins;
  c10::SmallVector<int, 4> input_flags;
  int result_flag = 0;
  int64_t order = 0;
};

struct NonFinite {
  Event event;
  bool arose_here;  // or else it came with an input that no call was seen to spoil
  bool does_harm;   // it is an fp16 overflow, or reached a layer, a loss or a gradient
};

// Holds one thread's calls on one device.
class FiniteLog {
 public:
  // The log that it returns has room for a call with `flags` checks.
  static FiniteLog& of_this_thread(c10::Device device, size_t flags);
  // Reads all threads' flags.
  static std::optional<NonFinite> first_non_finite();
  static void forget_events();

  // The flag of the call that wrote the tensor, or else of a new check.
  int flag_of_input(const at::Tensor& tensor);
  // The layer that lowered the tensor, if that is known.
  const Site* origin_of(const at::Tensor& tensor) const;
  void add(Event event, at::TensorList results, const Site* origin);
  void forget(const at::Tensor& written);

  explicit FiniteLog(c10::Device device);

 private:
  struct Known {
    c10::weak_intrusive_ptr<c10::StorageImpl> storage;  // keeps its address from being used again
    int64_t version;
    int flag;
    const Site* origin;
  };

  const Known* known(const at::Tensor& tensor) const;
  void remember(const at::Tensor& tensor, int flag, const Site* origin);
  void read_flags();
  void start_again();

  c10::Device device_;
  int next_flag_ = 0;
  std::unordered_map<const c10::StorageImpl*, Known> known_;
  // Guards the two members below, which other threads read. No operator may run under it, since
  // an operator may need Python's lock.
  std::mutex mutex_;
  at::Tensor flags_;
  std::vector<Event> events_;
};

}  // namespace dropcast::check
