"""Prints the folder of the torch that the user runs, for the build. Prints nothing if none.

Installers hide the user's packages from a build: pip through variables that it sets, `build` and
uv by using an environment of their own. So this asks each Python that may be the user's.
"""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

QUESTION = "import importlib.util as u; print(u.find_spec('torch').submodule_search_locations[0])"


def ancestors() -> Iterator[str]:
    """The programs that started this one, nearest first; for a script, its interpreter."""
    pid = os.getppid()
    while pid > 1:
        try:
            command = Path(f"/proc/{pid}/cmdline").read_bytes().split(b"\0")
            pid = int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1])
        except OSError:
            return
        yield os.fsdecode(command[0])


def interpreters() -> Iterator[str]:
    yield sys.executable
    yield from (program for program in ancestors() if Path(program).name.startswith("python"))
    for variable in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        if variable in os.environ:
            yield f"{os.environ[variable]}/bin/python"
    yield from (f"{folder}/python3" for folder in os.get_exec_path())


def main() -> None:
    unhidden = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "PYTHONNOUSERSITE")}
    for python in filter(shutil.which, dict.fromkeys(interpreters())):
        for environment in (os.environ, unhidden):
            answer = subprocess.run(
                [python, "-c", QUESTION], env=environment, capture_output=True, text=True
            )
            if answer.returncode == 0:
                print(answer.stdout.splitlines()[-1])
                return


if __name__ == "__main__":
    main()
