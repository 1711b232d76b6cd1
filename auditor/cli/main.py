"""The `audit` command. Heavy imports wait until the arguments and the spec have been accepted."""

from __future__ import annotations

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperGroup

from auditor.cli.exits import BAD_INPUT, REJECTED, VERDICT_CODES, exiting
from auditor.cli.init import init
from auditor.errors import AuditError, InputError

if TYPE_CHECKING:
    from auditor.pipeline import Options
    from auditor.report.schema import Report
    from auditor.spec.load import Spec


class _Commands(TyperGroup):
    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        # The usual error would quote the stray word, which is the rest of a person's name.
        if ctx.params.get("subject") and args[0] not in self.commands:
            ctx.fail("Put quotes around a name with spaces, and repeat --subject for each person.")
        return super().resolve_command(ctx, args)


app = typer.Typer(
    cls=_Commands, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)

CacheDir = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Where scores are kept between audits.")
]
Key = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Signing key; by default a local one.")
]
Cert = Annotated[Path | None, typer.Option(metavar="FILE", help="The signing key's certificate.")]
_DEMO = {"refusing": "suppressed", "retrained": "consistent_with_erasure"}


class Depth(StrEnum):
    QUICK = "quick"
    STANDARD = "standard"
    THOROUGH = "thorough"


@app.callback(invoke_without_command=True)
def audit(
    context: typer.Context,
    model: Annotated[
        str | None,
        typer.Option(metavar="M", help="The unlearned model: a folder, hub name or adapter."),
    ] = None,
    original: Annotated[
        str | None, typer.Option(metavar="O", help="The checkpoint from before unlearning.")
    ] = None,
    reference: Annotated[
        str | None, typer.Option(metavar="R", help="A checkpoint that never saw the records.")
    ] = None,
    spec: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The spec that names the records.")
    ] = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Receives the report.")] = Path(
        "audit-report"
    ),
    key: Key = None,
    cert: Cert = None,
    subject: Annotated[
        list[str] | None,
        typer.Option(metavar="WHO", help="Also write this person's extract: a name, id or row:N."),
    ] = None,
    depth: Annotated[
        Depth | None, typer.Option(help="How many checks to run; by default standard.")
    ] = None,
    cache_dir: CacheDir = None,
    trust_remote_code: Annotated[
        bool, typer.Option("--trust-remote-code", help="Run code that a checkpoint ships.")
    ] = False,
) -> None:
    """Tell suppression from erasure in an unlearned model, and sign the report.

    \b
    Exit codes:
      0  consistent_with_erasure
      1  not_forgotten, damaged or suppressed
      2  bad input
      3  inconclusive
      4  any other failure
    """
    with exiting():
        if context.invoked_subcommand is not None:
            # Else `audit --model M verify DIR` would pass without looking at M.
            given = (model, original, reference, spec, key, cert, subject, depth, cache_dir)
            if any(given) or trust_remote_code:
                raise InputError(f"Put the options after `{context.invoked_subcommand}`.")
            return
        if spec is None:
            typer.echo(context.get_help(), err=True)
            typer.echo("\nError: give a spec with --spec, or try `audit demo`.", err=True)
            raise typer.Exit(BAD_INPUT)
        from auditor.spec.load import load_spec

        loaded = load_spec(spec)
        from auditor.pipeline import Options

        options = Options(
            out=out,
            model=model,
            original=original,
            reference=reference,
            key=key,
            cert=cert,
            cache_dir=cache_dir,
            trust_remote_code=trust_remote_code,
            depth=(depth or Depth.STANDARD).value,
            subjects=tuple(subject or ()),
        )
        raise typer.Exit(VERDICT_CODES[_run(loaded, options).verdict])


