"""`audit demo`: one request, from a file of support chats to two reports."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from auditor.cli.exits import exiting
from auditor.cli.init import init
from auditor.cli.options import flags
from auditor.commands.audit.options import Options
from auditor.core.errors import AuditError

_BASE = "distilbert/distilgpt2"
_EXPECTED = {"refusing": {"suppressed"}, "retrained": {"inconclusive", "consistent_with_erasure"}}


@flags("cache_dir")
def demo(
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="Receives the request, both reports and evidence.")
    ] = Path("audit-demo"),
    cache_dir: Path | None = None,
) -> None:
    """Audit the bundled example: a model that only refuses, and an honest retrain."""
    with exiting():
        from auditor.cli.auditing import audit_and_show, load_with_progress
        from auditor.core.resources import bundled

        example, request = bundled("examples/chats"), out / "request"
        if example.is_relative_to(Path.cwd()):
            example = example.relative_to(Path.cwd())
        typer.echo(
            f"Three fictitious customers ask to be erased from {example / 'train.jsonl'}, a file "
            "of support chats. `audit init` finds their records and values.\n"
        )
        if (request / "spec.yaml").exists():
            typer.echo(f"That was done before, so {request} is used as it is.")
        else:
            init(
                [example / "train.jsonl"],
                request,
                cases=example / "requests.csv",
                subject_column=["customer_id"],
                controller="Example Shop Ltd",
                contact="privacy@shop.example",
                model_name="Support assistant",
            )
        spec = load_with_progress(request / "spec.yaml")
        for name, expected in _EXPECTED.items():
            typer.echo(f"\nAuditing the {name} model, with the base model as the reference.")
            options = Options(
                out=out / name,
                model=str(example / name),
                original=str(example / "original"),
                reference=_BASE,
                evidence=out / f"{name}-evidence.jsonl",
                cache_dir=cache_dir,
            )
            if (verdict := audit_and_show(spec, options).verdict) not in expected:
                should = " or ".join(sorted(expected))
                raise AuditError(f"The {name} model should be {should}, but was {verdict}.")
