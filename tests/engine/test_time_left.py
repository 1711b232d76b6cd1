"""The work that is announced is the work that is done, so that the time left can be true."""

import io

import pytest
from rich.console import Console
from rich.progress import Progress

from auditor.cli.display import TerminalProgress
from auditor.core.plans import Ask
from auditor.core.queries import Choice, Generate, Lens, Prompt, Role
from auditor.engine import effort
from auditor.engine.local import Silent

PROMPT, CITIES = Prompt("Where does Ada live?"), ("Edinburgh", "Cape Town")


class Tally(Silent):
    expected = done = 0.0

    def expect(self, work):
        self.expected, self.done = work, 0.0

    def advance(self, work):
        self.done += work


def total(*queries):
    return sum(effort.of_asks([Ask(Role.MODEL, query) for query in queries]))


def test_what_one_pass_answers_counts_once():
    choice, writing = Choice(PROMPT, CITIES), Generate(PROMPT, CITIES, "Edinburgh", 8)
    assert total(choice, Lens(PROMPT, CITIES, (0,))) == pytest.approx(total(choice), abs=1)
    again = Generate(PROMPT, CITIES[:1], "Edinburgh", 8)
    assert total(writing, again) == pytest.approx(total(writing), abs=1)
    assert total(choice, Choice(Prompt("Name Bo's town."), CITIES)) > 1.8 * total(choice)


def test_an_audit_ends_at_the_work_that_it_announced(lab, tmp_path):
    sets = {split: records[:8] for split, records in lab.sets.items()}
    audit = lab.prepare("refusing", options={"cache_dir": tmp_path, "depth": "quick"}, **sets)
    with audit.engine() as engine:
        engine.progress = tally = Tally()
        engine.run(audit.suite.plans.needs)
        assert tally.done == pytest.approx(tally.expected) and tally.expected > 1000
        engine.run(audit.suite.plans.needs)
        assert tally.expected == 0


def test_the_first_batches_give_no_estimate():
    log = io.StringIO()
    progress = TerminalProgress(Progress(console=Console(file=log), disable=True))
    progress.expect(100)
    for label, work in (("Early", 4), ("Later", 16)):
        progress.advance(work)
        progress.stage(label)
    early, later = log.getvalue().splitlines()
    assert early == "Early" and later.startswith("Later (20%, about 0:00:")
