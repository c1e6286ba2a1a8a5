"""What is needed of Dynamo's internals to call its backend again, after a frame is compiled."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch import _guards, fx
from torch._dynamo import compiled_autograd, convert_frame, utils

Compiled = Callable[..., Any]
Backend = Callable[[fx.GraphModule, list[Any]], Compiled]


def is_to_run_here(output_graph: Any) -> bool:
    """False for a graph that is exported, saved for another process, or of a backward pass."""
    return not (
        output_graph.export
        or torch.compiler.is_exporting()
        or output_graph.package is not None
        or getattr(output_graph.compiler_fn, "__name__", "") == "fullgraph_compiler"
        or compiled_autograd.in_compiled_autograd_region
    )


def is_symbolic(value: object) -> bool:
    return isinstance(value, torch.SymInt | torch.SymFloat | torch.SymBool)


def value_of(example: Any) -> Any:
    """What a size was when the graph was traced. Asking with `int` would fix it for good."""
    return example.node.hint if is_symbolic(example) else example


@contextlib.contextmanager
def no_function_modes() -> Iterator[None]:
    """Dynamo has traced what these do into the graph."""
    with contextlib.ExitStack() as stack:
        while torch._C._len_torch_function_stack():
            stack.enter_context(torch.overrides._pop_mode_temporarily())
        yield


def caching_calls_of(functions: list[str]) -> Any:
    """AOTAutograd caches no graph that calls a function which it does not know."""
    if not functions:
        return contextlib.nullcontext()
    from torch._inductor import config

    known = config.unsafe_marked_cacheable_functions
    return config.patch(unsafe_marked_cacheable_functions={**known, **dict.fromkeys(functions, "")})


class LaterBackend:
    """Made while Dynamo calls its backend. It holds none of the job's tensors."""

    def __init__(self, backend: Backend, examples: Sequence[Any]) -> None:
        context = _guards.TracingContext.get()
        self._backend, self._fake_mode = backend, context.fake_mode
        self._compile_id = _guards.CompileContext.current_compile_id()
        self._examples = [self._fake(context, each) for each in examples]
        sizes = (each for each in enumerate(examples) if isinstance(each[1], torch.SymInt))
        self._symbols = {place: size.node._expr for place, size in sizes}
        self._first_late_guard: int | None = None

    def _fake(self, context: Any, example: Any) -> Any:
        if not isinstance(example, torch.Tensor):
            return example
        symbols = context.tensor_to_context.get(example)
        source = symbols.tensor_source if symbols else None
        return self._fake_mode.from_tensor(example, symbolic_context=symbols, source=source)

    def compile(self, graph: fx.GraphModule) -> Compiled:
        """The graph itself runs for any sizes that the backend's result does not serve."""
        with (
            convert_frame.compile_lock,
            utils.maybe_disable_inference_mode(),
            no_function_modes(),
            _guards.compile_context(_guards.CompileContext(self._compile_id)),
            _guards.tracing(_guards.TracingContext(self._fake_mode)),
            utils.get_metrics_context(),
        ):
            guards = self._fake_mode.shape_env.guards
            if self._first_late_guard is None:
                self._first_late_guard = len(guards)
            compiled = self._backend(graph, list(self._examples))
            # Dynamo has built its guards by now, so it will not check these.
            assumptions = [each.expr for each in guards[self._first_late_guard :]]
        if not assumptions:
            return compiled

        @functools.lru_cache(maxsize=4096)
        def serves(*sizes: int) -> bool:
            values = dict(zip(self._symbols.values(), sizes, strict=True))
            return all(each.subs(values) != False for each in assumptions)  # noqa: E712

        def run(*args: Any) -> Any:
            return (compiled if serves(*(args[i] for i in self._symbols)) else graph)(*args)

        return run
