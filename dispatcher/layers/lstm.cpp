// Hands aten::lstm to dropcast's own layers, which are in rnn/.
#include "rnn/lstm.h"

#include "dispatcher/layers/own_layers.h"

namespace dropcast {

bool run_lstm(Call& call, const Lowering& lowering, sharded_weights::Copies& uncached) {
  const Dtype dtype = lowering.dtype();
  const rnn::Lstm lstm{.input = call.input(),
                       .state = call["hx"].toTensorVector(),
                       .parameters = call["params"].toTensorVector(),
                       .has_biases = call["has_biases"].toBool(),
                       .layers = call["num_layers"].toInt(),
                       .dropout = call["dropout"].toDouble(),
                       .training = call["train"].toBool(),
                       .bidirectional = call["bidirectional"].toBool(),
                       .batch_first = call["batch_first"].toBool()};
  if (!lstm.suits_kernel(dtype)) return false;
  const auto result =
      lstm.run([&](const at::Tensor& data) { return short_rows(data, dtype, nullptr); },
               [&](const at::Tensor& weight) { return short_weight(weight, dtype, uncached); });
  call.finish_with({result.output, result.hidden, result.cell});
  return true;
}

}  // namespace dropcast
