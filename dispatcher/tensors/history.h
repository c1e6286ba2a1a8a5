// Autograd history for work that was done without the dispatcher.
#pragma once

#include <ATen/core/Tensor.h>
#include <c10/util/SmallVector.h>
#include <torch/csrc/autograd/function.h>

#include <functional>
#include <memory>
#include <type_traits>

#include "dispatcher/torch/make_node.h"
#include "dispatcher/torch/raw_tensor.h"

namespace dropcast {

// A layer's inputs, in the order in which they are recorded.
enum LayerInput : uint8_t { kInput, kWeight, kBias };
// Where norms and losses save their statistics: after the two tensors that they read.
constexpr size_t kMoments = 2;

// What a backward formula has to work with. Inputs and outputs are numbered as they were recorded.
class Backward {
 public:
  Tensors saved;      // their data alone, with no history
  Tensors gradients;  // of the outputs, in the dtypes that they take. At least one is defined
  // The formula must use ATen's operators, because it is being differentiated, batched or traced.
  bool use_aten = false;

  virtual bool needs(size_t input) const = 0;
  virtual c10::ScalarType dtype_of(size_t input) const = 0;
  // The same, but fp32 where the input is an fp16 tensor that takes true gradients.
  virtual c10::ScalarType gradient_dtype_of(size_t input) const = 0;
  // The same, or nothing if the input needs no gradient.
  std::optional<c10::ScalarType> wanted(size_t input) const {
    return needs(input) ? std::optional(gradient_dtype_of(input)) : std::nullopt;
  }
  // Saved data as a function of the input or output that it holds the values of.
  virtual at::Tensor as_input(size_t input, const at::Tensor& data) const = 0;
  virtual at::Tensor as_output(size_t output, const at::Tensor& data) const = 0;

  // The inputs' gradients, found by running `forward` again, in fp32 and under autograd. `values`
  // has the data of each input.
  Tensors differentiate(Tensors values,
                        const std::function<Tensors(const Tensors&)>& forward) const;

 protected:
  ~Backward() = default;
};

// Gives a gradient, in any floating dtype, for each input that needs one.
using Formula = std::function<Tensors(const Backward&)>;

bool needs_history(at::TensorList inputs);

// Makes `formula` the backward pass of the new `outputs`. Any of the tensors but the outputs may be
// undefined. As in ATen, writing to a saved tensor makes the backward pass raise.
void record_backward(const char* name, at::TensorList inputs, at::TensorList outputs,
                     at::TensorList saved, Formula formula);

// The same in two steps, for a layer that saves before it computes, as ATen's do. A checkpoint's
// recomputation ends at the last tensor that it needs, and so spares that layer's work.
class History {
 public:
  History(const char* name, at::TensorList inputs, at::TensorList saved, Formula formula);
  // The formula then gets the gradient of its one output in this dtype, and contiguous.
  void read_gradient_as(c10::ScalarType dtype) const;
  void give_to(at::TensorList outputs) const;

 private:
  decltype(torch::autograd::Edge::function) node_;
};

// How the gradient of a copy becomes that of its source.
struct CastBack {
  enum class Way : uint8_t {
    copy,
    read,       // only dropcast has the source, so a backing will do
    hand_over,  // only dropcast has the copy, so its gradient can be a backing
  };
  Way way = Way::copy;
  c10::MemoryFormat layout = c10::MemoryFormat::Preserve;
};

// For any way but `copy`.
at::Tensor cast_back(const at::Tensor& gradient, c10::ScalarType dtype, CastBack how);

// Tells autograd that each of the new `copies` is its source in another format. They share one
// node, so their gradients are cast back in one launch. Call it for each use of cached data: a
// node that many uses shared would sum their gradients in 16 bits.
void record_casts(at::TensorList sources, at::TensorList copies,
                  c10::ArrayRef<CastBack> ways_back = {});

// The same with no node, where `result` is the one new output of a formula, which then reads the
// gradient of `copy` in `layout`. False, with nothing done, if it is not.
bool replace_output(const at::Tensor& result, const at::Tensor& copy, c10::MemoryFormat layout);

// Whether a checkpoint or an offloader is handed each saved tensor.
bool saved_tensors_are_hooked();

// These nodes run no operator that dropcast sees, so each calls `listener` first.
void call_in_backward_passes(void (*listener)());

}  // namespace dropcast
