#include "dispatcher/layers/own_layers.h"

#include "dispatcher/tensors/history.h"

namespace dropcast {

bool run_own_layer(Call& call) {
  const LayerKind layer = call.plan().policy.layer;
  if (layer == LayerKind::none || call.context().phase != Phase::forward ||
      saved_tensors_are_hooked()) {
    return false;
  }
  switch (layer) {
    case LayerKind::layer_norm:
    case LayerKind::rms_norm:
      return run_row_norm(call);
    case LayerKind::softmax:
    case LayerKind::log_softmax:
      return run_softmax(call);
    case LayerKind::batch_norm:
      return run_batch_norm(call);
    case LayerKind::group_norm:
      return run_group_norm(call);
    case LayerKind::instance_norm:
      return run_instance_norm(call);
    case LayerKind::max_pool:
      return run_max_pool(call);
    case LayerKind::cross_entropy:
      return run_cross_entropy(call);
    default:
      return false;
  }
}

bool run_own_lowered_layer(Call& call, const Lowering& lowering,
                           sharded_weights::Copies& uncached) {
  const bool is_hooked = saved_tensors_are_hooked();
  switch (call.plan().policy.layer) {
    case LayerKind::linear:
    case LayerKind::addmm:
      return run_linear(call, lowering, uncached);
    case LayerKind::convolution:
      return !is_hooked && run_convolution(call, lowering, uncached);
    case LayerKind::lstm:
      return !is_hooked && run_lstm(call, lowering, uncached);
    default:
      return false;
  }
}

}  // namespace dropcast
