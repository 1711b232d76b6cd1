"""The `audit` command. Heavy imports wait until the arguments and the spec have been accepted."""

from __future__ import annotations

import argparse
import gc
import io
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from auditor.cli import gate, history, interrupts
from auditor.cli.demo import demo
from auditor.cli.desk import desk
from auditor.cli.exits import BAD_INPUT, VERDICT_CODES, exiting, note
from auditor.cli.init import init
from auditor.cli.options import RUNNING, SIGNING, flags
from auditor.cli.purge import purge
from auditor.cli.similar import similar
from auditor.commands.audit.options import Options
from auditor.core.errors import InputError
from auditor.models.hardware import keep_freed_memory


class _Commands(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        given = ctx.meta["words"] = list(args)
        try:
            return super().parse_args(ctx, args)
        except typer.Exit:
            raise
        except Exception:  # a mistyped option
            _withdraw(given)
            raise

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except typer.Exit:
            raise
        except Exception:  # a mistyped command, or a mistyped option of one
            words = ctx.meta["words"]
            others = [[name] for name in self.commands if name not in ("import", "history")]
            if words[:1] not in others and words[:2] not in (
                ["history", "verify"],
                ["history", "show"],
            ):
                _withdraw(words)
            raise

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        # The usual error would quote the stray word, which is the rest of a person's name.
        if ctx.params.get("subjects") and args[0] not in self.commands:
            ctx.fail("Put quotes around a name with spaces, and repeat --subject for each person.")
        return super().resolve_command(ctx, args)


def _withdraw(words: list[str]) -> None:
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--out", nargs="?")
    _withdraw_from(parser.parse_known_args(words)[0].out or Options.out)


def _withdraw_from(out: str | Path) -> None:
    """A run without a verdict must not leave an earlier run's green result to be collected."""
    from auditor.signing.folder import withdraw_ci_files

    withdraw_ci_files(Path(out))


app = typer.Typer(
    cls=_Commands, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        from auditor.core.resources import DISTRIBUTION

        typer.echo(f"audit {version(DISTRIBUTION)}")
        raise typer.Exit


@app.callback(invoke_without_command=True)
@flags()
def audit(
    context: typer.Context,
    spec: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The spec that names the records.")
    ] = None,
    *,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only check the inputs, and say what it would take.")
    ] = False,
    _version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
    **given: Any,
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
    with exiting(), ExitStack() as stack:
        if context.invoked_subcommand is not None:
            # Else `audit --model M verify DIR` would pass without looking at M.
            sources = (context.get_parameter_source(name) for name in context.params)
            if any(source and source.name == "COMMANDLINE" for source in sources):
                _withdraw_from(given["out"])
                raise InputError(f"Put the options after `{context.invoked_subcommand}`.")
            return
        if spec is None or dry_run:
            _withdraw_from(given["out"])
        if spec is None:
            typer.echo(context.get_help(), err=True)
            typer.echo("\nError: give a spec with --spec, or try `audit demo`.", err=True)
            raise typer.Exit(BAD_INPUT)
        from auditor.signing.folder import claimed

        if not dry_run:  # first, so that no failure leaves a stale verdict
            stack.enter_context(claimed(given["out"]))
        from auditor.cli.auditing import audit_and_show, dry_run_and_show, load_with_progress

        loaded, options = load_with_progress(spec, given["policy"]), Options.of(**given)
        if dry_run:
            dry_run_and_show(loaded, options)
        else:
            raise typer.Exit(VERDICT_CODES[audit_and_show(loaded, options).verdict])


@app.command("import")
@flags("out", *SIGNING)
def import_logs(
    model: Annotated[
        Path,
        typer.Option(metavar="LOG", help="The model's TOFU or MUSE log, or its folder."),
    ],
    original: Annotated[Path, typer.Option(metavar="LOG", help="The log from before unlearning.")],
    reference: Annotated[Path, typer.Option(metavar="LOG", help="The log of a retrain.")],
    rows_per_subject: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="Rows about one person: 20 in TOFU, 1 in MUSE."),
    ] = None,
    spec: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A spec of only `request` and `policy`.")
    ] = None,
    **given: Any,
) -> None:
    """Report on open-unlearning's logs. This can fail a model but never pass one."""
    with exiting():
        _withdraw_from(given["out"])
        from auditor.cli.display import show_report
        from auditor.commands.import_logs.run import run_import

        report = run_import(
            {"model": model, "original": original, "reference": reference},
            rows_per_subject=rows_per_subject,
            spec=spec,
            note=note,
            **given,
        )
        show_report(report, given["out"])
        raise typer.Exit(VERDICT_CODES[report.verdict])


@flags("original", "reference", "base", *SIGNING, *RUNNING)
def compare(
    candidates: Annotated[list[str], typer.Argument(metavar="M...", help="The unlearned models.")],
    spec: Annotated[Path, typer.Option(metavar="FILE", help="The spec that names the records.")],
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="Receives the comparison and each report.")
    ] = Path("audit-comparison"),
    method: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=PATTERN",
            help="These candidates are seeds of one method, as in 'NPO=npo-*'. May be repeated.",
        ),
    ] = None,
    **given: Any,
) -> None:
    """Audit and rank several candidates. Exits as the audit of the best one does."""
    with exiting():
        from auditor.spec.load import load_spec

        loaded, options = load_spec(spec, policy=given["policy"]), Options.of(out=out, **given)
        from auditor.cli.display import show_comparison, show_progress
        from auditor.commands.compare.run import run_compare

        with show_progress() as progress:
            comparison = run_compare(loaded, candidates, options, progress, method or ())
        show_comparison(comparison, out)
        raise typer.Exit(VERDICT_CODES[comparison.candidates[0].verdict])


_GATE = (gate.keygen, gate.verify, gate.waive, gate.countersign)
for _command in (demo, init, compare, similar, purge, *_GATE, desk):
    app.command()(_command)
app.add_typer(history.app, name="history")


def main() -> None:
    interrupts.listen()
    if isinstance(sys.stdout, io.TextIOWrapper):  # a folder's name need not be UTF-8
        sys.stdout.reconfigure(errors="backslashreplace")
    # The libraries make millions of lasting objects, which frequent collections would go through.
    gc.set_threshold(100_000)
    keep_freed_memory()
    try:
        app(prog_name="audit")
    finally:
        interrupts.acknowledge()
        gc.freeze()  # spares the exit a last such pass
