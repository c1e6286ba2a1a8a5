"""The shape of the Python code: the order of its packages, and what importing each may cost."""

import ast
import graphlib
import sys

import pytest
from support import ROOT, output_of, run

# A part imports only itself and parts in later rows. A module is in the longest name that holds it.
ROWS = [
    ["dropcast.__main__", "dropcast._apex_path"],
    ["dropcast", "dropcast.cli", "dropcast._apex_imports"],
    ["dropcast.tune", "dropcast.amp", "dropcast._insight"],
    ["dropcast.output", "dropcast.shield"],
    ["dropcast._api"],
    ["dropcast._notebook", "dropcast._backends"],
    ["dropcast._library", "dropcast._installation", "dropcast._settings"],
    ["_dropcast_trial"],
    ["_dropcast_autoload"],
]
ROW_OF = {part: index for index, row in enumerate(ROWS) for part in row}
MODULES = {
    ".".join(path.relative_to(ROOT / "python").with_suffix("").parts).removesuffix(".__init__"): (
        ast.parse(path.read_text())
    )
    for path in (ROOT / "python").glob("*/**/*.py")
}


def names_imported_by(node):
    if isinstance(node, ast.Import):
        return [each.name for each in node.names]
    if isinstance(node, ast.ImportFrom):
        assert node.level == 0, "a relative import would escape this test"
        inner = (f"{node.module}.{each.name}" for each in node.names)
        return [each if each in MODULES else node.module for each in inner]
    if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("import_module"):
        return [each.value for each in ast.walk(node) if isinstance(each, ast.Constant)]
    return []


# Those inside functions count too.
IMPORTS = {
    module: {name for node in ast.walk(tree) for name in names_imported_by(node)} & MODULES.keys()
    for module, tree in MODULES.items()
}


def part_of(module):
    return max((each for each in ROW_OF if f"{module}.".startswith(f"{each}.")), key=len)


def test_every_module_is_in_a_part_of_the_table():
    assert set(map(part_of, MODULES)) == ROW_OF.keys()
    assert [each for each in MODULES if part_of(each) == "dropcast"] == ["dropcast"]


def test_imports_run_one_way():
    across = [(a, b) for a in IMPORTS for b in IMPORTS[a] if part_of(a) != part_of(b)]
    assert len(across) > 40
    assert not [(a, b) for a, b in across if ROW_OF[part_of(a)] >= ROW_OF[part_of(b)]]


def test_no_modules_import_each_other_in_a_circle():
    assert len([*graphlib.TopologicalSorter(IMPORTS).static_order()]) == len(MODULES)


def loaded_by(code):
    """The modules in a fresh process, and whether it has opened one of dropcast's libraries."""
    listing = "print('libdropcast' in open('/proc/self/maps').read(), *sys.modules)"
    printed = output_of(run([sys.executable, "-c", f"import sys; {code}; {listing}"]))
    has_library, *modules = printed.split()
    return set(modules), has_library == "True"


def test_with_dropcast_off_importing_torch_loads_only_the_patches_and_the_switch():
    modules, has_library = loaded_by("import torch")
    assert not has_library
    assert modules & MODULES.keys() == {
        "_dropcast_autoload",
        "_dropcast_autoload.backend",
        "_dropcast_autoload.library",
        "_dropcast_autoload.own_operators",
        "_dropcast_autoload.patches",
        "_dropcast_trial",
        "_dropcast_trial.orders",
    }


def test_the_hooks_of_a_trial_load_neither_the_package_nor_the_library():
    modules, has_library = loaded_by("import _dropcast_trial.step_hooks")
    assert "dropcast" not in modules and not has_library


@pytest.mark.parametrize(
    ("module", "absent"),
    [("dropcast.cli", {"torch", "dropcast.tune"}), ("dropcast.cli.trial_commands", {"torch"})],
)
def test_the_command_starts_without_torch(module, absent):
    modules, has_library = loaded_by(f"import {module}")
    assert not modules & absent and not has_library
