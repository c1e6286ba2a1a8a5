#include "dispatcher/tensors/history.h"

#include <ATen/SavedTensorHooks.h>
#include <torch/csrc/autograd/autograd.h>
#include <torch/csrc/autograd/variable.h>

#include <algorithm>
#include <string>

#include "dispatcher/tensors/cast.h"
#include "dispatcher/tensors/formats.h"
#include "dispatcher/tensors/own_node.h"
#include "dispatcher/torch/raw_tensor.h"

namespace dropcast {
namespace {

namespace autograd = torch::autograd;
using Dtypes = c10::SmallVector<c10::ScalarType, 8>;

c10::ScalarType gradient_dtype_at(const autograd::Edge& edge, c10::ScalarType of_tensor) {
  const bool is_true = of_tensor == c10::kHalf && edge.is_valid() &&
                       edge.function->input_metadata(edge.input_nr).grad_dtype() == c10::kFloat;
  return is_true ? c10::kFloat : of_tensor;
}

class CastBackward final : public OwnNode {
 public:
  void add(autograd::Edge source, c10::ScalarType dtype, CastBack way_back = {}) {
    add_next_edge(std::move(source));
    source_dtypes_.push_back(dtype);
    ways_back_.push_back(way_back);
  }

  std::string name() const override { return "DropcastBackward"; }

 private:
  Gradients run(Gradients gradients, Tensors /*saved*/, const Needs& /*needs*/) override {
    Dtypes dtypes;
    for (size_t i = 0; i < source_dtypes_.size(); ++i) {
      dtypes.push_back(gradient_dtype_at(next_edge(i), source_dtypes_[i]));
      if (gradients[i].defined() && ways_back_[i].way != CastBack::Way::copy) {
        gradients[i] = cast_back(gradients[i], dtypes[i], ways_back_[i]);
      }
    }
    return cast_each(gradients, dtypes);
  }

  Dtypes source_dtypes_;
  c10::SmallVector<CastBack, 4> ways_back_;
};

at::Tensor joined_to(autograd::Edge edge, const at::Tensor& data) {
  if (!edge.is_valid() || !data.defined()) return data;
  const auto node = make_node<CastBackward>();
  const c10::ScalarType dtype = edge.function->input_metadata(edge.input_nr).dtype().toScalarType();
  node->add(std::move(edge), dtype);
  at::Tensor joined = data.tensor_data();
  autograd::impl::set_gradient_edge(joined, {node, node->add_input_metadata(joined)});
  return joined;
}

class FormulaBackward final : public OwnNode {
 public:
  void prepare(const char* name, at::TensorList inputs, at::TensorList saved, Formula formula) {
    name_ = name;
    formula_ = std::move(formula);
    for (const at::Tensor& input : inputs) {
      add_next_edge(input.defined() ? autograd::impl::gradient_edge(input) : autograd::Edge());
      input_dtypes_.push_back(input.defined() ? input.scalar_type() : c10::kFloat);
    }
    saved_.reserve(saved.size());
    for (const at::Tensor& tensor : saved) {
      const at::Tensor data = tensor.defined() ? tensor.tensor_data() : tensor;
      saved_dtypes_.push_back(data.defined() ? data.scalar_type() : c10::kFloat);
      saved_.emplace_back(data, /*is_output=*/false);
    }
  }

  std::string name() const override { return name_; }

  void read_gradient_as(c10::ScalarType dtype, c10::MemoryFormat layout) {
    result_dtype_ = dtype;
    result_layout_ = layout;
  }

 private:
  struct Context final : Backward {
    Context(FormulaBackward& running, const Needs& wanted) : node(running), needed(wanted) {}

    bool needs(size_t input) const override { return needed[input]; }
    c10::ScalarType dtype_of(size_t input) const override { return node.input_dtypes_[input]; }
    c10::ScalarType gradient_dtype_of(size_t input) const override {
      return gradient_dtype_at(node.next_edge(input), dtype_of(input));
    }
    at::Tensor as_input(size_t input, const at::Tensor& data) const override {
      return joined_to(node.next_edge(input), data);
    }
    at::Tensor as_output(size_t output, const at::Tensor& data) const override {
      return joined_to({node.getptr(), static_cast<uint32_t>(output)}, data);
    }

    FormulaBackward& node;
    const Needs& needed;
  };

  Gradients run(Gradients gradients, Tensors saved, const Needs& needs) override {
    Context context(*this, needs);
    context.saved = std::move(saved);
    if (std::none_of(gradients.begin(), gradients.end(), std::mem_fn(&at::Tensor::defined))) {
      return autograd::variable_list(num_outputs());
    }
    const c10::impl::ExcludeDispatchKeyGuard uncast(c10::autocast_dispatch_keyset);
    context.use_aten = at::GradMode::is_enabled() || operators_are_observed();
    // Hooks may have handed back other dtypes.
    const auto admit = [&](at::Tensor& tensor, c10::ScalarType dtype) {
      if (!tensor.defined()) return;
      if (tensor.scalar_type() != dtype) tensor = cast(tensor, dtype);
      context.use_aten = context.use_aten || !is_plain(tensor);
    };
    for (size_t i = 0; i < saved_.size(); ++i) admit(context.saved[i], saved_dtypes_[i]);
    for (size_t i = 0; i < gradients.size(); ++i) {
      at::Tensor& gradient = context.gradients.emplace_back(std::move(gradients[i]));
      if (!gradient.defined()) continue;
      if (result_dtype_) {
        gradient = cast_back(gradient, *result_dtype_, {CastBack::Way::read, result_layout_});
      }
      const bool is_as_taken =
          result_dtype_ || input_metadata(i).grad_dtype() == gradient.scalar_type();
      admit(gradient,
            is_as_taken ? gradient.scalar_type() : input_metadata(i).dtype().toScalarType());
    }
    std::optional<BareOperators> bare;
    if (!context.use_aten) bare.emplace();
    Tensors results = formula_(context);
    return {std::make_move_iterator(results.begin()), std::make_move_iterator(results.end())};
  }

