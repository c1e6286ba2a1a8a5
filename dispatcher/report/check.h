// DROPCAST_CHECK: watches a call for Inf and NaN, and now and then for its error.
#pragma once

#include <optional>
#include <vector>

#include "dispatcher/call/call.h"
#include "dispatcher/report/finite_log.h"

namespace dropcast::check {

bool is_on();
void set_on(bool on);
bool has_been_on();
void forget_findings();

class Watch {
 public:
  // Before the call runs.
  Watch(Call& call, c10::DispatchKeySet keys);
  void finish();

 private:
  bool is_watched(c10::DispatchKeySet keys);
  void gather_inputs();
  void flag_inputs();
  Site& find_site();

  Call& call_;
  FiniteLog* log_ = nullptr;  // null if the call is not watched
  Event event_;
  uint64_t first_node_ = 0;
  c10::Device device_ = c10::kCPU;
  c10::SmallVector<at::Tensor, 4> inputs_;
  c10::SmallVector<at::Tensor, 1> written_;
  std::optional<Call::Arguments> arguments_;  // if it may be sampled
};

}  // namespace dropcast::check
