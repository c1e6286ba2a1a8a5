// Counts what the rules did with a call, for the report.
#pragma once

#include "dispatcher/call.h"

namespace dropcast {

class Tally {
 public:
  // Before the call runs.
  explicit Tally(Call& call);
  void finish();

 private:
  bool was_repaired() const;

  Call& call_;
  Survey before_;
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
