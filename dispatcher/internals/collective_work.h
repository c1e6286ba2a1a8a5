// The end of a collective, which comes after its operator has returned.
#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/core/ivalue.h>

#include <memory>

namespace dropcast::internals {

// What is left to do when a collective has ended. It is kept alive until then.
class Ending {
 public:
  virtual ~Ending() = default;
  // Called each time that the job waits, on the stream that waits.
  virtual void finish() = 0;
  // The job's tensor that this one of the collective's stood in for, or else itself.
  virtual at::Tensor original_of(const at::Tensor& tensor) const = 0;
};

// Notices groups of calls, as in batch_isend_irecv, which are launched and awaited as one.
void watch_collective_groups();
bool is_in_collective_group();

bool is_work(const c10::IValue& result);

// Returns what the job should get in place of a collective's `work`.
c10::IValue with_ending(const c10::IValue& work, std::shared_ptr<Ending> ending);

}  // namespace dropcast::internals
