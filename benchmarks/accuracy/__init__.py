"""How far results move from those of fp32."""
