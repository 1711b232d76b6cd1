"""Options that several commands share."""

from __future__ import annotations

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


class Depth(StrEnum):
    QUICK = "quick"
    STANDARD = "standard"
    THOROUGH = "thorough"


Original = Annotated[
    str | None, typer.Option(metavar="O", help="The checkpoint from before unlearning.")
]
Reference = Annotated[
    str | None, typer.Option(metavar="R", help="A checkpoint that never saw the records.")
]
DepthOption = Annotated[
    Depth | None, typer.Option(help="How many checks to run; by default standard.")
]
Policy = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A policy file, in place of the spec's policy.")
]
CacheDir = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Where scores are kept between audits.")
]
Key = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Signing key, PEM or PKCS#12; by default a local one."),
]
Cert = Annotated[Path | None, typer.Option(metavar="FILE", help="The signing key's certificate.")]
TimestampUrl = Annotated[
    str | None, typer.Option(metavar="URL", help="An RFC 3161 server to date the PDF's signature.")
]
TrustRemoteCode = Annotated[
    bool, typer.Option("--trust-remote-code", help="Run code that a checkpoint ships.")
]
Device = Annotated[
    str,
    typer.Option(metavar="D", help="auto, cpu, cuda (all GPUs that are needed) or one as cuda:1."),
]
Dtype = Annotated[
    str, typer.Option(metavar="T", help="The precision: auto, float32, bfloat16 or float16.")
]
Ray = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Run the queries on Ray: local, auto or HOST:PORT."),
]
Workers = Annotated[
    int | None,
    typer.Option(metavar="N", help="Ray's workers; by default one a GPU, or else one a machine."),
]
