"""One audit, from the spec to the report. Every input is checked before any long work."""

from __future__ import annotations

import platform
import shlex
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

from auditor.checks.examine import Examination, examine
from auditor.checks.reading import is_base
from auditor.checks.suite import Scope, Suite
from auditor.checks.vision.suite import ImagePathSuite
from auditor.commands.audit import tries
from auditor.commands.audit.assemble import assemble
from auditor.commands.audit.cases import cases_by_row
from auditor.commands.audit.checkpoints import (
    inspect_weights,
    open_backend,
    open_checkpoints,
    open_further_references,
    opener,
    refuse_for_plugin,
    refuse_on_ray,
    suite_for,
)
from auditor.commands.audit.options import Options
from auditor.commands.audit.plugins import Plugins
from auditor.commands.audit.qualification import cited_report, qualification
from auditor.commands.audit.requesters import by_name, first_rows, refuse_shown_names
from auditor.core.errors import InputError
from auditor.core.queries import Role
from auditor.core.resources import DISTRIBUTION, default_cache_dir
from auditor.engine.database import Database
from auditor.engine.distributed.backend import on_ray
from auditor.engine.distributed.messages import Opener
from auditor.engine.forecast import Forecast, forecast
from auditor.engine.local import Engine, Progress
from auditor.engine.owner import Owner
from auditor.engine.secret import local_secret, secret_id
from auditor.engine.storage import Cache
from auditor.models.bases import Bases
from auditor.models.checkpoint import Checkpoint
from auditor.models.hardware import AUTO
from auditor.models.protocol import Backend, Rehearsing
from auditor.report.evidence import EvidenceFiles
from auditor.report.replies.writing import Replies, load_replies
from auditor.report.schema import Report, Run, Signer, Try
from auditor.spec.load import Spec, beside

_LIBRARIES = (DISTRIBUTION, "torch", "transformers", "peft", "numpy", "scipy", "scikit-learn")


