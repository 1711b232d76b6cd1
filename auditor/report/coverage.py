"""What was tested and what was not, in the same sentences for page one, CI and the terminal."""

from auditor.report.formats import count, first_few
from auditor.report.schema import Coverage


def tested(coverage: Coverage) -> str:
    kinds = [f"{kind} ({own.tested})" for kind, own in coverage.by_kind.items() if own.tested]
    listed = f": {_listed(kinds)}" if kinds else ""
    return f"{coverage.tested:,} of the {count(coverage.found, 'value')} found{listed}."


def not_tested(coverage: Coverage) -> list[str]:
    """A sentence for each limit on what the tested values can show."""
    limits = {
        f"No tested value is known to cover these declared categories: "
        f"{_listed(coverage.uncovered)}.": coverage.uncovered,
        f"The list of values leaves out {count(coverage.left_out, 'value')} that the audit found "
        "in the records.": coverage.left_out,
        f"No value was found in {count(coverage.records_without_value, 'record')}.": (
            coverage.records_without_value
        ),
        f"{count(coverage.guessable, 'value')} can be guessed from the name, which shows nothing "
        "either way.": coverage.guessable,
        f"Even before the removal, the model showed no sign of "
        f"{count(coverage.unlearned, 'value')}.": coverage.unlearned,
        f"Some kinds can show a leak, but were not used to clear anyone: "
        f"{_listed(coverage.not_clearing)}.": coverage.not_clearing,
    }
    return [sentence for sentence, applies in limits.items() if applies]


def _listed(names: list[str]) -> str:
    return first_few([name[:60] for name in names])
