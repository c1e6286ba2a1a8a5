// Decides whether a sketch joins the window, and for how long.
#pragma once

#include "dispatcher/lazy/engine.h"
#include "dispatcher/lazy/sketch.h"

namespace dropcast::lazy {

enum class Timing : uint8_t {
  declined,
  at_once,  // it takes in its pending operands, but is not put off itself
  later,
};

class Admission {
 public:
  // `is_listed`: the operator is a _foreach one.
  explicit Admission(bool is_listed = false) : is_listed_(is_listed) {}

  Timing timing_of(const Sketch& sketch) const;
  // For a step that ATen could not take instead: as its input allows, whatever the size.
  Timing timing_of(const at::Tensor& input) const;
  bool is_pending(const at::Tensor& tensor) const;
  Engine& engine() const { return *engine_; }

  // Returns the result, or else the sketch's target.
  at::Tensor add(Sketch sketch, Timing timing);
  // After an operator's last `add`.
  void finish();

 private:
  Graph::Contents contents_of(const c10::Storage& storage) const;
  bool may_change_unseen(const c10::Storage& storage) const;
  bool can_hold(const c10::Storage& storage) const;
  bool can_run_on(c10::Device device) const;

  void settle_sources(const Sketch& sketch);
  at::Tensor add_as_it_is(Sketch sketch, bool may_back);
  at::Tensor add_in_its_format(Sketch sketch, bool may_back);

  Engine::Access engine_;
  bool is_listed_;
};

// The whole of it, for an operator with one result. Undefined if it is declined.
at::Tensor admit(std::optional<Sketch> sketch);

}  // namespace dropcast::lazy
