// Note [Trails]
//
// In `router(x).sigmoid().topk(8)`, the eighth and ninth scores of some tokens are closer than
// bf16's rounding, so those tokens go to other experts. Nothing is wrong with the router's result
// as a set of numbers. Only the `topk` shows that its last digits matter, and by then the job has
// the result.
//
// So after a call that the guard has checked, the operators that compute with its result are noted,
// until another layer reads it. If one of them selects, the trail is retraced from an exact result.
// Where the two disagree among near ties, the layer climbs. The retraced values then replace those
// of the trail's tensors, so this call is right too. The same is done after a
// periodic function, since `sin` of a large phase rests on its last digits too.
//
// - A tensor has one value: all tensors that rest on the result are replaced together, before the
//   selection runs. If a value has left the trail, as by `item()` or in a write to another tensor,
//   none is, and only later calls gain.
// - One call, one effect: operators that draw random numbers or write elsewhere are not retraced.
// - A trail holds what its operators read, but no parameter. It dies with the last of its tensors.
// - A trail goes through a compiled graph in its dry run, whose results the real ones then replace.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include <memory>

#include "dispatcher/call/call.h"
#include "dispatcher/precision/layer_record.h"

namespace dropcast::precision {

struct TrailStart {
  std::shared_ptr<LayerRecord> record;
  LayerRecord::Turn turn;
  const Site* site;
  Rung rung;                 // for the layer to climb to
  int64_t outputs_from_end;  // which dimension of the result has the layer's outputs
};

// After the call has run. `arguments` are the job's own.
void open_trail(const Call& call, c10::ArrayRef<c10::IValue> arguments, TrailStart start);

bool has_open_trails_anywhere();
// While it has, the thread's calls take the slow path.
inline bool has_open_trails() {
  return has_open_trails_anywhere() && !this_thread().trails.empty() && !this_thread().is_retracing;
}

bool is_on_a_trail(const at::Tensor& tensor);
// These close the thread's trails: all, or those that have made or read the tensor.
void close_trails();
void close_trails_through(const at::Tensor& tensor);

// Between a graph's dry run and its real one, the thread's trails see no operator.
void set_trails_aside(at::TensorList dry_results);
// The trails then go on from these, which are the same results in the same order.
void resume_trails(at::TensorList results);

// For any operator, where `run` runs it. dropcast must still be on.
void follow_trails(const c10::OperatorHandle& op, const Plan& plan, const Stack& stack,
                   c10::function_ref<void()> run);

}  // namespace dropcast::precision
