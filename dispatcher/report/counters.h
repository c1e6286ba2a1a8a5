// Counts what the rules did with a call, for the report. Every call on the slow path pays for this,
// so an ordinary one gets only a look at its dtypes and one atomic addition.
#pragma once

#include <optional>

#include "dispatcher/call/call.h"
#include "dispatcher/report/flops.h"

namespace dropcast {

class CallCounter {
 public:
  // Before the call runs.
  explicit CallCounter(Call& call);
  void finish();

 private:
  const at::Tensor* first_result() const;
  bool was_widened() const;
  bool was_repaired() const;

  Call& call_;
  ArgumentDtypes before_;
  std::optional<Multiplications> work_;  // only for a layer or a product in a forward pass
};

}  // namespace dropcast
