// What a tensor was computed from. It tells a model's products from a job's other maths.
#pragma once

#include <algorithm>
#include <cstdint>

#include "policies/policy.h"

namespace dropcast {

enum class Lineage : uint8_t {
  data,
  weights,     // a multiple or product of weights alone, as when adapters are merged
  activation,  // a layer's result has gone into it
  layer,       // layers' results, which have only been copied, scaled, activated or added up
  normalized,  // the same, and a batch norm's is among the terms, with nothing done since but
               // adding
};

constexpr bool is_activation(Lineage lineage) {
  return lineage >= Lineage::activation;
}

constexpr bool is_of_layers(Lineage lineage) {
  return lineage >= Lineage::layer;
}

// Finds the lineage of a call's result from that of its operands.
class Descent {
 public:
  Descent(const Policy& policy, bool writes)
      : policy_(policy),
        only_weights_(!writes && (policy.has(kScales) || policy.form == Form::product)) {}

  // Finding out whether a tensor is a weight has a cost, so callers ask first.
  bool may_give_weights() const { return only_weights_; }

  bool adds() const { return policy_.has(kAdds); }

  void add_tensor(Lineage lineage, bool has_dimensions) {
    only_weights_ = only_weights_ && lineage == Lineage::weights;
    highest_ = std::max(highest_, lineage);
    if (!is_of_layers(lineage)) has_dimensions ? void(has_other_values_ = true) : add_number();
  }
  // A number that is added or stored can need digits that the layers never had.
  void add_number() {
    has_other_values_ = has_other_values_ || policy_.has(kAdds) || policy_.has(kStoresScalar);
  }

  Lineage of_result() const {
    if (!is_activation(highest_)) return only_weights_ ? highest_ : Lineage::data;
    const bool passes_on = policy_.rule == Rule::promote || policy_.rule == Rule::keep;
    if (!passes_on || has_other_values_ || !is_of_layers(highest_)) return Lineage::activation;
    if (policy_.form == Form::normalization) return Lineage::normalized;
    return adds() ? highest_ : Lineage::layer;
  }

  // Whether the call is the ReLU that ends a ResNet's block, or its gradient. In fp32 those would
  // take three times the memory, and the next convolution rounds them anyway. The norm's term is
  // never small beside that rounding, as the steps of an iteration can be.
  bool ends_block() const {
    return policy_.has(kRounds) && highest_ == Lineage::normalized && !has_other_values_;
  }

 private:
  const Policy& policy_;
  bool only_weights_;
  bool has_other_values_ = false;
  Lineage highest_ = Lineage::data;
};

}  // namespace dropcast
