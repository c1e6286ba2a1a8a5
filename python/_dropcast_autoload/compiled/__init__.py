"""Guards the layers of compiled code.

Note [The guard in compiled code], in dispatcher/precision/compiled_layers.h, has the design.
"""
