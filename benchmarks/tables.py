"""Rewrites the docs' tables, the README's headline and docs/speed.svg from a JSON file of run.py.

Only the text between `<!-- begin NAME -->` and `<!-- end NAME -->` is replaced.
"""

import argparse
import json
from pathlib import Path

from harness import chart, regions

ROOT = Path(__file__).resolve().parents[1]


def with_region(page: str, name: str, text: str) -> str:
    begin, end = f"<!-- begin {name} -->", f"<!-- end {name} -->"
    before, _, rest = page.partition(begin)
    if end not in rest:
        raise LookupError(f"the page has no region from {begin} to {end}")
    return f"{before}{begin}\n\n{text}\n\n{rest[rest.index(end) :]}"


def files_for(run: dict) -> dict[Path, str]:
    """What each file should hold."""
    files = {}
    for name, texts in regions.by_page(run).items():
        page = (ROOT / name).read_text(encoding="utf-8")
        for region, text in texts.items():
            page = with_region(page, region, text)
        files[ROOT / name] = page
    if picture := chart.draw(run):
        files[ROOT / "docs/speed.svg"] = picture
    return files


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="as run.py wrote it")
    options = parser.parse_args()
    try:
        files = files_for(json.loads(options.file.read_text()))
    except (OSError, ValueError, LookupError) as error:
        parser.error(f"cannot make the tables from {options.file}: {error!r}")
    for path, text in files.items():
        path.write_text(text, encoding="utf-8")
        print(f"Wrote {path.relative_to(ROOT)}")


if __name__ == "__main__":
    main()
