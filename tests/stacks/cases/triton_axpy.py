import triton
import triton.language as tl


@triton.jit
def axpy_kernel(x, y, out, a, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = at < n
    tl.store(out + at, a * tl.load(x + at, mask=inside) + tl.load(y + at, mask=inside), mask=inside)


def axpy(a, x, y, out):
    axpy_kernel[(triton.cdiv(x.numel(), 1024),)](x, y, out, float(a), x.numel(), BLOCK=1024)