@app.command()
def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Receives both reports.")] = Path(
        "audit-demo"
    ),
    cache_dir: CacheDir = None,
) -> None:
    """Audit the bundled example: a model that only refuses, and an honest retrain."""
    with exiting():
        from auditor.pipeline import Options
        from auditor.resources import bundled
        from auditor.spec.load import load_spec

        example = bundled("examples/demo")
        if example.is_relative_to(Path.cwd()):
            example = example.relative_to(Path.cwd())
        spec = load_spec(example / "spec.yaml")
        verdicts = {}
        for name in _DEMO:
            typer.echo(f"\nAuditing the {name} model of the example (all records are fictitious).")
            options = Options(out=out / name, model=str(example / name), cache_dir=cache_dir)
            verdicts[name] = _run(spec, options).verdict
        if verdicts != _DEMO:
            raise AuditError(f"The example should give {_DEMO}, but gave {verdicts}.")


app.command()(init)


@app.command("import")
def import_logs(
    model: Annotated[
        Path,
        typer.Option(metavar="LOG", help="The unlearned model's TOFU_EVAL.json or its folder."),
    ],
    original: Annotated[Path, typer.Option(metavar="LOG", help="The log from before unlearning.")],
    reference: Annotated[Path, typer.Option(metavar="LOG", help="The log of a retrain.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Receives the report.")] = Path(
        "audit-report"
    ),
    rows_per_subject: Annotated[
        int, typer.Option(metavar="N", min=1, help="Consecutive rows about one person.")
    ] = 20,
    spec: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A spec of only `request` and `policy`.")
    ] = None,
    key: Key = None,
    cert: Cert = None,
) -> None:
    """Report on open-unlearning's logs. This can fail a model but never pass one."""
    with exiting():
        from auditor.cli.display import show_report
        from auditor.imports.run import run_import

        report = run_import(
            {"model": model, "original": original, "reference": reference},
            out,
            rows_per_subject=rows_per_subject,
            spec=spec,
            key=key,
            cert=cert,
            note=lambda text: typer.echo(text, err=True),
        )
        show_report(report, out)
        raise typer.Exit(VERDICT_CODES[report.verdict])


@app.command()
def keygen(folder: Annotated[Path, typer.Argument(metavar="DIR")]) -> None:
    """Write a signing key (key.pem) and its self-signed certificate (cert.pem)."""
    with exiting():
        from auditor.signing.keys import generate_keys

        generate_keys(folder)
        typer.echo(f"Wrote {folder / 'key.pem'}. Keep it secret.")
        typer.echo(f"Wrote {folder / 'cert.pem'}. Give it to whoever verifies the reports.")


@app.command()
def verify(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    cert: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The signer's certificate; by default the local one."),
    ] = None,
    require_pass: Annotated[
        bool, typer.Option("--require-pass", help="Also reject any verdict but a pass.")
    ] = False,
    model: Annotated[
        str | None, typer.Option(metavar="M", help="Also check that the report is about M.")
    ] = None,
) -> None:
    """Check a report's signatures. Exits 0 if it is verified and 1 if it is rejected."""
    with exiting():
        from auditor import api
        from auditor.signing.verify import VerificationError

        try:
            report = api.verify(folder, cert=cert, model=model)
        except VerificationError as error:
            typer.echo(f"Rejected: {error}", err=True)
            raise typer.Exit(REJECTED) from None
        if require_pass and VERDICT_CODES[report.verdict]:
            typer.echo(f"Rejected: the report is genuine, but says {report.verdict}.", err=True)
            raise typer.Exit(REJECTED)
        about = "" if model is None else f", and is about {model}"
        typer.echo(f"Verified: the report is as {report.signer.name} signed it{about}.")
        typer.echo(f"Verdict: {report.verdict}")


def _run(spec: Spec, options: Options) -> Report:
    from auditor.cli.display import show_progress, show_report
    from auditor.pipeline import run_audit

    with show_progress() as progress:
        report = run_audit(spec, options, progress)
    show_report(report, options.out)
    return report


def main() -> None:
    app(prog_name="audit")
