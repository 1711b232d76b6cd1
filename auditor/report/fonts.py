"""The PDF's fonts. It brings its own, and spells out what no font can draw, as PDF/A demands."""

import base64
import subprocess
from functools import cache
from pathlib import Path

import matplotlib
from matplotlib.ft2font import FT2Font

from auditor.report.formats import escape_characters

_FOLDER = Path(matplotlib.get_data_path()) / "fonts" / "ttf"
_FACES = (
    ("Report Serif", "normal", "DejaVuSerif.ttf"),
    ("Report Serif", "bold", "DejaVuSerif-Bold.ttf"),
    ("Report Sans", "normal", "DejaVuSans.ttf"),
    ("Report Sans", "bold", "DejaVuSans-Bold.ttf"),
    ("Report Mono", "normal", "DejaVuSansMono.ttf"),
)


def font_faces() -> str:
    """@font-face rules with the fonts inside them, since nothing but data: URLs is fetched."""
    return "".join(
        f'@font-face {{ font-family: "{family}"; font-weight: {weight}; src: url("data:font/ttf;'
        f'base64,{base64.b64encode((_FOLDER / file).read_bytes()).decode()}") }}'
        for family, weight, file in _FACES
    )


def escape_undrawable(page: str) -> str:
    return escape_characters(page, lambda character: not _drawable(ord(character)))


def _drawable(code: int) -> bool:
    return code in _bundled_codes() or any(code in span for span in _system_codes())


@cache
def _bundled_codes() -> frozenset[int]:
    regular = (file for _, weight, file in _FACES if weight == "normal")
    return frozenset(c for file in regular for c in FT2Font(str(_FOLDER / file)).get_charmap())


@cache
def _system_codes() -> frozenset[range]:
    """What Pango can fall back on, such as Chinese. Empty where fontconfig cannot be asked."""
    command = ["fc-list", "--format", "%{charset} ", ":outline=true:color=false"]
    try:
        listed = subprocess.run(command, capture_output=True, text=True, check=True, timeout=30)
        spans = (span.split("-") for span in set(listed.stdout.split()))
        return frozenset(range(int(ends[0], 16), int(ends[-1], 16) + 1) for ends in spans)
    except (OSError, ValueError, subprocess.SubprocessError):
        return frozenset()
