"""Run `audit`, and write the tokens that it computed and each estimate of the time left to a file.

python metered.py FILE wall|cpu ARGUMENT ...

It is a script, so that it runs whichever `auditor` is on the path, also an older one.
"""

from __future__ import annotations

import json
import re
import sys
import time
from pathlib import Path

CLOCKS = {"wall": time.perf_counter, "cpu": time.process_time}
_LEFT = re.compile(r"about (\d+):(\d\d):(\d\d) left")


def main() -> None:
    out, clock = Path(sys.argv.pop(1)), CLOCKS[sys.argv.pop(1)]
    started, tokens, estimates = clock(), [0], []
    import torch

    from auditor.cli import display
    from auditor.cli.main import main as audit

    embed, note = torch.nn.Embedding.forward, display.TerminalProgress.note

    def counted(self: torch.nn.Embedding, ids: torch.Tensor) -> torch.Tensor:
        if self.num_embeddings > 4096:  # and so no table of positions
            tokens[0] += ids.numel()
        return embed(self, ids)

    def noted(self: display.TerminalProgress, text: str) -> None:
        if found := _LEFT.search(text):
            hours, minutes, seconds = map(int, found.groups())
            estimates.append((clock() - started, 3600 * hours + 60 * minutes + seconds))
        note(self, f"{clock() - started:.0f} s, {tokens[0]} tokens: {text}")

    torch.nn.Embedding.forward, display.TerminalProgress.note = counted, noted
    display.time = type("Clock", (), {"monotonic": staticmethod(clock)})
    try:
        audit()
    finally:
        out.write_text(json.dumps({"tokens": tokens[0], "estimates": estimates}))


if __name__ == "__main__":
    main()
