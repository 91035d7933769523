"""Runs the tutorial's examples, which print the figures that it quotes. Their data ships with the package.

python benchmarks/tutorial.py
"""

import contextlib
import re
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def main() -> None:
    page, names = (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8"), {}
    # The examples read from the clone, and must not leave their files in it.
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        Path("src").symlink_to(ROOT / "src")
        for example in re.findall(r"^```python\n(.*?)^```", page, re.M | re.S):
            exec(example, names)


if __name__ == "__main__":
    main()
