// A run of a backward pass that the job cannot notice, to see whether a scale fits.
#pragma once

#include <optional>
#include <vector>

#include "dispatcher/internals/training_entries.h"
#include "dispatcher/scaling/graph.h"

namespace dropcast::scaling {

class Trial {
 public:
  Trial(const internals::BackwardPass& pass, const Graph& graph);

  // The scale for the pass: the highest that fits, from `scale` down. None if none does.
  std::optional<double> fit(double scale);

  // After a scale was found: whether `deliver` can stand in for the real pass.
  bool is_enough() const { return is_enough_; }
  void deliver();

 private:
  bool fits(double scale);
  double largest_result() const;

  const internals::BackwardPass& pass_;
  const Graph& graph_;
  bool is_enough_;
  Edges leaves_;
  std::vector<at::Tensor> results_;  // true if they are to be delivered, and otherwise scaled
};

}  // namespace dropcast::scaling
