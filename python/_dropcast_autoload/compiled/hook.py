"""Steps between Dynamo and its backend, without importing Dynamo, which takes seconds."""

import functools
import importlib.util
import sys
from collections.abc import Sequence
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from _dropcast_autoload import own_operators

_MODULE = "torch._dynamo.output_graph"


def _patch(module: ModuleType) -> None:
    stock = getattr(getattr(module, "OutputGraph", None), "call_user_compiler", None)
    if stock is None:
        return

    @functools.wraps(stock)
    def call_with_guard(self: Any, *args: Any, **kwargs: Any) -> Any:
        from _dropcast_autoload.compiled import dynamo, guarded_graph

        if not own_operators.call("guards_compiled_code") or not dynamo.is_to_run_here(self):
            return stock(self, *args, **kwargs)
        backend = self.compiler_fn
        self.compiler_fn = functools.partial(guarded_graph.compile_with_guard, backend)
        self.compiler_fn.__name__ = getattr(backend, "__name__", "")  # for Dynamo's messages
        try:
            return stock(self, *args, **kwargs)
        finally:
            self.compiler_fn = backend

    module.OutputGraph.call_user_compiler = call_with_guard


class _PatchOnImport(MetaPathFinder):
    def __init__(self) -> None:
        self._is_searching = False

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != _MODULE or self._is_searching:
            return None
        self._is_searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._is_searching = False
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_patch(module: ModuleType) -> None:
                execute(module)
                if module.__name__ == _MODULE:  # a frozen program's modules share one loader
                    _patch(module)

            spec.loader.exec_module = execute_and_patch  # type: ignore[method-assign]
        return spec


@functools.cache
def install() -> None:
    if _MODULE in sys.modules:
        _patch(sys.modules[_MODULE])
    else:
        sys.meta_path.insert(0, _PatchOnImport())