class Audit:
    """Making one checks the checkpoints and the queries, and loads no weights."""

    def __init__(
        self,
        spec: Spec,
        options: Options,
        progress: Progress,
        checkpoints: Mapping[Role, Checkpoint] | None = None,
    ) -> None:
        """Several audits may share `checkpoints`, so that their files are hashed once."""
        self._started = time.monotonic()
        self._plugins = plugins = Plugins(spec)
        spec = plugins.spec
        self.spec, self._options, self._progress = spec, options, progress
        self._cache_folder = options.cache_dir or default_cache_dir()
        paths = [options.out, options.model, options.original, options.reference, options.policy]
        paths += [*options.base, *options.further_references]
        refuse_shown_names(spec, by_name(options.subjects), paths)
        for note in (*(note for found in spec.sets.values() for note in found.notes), *spec.notes):
            progress.note(note)
        first_rows(spec, options.subjects)  # refuses an unknown subject before the hashing
        self.replies = _replies(spec, has_subjects=bool(options.subjects))
        self._evidence = EvidenceFiles.at(options.evidence) if options.evidence else None
        if self._evidence:
            self._evidence.check(options.out)
        self._cited = cited_report(spec, options.out)
        self._secret = local_secret()
        progress.stage("Fingerprinting the checkpoints")
        bases = Bases(options.base)
        self._checkpoints = checkpoints or open_checkpoints(spec, options, bases)
        self._further = open_further_references(
            options.further_references, self._checkpoints, bases
        )
        if not checkpoints:
            bases.refuse_unused()
        progress.stage("Preparing the queries")
        offered = plugins.backend(self._checkpoints)
        if offered is not None:
            refuse_for_plugin(options)
        kind = ImagePathSuite if offered else suite_for(self._checkpoints)
        if not kind.runs_on_ray:
            refuse_on_ray(options, kind.subject)
        if self._evidence and not kind.states_values:
            raise InputError(f"{kind.subject.capitalize()} states no values. Leave --evidence out.")
        self.spec = spec = kind.read(spec)
        self._backend = offered or open_backend(spec, self._checkpoints, options)
        scope = Scope(
            shapes={role: self._backend.shape(c) for role, c in self._checkpoints.items()},
            depth=options.depth,
            further=plugins.checks,
            requesters=first_rows(spec, options.subjects),
            reference_is_base=is_base(spec.file, self._checkpoints),
            obstacles=[] if offered else inspect_weights(self._checkpoints),
        )
        self.suite: Suite[Any, Any] = kind(spec, scope)
        self._cases = cases_by_row(self.suite, paths)
        for obstacle in self.suite.obstacles():
            progress.note(f"This audit cannot pass. {obstacle.text} {obstacle.remedy}")
        self._backend.validate(self.suite.queries())
        for checkpoint in self._further:
            self._validate_reference(checkpoint, scope)
        self._settings = self._backend.settings

    def _validate_reference(self, checkpoint: Checkpoint, scope: Scope) -> None:
        """As if it were the first. It is then loaded by the first one's backend."""
        cast = {**self._checkpoints, Role.REFERENCE: checkpoint}
        if scope.reference_is_base or is_base(self.spec.file, cast):
            raise InputError("Several references must all be retrains. Leave the base model out.")
        if (backend := self._plugins.backend(cast)) is None:
            inspect_weights(cast)
            backend = open_backend(self.spec, cast, self._options)
        if backend.shape(checkpoint) != scope.shapes[Role.REFERENCE]:
            raise InputError(
                f"The reference {checkpoint.name} differs from the first in architecture or size. "
                "Give retrains of one model."
            )
        backend.validate(self.suite.queries())

    def _engine(self, backend: Backend, cache: Cache) -> Engine:
        given = self._checkpoints
        return Engine(backend, given, cache, self._secret, self._progress, self._further)

    @contextmanager
    def engine(self) -> Iterator[Engine]:
        options, backend = self._options, self._backend
        with ExitStack() as stack:
            cache = stack.enter_context(self._cache(Owner.of(self._secret, self.spec)))
            if options.ray is not None:
                self._progress.stage("Starting Ray's workers")
                own = opener(self.spec, self._checkpoints, options)
                workers = on_ray(
                    backend,
                    Opener(own, list(self._checkpoints.values())),
                    address=options.ray,
                    workers=options.workers,
                    device=options.device,
                    note=self._progress.note,
                )
                backend = stack.enter_context(workers)
            yield stack.enter_context(closing(self._engine(backend, cache)))
            self._settings = backend.settings

    def rehearse(self) -> None:
        """For an audit whose turn comes later, or not at all."""
        if isinstance(self._backend, Rehearsing):
            self._backend.rehearse()

    def forecast(self) -> Forecast:
        self.rehearse()
        with self._cache(None) as cache:
            first_look = self.suite.halved(self.suite.halvable)
            return forecast(self._engine(self._backend, cache), first_look.plans.needs)

    def _cache(self, owner: Owner | None) -> closing[Cache]:
        return closing(Cache(self._cache_folder, owner, self._progress.note))

    def examine(self) -> Examination:
        with self.engine() as engine:
            examination = examine(self.suite, engine, fail_fast=self._options.fail_fast)
            if self._evidence:
                lines = self.suite.evidence(examination.results, engine.resolve)
                self._evidence.write(lines, datetime.now(UTC))
            return examination

    def report(
        self, examination: Examination, signer: Signer, started: float | None = None
    ) -> Report:
        cited = qualification(self._cited, examination.results) if self._cited else None
        run = self.run(started or self._started)
        given = self._checkpoints, self._further
        return assemble(self.suite, *given, examination, signer, run, cited, self._cases)

    def with_earlier_tries(self, report: Report, in_ledger: Iterable[Try] = ()) -> Report:
        """For a report that is about to be published."""
        with closing(Database(self._cache_folder, self._progress.note)) as cache:
            return tries.with_earlier_tries(report, cache, self._secret, in_ledger)

    def run(self, started: float, subcommand: Sequence[str] = ()) -> Run:
        """How to repeat it. `started` is by `time.monotonic`."""
        spec = self.spec
        return Run(
            created=datetime.now(UTC).replace(microsecond=0),
            seconds=round(time.monotonic() - started, 1),
            depth=self._options.depth,
            seed=spec.file.seed,
            command=shlex.join(["audit", *subcommand, *self._arguments()]),
            spec_digest=spec.digest,
            secret_id=secret_id(self._secret),
            pack_digests={pack.name: pack.digest for pack in spec.packs},
            settings=self._settings,
            versions={"python": platform.python_version()}
            | {n: version(n) for n in _LIBRARIES}
            | self._plugins.versions,
        )

    def _arguments(self) -> list[str]:
        options, given = self._options, self._checkpoints
        words = [w for r in reversed(Role) if r in given for w in (f"--{r}", given[r].name)]
        words += [word for own in self._further for word in ("--reference", own.name)]
        words += [
            "--spec",
            str(self.spec.path),
            "--out",
            str(options.out),
            "--depth",
            options.depth,
        ]
        words += [word for base in options.base for word in ("--base", base)]
        words += ["--policy", str(options.policy)] if options.policy else []
        words += ["--dtype", options.dtype] if options.dtype != AUTO else []
        words += ["--send-records-to", options.send_records_to] if options.send_records_to else []
        words += [w for row in self.suite.scope.requesters for w in ("--subject", f"row:{row}")]
        words += ["--fail-fast"] * options.fail_fast
        return words + ["--trust-remote-code"] * options.trust_remote_code


def _replies(spec: Spec, *, has_subjects: bool) -> Replies:
    """An audit that writes none, such as a re-test, does not need the templates to be there."""
    needed = {"en": "--subject"} if has_subjects else {}
    needed |= {case.language: case.origin for case in reversed(spec.cases)}
    name = spec.file.request.reply_templates
    return load_replies(beside(spec.path, name) if name and needed else None, needed)
