"""The commands that a page of the manual tells its reader to type."""

import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parents[2]


def commands_in(page):
    """Each `audit` command's further words, and the exit code that its comment promises."""
    for block in re.findall(r"(?ms)^```sh\n(.*?)^```", page.read_text("utf-8")):
        for line in block.replace("\\\n", " ").splitlines():
            if line.startswith("audit "):
                promised = re.search(r"# exits (\d)", line)
                yield shlex.split(line, comments=True)[1:], int(promised[1]) if promised else 0
