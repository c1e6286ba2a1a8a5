"""Makes `import apex...` give dropcast's modules, and a real apex's where dropcast has none."""

import importlib
import sys
import warnings
from collections.abc import Sequence
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import module_from_spec
from pathlib import Path
from types import ModuleType
from typing import Any

# Our module for each of apex's, relative to dropcast.amp.
_OURS = {
    "apex.amp": "",
    "apex.amp.scaler": "._scaler",
    "apex.fp16_utils": ".fp16_utils",
    "apex.fp16_utils.fp16_optimizer": ".fp16_utils",
    "apex.fp16_utils.fp16util": ".fp16_utils",
    "apex.fp16_utils.loss_scaler": ".fp16_utils",
    "apex.multi_tensor_apply": ".multi_tensor_apply",
    "apex.normalization": ".normalization",
    "apex.normalization.fused_layer_norm": ".normalization",
    "apex.optimizers": ".optimizers",
    "apex.optimizers.fused_adam": ".optimizers",
    "apex.optimizers.fused_lamb": ".optimizers",
    "apex.optimizers.fused_sgd": ".optimizers",
    "apex.parallel": ".parallel",
    "apex.parallel.distributed": ".parallel",
    "apex.parallel.optimized_sync_batchnorm": ".parallel",
    "apex.parallel.sync_batchnorm": ".parallel",
}
# apex has removed these, so what an old install has of them gives way to ours.
_REMOVED = ("apex.amp", "apex.fp16_utils", "apex.parallel")


def _not_provided(name: str) -> str:
    return (
        f"dropcast does not provide {name}. It has apex's amp, fp16_utils, parallel, "
        "multi_tensor_apply, optimizers.FusedAdam, FusedLAMB and FusedSGD, and "
        "normalization.FusedLayerNorm and FusedRMSNorm. "
        "Use PyTorch's equivalent, or install apex beside dropcast"
    )


class _Loader(Loader):
    def __init__(self, real: ModuleSpec | None) -> None:
        self._real = real

    def exec_module(self, module: ModuleType) -> None:
        name = module.__name__
        ours = importlib.import_module("dropcast.amp" + _OURS[name]) if name in _OURS else None
        if name.startswith("apex.amp") and ours:
            sys.modules[name] = ours
            return
        real = self._real
        module.__path__ = list(real.submodule_search_locations or []) if real else []
        module.__getattr__ = lambda attribute: _submodule(name, attribute)  # type: ignore[method-assign]
        exported = {each: getattr(ours, each) for each in getattr(ours, "__all__", [])}
        vars(module).update(exported)
        if real and real.loader and not name.startswith(_REMOVED):
            module.__file__ = real.origin
            try:
                real.loader.exec_module(
                    module if real.submodule_search_locations else _flat(module)
                )
            except ImportError as error:
                warnings.warn(f"dropcast: the installed {name} is broken: {error}", stacklevel=1)


class _LarcLoader(Loader):
    """The class stands for its module too, or that would replace it in `apex.parallel`."""

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module("dropcast.amp.parallel").LARC


def _flat(module: ModuleType) -> ModuleType:
    """For the code of a module that is no package, whose relative imports start at its parent."""
    module.__package__ = module.__name__.rpartition(".")[0]
    module.__spec__ = ModuleSpec(module.__name__, None)
    return module


def _submodule(package: str, attribute: str) -> Any:
    name = f"{package}.{attribute}"
    if name not in _OURS:
        raise AttributeError(_not_provided(name))
    return importlib.import_module(name)


class _Finder(MetaPathFinder):
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not name.startswith("apex."):
            return None
        real = None if name.startswith("apex.amp.") else PathFinder.find_spec(name, path or [])
        if name in _OURS:
            return ModuleSpec(name, _Loader(real), is_package=True)
        if name == "apex.parallel.LARC" and real is None:
            return ModuleSpec(name, _LarcLoader())
        if real is None:
            # With no `name`, or `from apex import x` would put its own message in place of this.
            raise ModuleNotFoundError(_not_provided(name))
        return real


def _real_apex(stub: str) -> ModuleSpec | None:
    own = Path(stub).resolve().parents[1]
    if spec := PathFinder.find_spec("apex", [p for p in sys.path if Path(p).resolve() != own]):
        return spec
    # An editable install has a finder of its own.
    others = (each for each in sys.meta_path if each is not PathFinder)
    return next(filter(None, (each.find_spec("apex", None) for each in others)), None)


def install(stub: str) -> None:
    """Replaces the `apex` whose file is `stub`, while it is being imported."""
    spec = ModuleSpec("apex", loader := _Loader(_real_apex(stub)), is_package=True)
    if not any(isinstance(each, _Finder) for each in sys.meta_path):
        sys.meta_path.insert(0, _Finder())
    module = sys.modules["apex"] = module_from_spec(spec)
    loader.exec_module(module)
