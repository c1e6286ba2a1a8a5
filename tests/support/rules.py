"""Rules for a stretch of a test, on top of those that are in force."""

import contextlib

import dropcast

_LAYERS = """linear bilinear prelu addmm conv1d conv2d conv3d conv_transpose1d conv_transpose2d
    conv_transpose3d convolution lstm gru rnn_tanh rnn_relu lstm_cell gru_cell rnn_tanh_cell
    rnn_relu_cell scaled_dot_product_attention"""
EVERY_LAYER_LOWERED = ",".join(f"{name}=lower" for name in _LAYERS.split())

_in_force = []


@contextlib.contextmanager
def ruled(rules):
    _in_force.append(rules)
    try:
        dropcast.set_rules(",".join(_in_force))
        yield
    finally:
        _in_force.pop()
        dropcast.set_rules(",".join(_in_force) or None)
