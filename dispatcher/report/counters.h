// Counts what the rules did with a call, for the report.
#pragma once

#include "dispatcher/call/call.h"

namespace dropcast {

class CallCounter {
 public:
  // Before the call runs.
  explicit CallCounter(Call& call);
  void finish();

 private:
  bool was_repaired() const;

  Call& call_;
  ArgumentDtypes before_;
  // A layer's multiplications are `fixed + per_result × n + under_root × √n`, for n results.
  struct Work {
    double fixed = 0;
    double per_result = 0;
    double under_root = 0;
  };
  static Work work_of(const Call& call);
  Work work_;
};

}  // namespace dropcast