  const char* name_ = "";
  Formula formula_;
  Dtypes input_dtypes_;
  Dtypes saved_dtypes_;
  std::optional<c10::ScalarType> result_dtype_;  // if the job has a copy of the result
  c10::MemoryFormat result_layout_ = c10::MemoryFormat::Contiguous;
};

}  // namespace

Tensors Backward::differentiate(Tensors values,
                                const std::function<Tensors(const Tensors&)>& forward) const {
  const bool keeps_graph = at::GradMode::is_enabled();
  const at::AutoGradMode with_graph(true);
  autograd::variable_list wanted;
  for (size_t i = 0; i < values.size(); ++i) {
    if (!values[i].defined()) continue;
    values[i] = as_input(i, values[i]).to(c10::kFloat);
    if (needs(i)) wanted.push_back(values[i]);
  }
  const Tensors outputs = forward(values);
  autograd::variable_list used;
  autograd::variable_list seeds;
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!gradients[i].defined()) continue;
    used.push_back(outputs[i]);
    seeds.push_back(gradients[i].to(c10::kFloat));
  }
  Tensors results(values.size());
  if (wanted.empty()) return results;
  const autograd::variable_list found =
      autograd::grad(used, wanted, seeds, keeps_graph, keeps_graph, /*allow_unused=*/true);
  for (size_t i = 0, next = 0; i < values.size(); ++i) {
    if (values[i].defined() && needs(i)) results[i] = found[next++];
  }
  return results;
}

at::Tensor cast_back(const at::Tensor& gradient, c10::ScalarType dtype, CastBack how) {
  if (!is_plain(gradient) || needs_history(gradient) || operators_are_observed()) {
    at::Tensor copy = cast(gradient, dtype);
    if (how.layout != c10::MemoryFormat::Contiguous) return copy;
    return copy.reshape({-1}).view_symint(copy.sym_sizes());
  }
  if (how.way != CastBack::Way::read) return handed_over(gradient, dtype, how.layout);
  at::Tensor values = values_of(gradient, dtype, how.layout);
  // DDP compares even the strides of dimensions of size 1.
  const bool may_have_odd_strides = how.layout == c10::MemoryFormat::Contiguous && values.dim() > 3;
  return may_have_odd_strides ? reshaped(values, values.sizes()) : values;
}

bool needs_history(at::TensorList inputs) {
  return at::GradMode::is_enabled() &&
         std::any_of(inputs.begin(), inputs.end(), [](const at::Tensor& input) {
           return input.defined() && input.requires_grad();
         });
}

History::History(const char* name, at::TensorList inputs, at::TensorList saved, Formula formula) {
  auto node = make_node<FormulaBackward>();
  node->prepare(name, inputs, saved, std::move(formula));
  node_ = std::move(node);
}

void History::read_gradient_as(c10::ScalarType dtype) const {
  dynamic_cast<FormulaBackward&>(*node_).read_gradient_as(dtype, c10::MemoryFormat::Contiguous);
}

void History::give_to(at::TensorList outputs) const {
  for (const at::Tensor& output : outputs) {
    autograd::impl::set_gradient_edge(output, {node_, node_->add_input_metadata(output)});
  }
}

void record_backward(const char* name, at::TensorList inputs, at::TensorList outputs,
                     at::TensorList saved, Formula formula) {
  History(name, inputs, saved, std::move(formula)).give_to(outputs);
}

void record_casts(at::TensorList sources, at::TensorList copies,
                  c10::ArrayRef<CastBack> ways_back) {
  if (!needs_history(sources)) return;
  const auto node = make_node<CastBackward>();
  for (size_t i = 0; i < sources.size(); ++i) {
    if (!sources[i].requires_grad()) continue;
    node->add(autograd::impl::gradient_edge(sources[i]), sources[i].scalar_type(),
              ways_back.empty() ? CastBack() : ways_back[i]);
  }
  // Only now: a node's edges are fixed once another node can point to it.
  for (size_t i = 0; i < sources.size(); ++i) {
    if (!sources[i].requires_grad()) continue;
    autograd::impl::set_gradient_edge(copies[i], {node, node->add_input_metadata(copies[i])});
  }
}

bool replace_output(const at::Tensor& result, const at::Tensor& copy, c10::MemoryFormat layout) {
  auto* const node = dynamic_cast<FormulaBackward*>(result.grad_fn().get());
  if (node == nullptr || node->num_inputs() != 1) return false;
  node->clear_input_metadata();
  node->read_gradient_as(result.scalar_type(), layout);
  autograd::impl::set_gradient_edge(copy, {result.grad_fn(), node->add_input_metadata(copy)});
  return true;
}

bool saved_tensors_are_hooked() {
  return at::SavedTensorDefaultHooks::get_hooks().has_value();
}

}  // namespace dropcast
