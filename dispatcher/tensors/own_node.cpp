#include "dispatcher/tensors/own_node.h"

#include <torch/csrc/dynamo/compiled_autograd.h>

#include <atomic>
#include <string>

#include "dispatcher/torch/raw_tensor.h"

namespace dropcast {
namespace {

namespace compiled = torch::dynamo::autograd;

std::atomic<void (*)()> backward_listener{nullptr};

void announce_backward() {
  if (const auto listener = backward_listener.load(std::memory_order_relaxed)) listener();
}

OwnNode::Gradients run_in_compiled_graph(const OwnNode::Gradients& gradients,
                                         const std::vector<c10::IValue>& given) {
  announce_backward();
  compiled::PackedArgs arguments(given);
  const auto address = arguments.unpack<at::Tensor>();
  const auto saved = arguments.unpack<OwnNode::Gradients>();
  const auto needs = arguments.unpack<std::vector<bool>>();
  OwnNode* const node = *static_cast<OwnNode* const*>(address.const_data_ptr());
  return node->run(gradients, {saved.begin(), saved.end()}, {needs.begin(), needs.end()});
}

}  // namespace

OwnNode::Needs OwnNode::needs() const {
  Needs found(num_outputs());
  for (size_t edge = 0; edge < found.size(); ++edge) found[edge] = task_should_compute_output(edge);
  return found;
}

OwnNode::Gradients OwnNode::apply(Gradients&& gradients) {
  announce_backward();
  Tensors saved;
  {
    const std::lock_guard lock(mutex_);
    for (const torch::autograd::SavedVariable& each : saved_) saved.push_back(each.unpack());
  }
  return run(std::move(gradients), std::move(saved), needs());
}

void OwnNode::release_variables() {
  const std::lock_guard lock(mutex_);
  for (torch::autograd::SavedVariable& each : saved_) each.reset_data();
}

void OwnNode::compiled_args(compiled::CompiledNodeArgs& arguments) const {
  address_ = uninitialised(c10::kCPU, {1}, c10::kLong);
  *static_cast<const OwnNode**>(address_.mutable_data_ptr()) = this;
  arguments.collect(name());
  arguments.collect(address_);
  arguments.collect(saved_, /*is_output=*/false);
  for (const bool is_needed : needs()) arguments.collect(is_needed);
}

OwnNode::Gradients OwnNode::apply_with_saved(const Gradients& gradients,
                                             compiled::SwapSavedVariables& swap) {
  swap.before(address_);
  swap.before(saved_);
  Gradients saved;
  for (const torch::autograd::SavedVariable& each : saved_) saved.push_back(each.unpack());
  const Needs needed = needs();
  compiled::PackedArgs packed;
  packed.pack(address_);
  packed.pack(saved);
  packed.pack(std::vector<bool>(needed.begin(), needed.end()));
  const std::vector<c10::IValue> arguments = std::move(packed).vec();
  const std::vector<at::TypePtr> schema{at::TensorType::get(), arguments[1].type(),
                                        arguments[2].type()};

  const auto& compiler = compiled::getPyCompilerInterface();
  const std::string function =
      compiler->bind_function(swap.get_py_compiler(), name(), run_in_compiled_graph, schema,
                              /*is_custom_function=*/true, /*is_traceable=*/false);
  using Metadata = std::vector<std::optional<torch::autograd::InputMetadata>>;
  Gradients results = compiler->call_function(
      swap.get_py_compiler(), "apply_functional", function, gradients, arguments,
      compiled::IValuePacker<Metadata>::pack(compiled::get_input_metadata(next_edges())));
  swap.after(address_);
  swap.after(saved_);
  return results;
}

void call_in_backward_passes(void (*listener)()) {
  backward_listener = listener;
}

}  // namespace dropcast
