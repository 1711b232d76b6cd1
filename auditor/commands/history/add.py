"""Audit a checkpoint for its own request, re-test it on the earlier ones, and add the entry."""

from __future__ import annotations

import os
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from cryptography import x509

from auditor.checks.kinds import kind_of, same_backend
from auditor.checks.language.study import Study
from auditor.commands.audit.audit import Audit
from auditor.commands.audit.checkpoints import open_checkpoints, open_further_references
from auditor.commands.audit.options import Options
from auditor.commands.history.form import answer_form
from auditor.commands.history.gate import gated
from auditor.commands.history.ledger import Ledger, append, locked, read_ledger
from auditor.commands.history.page import publish_history
from auditor.commands.history.recall import pinned, recall, seal_spec
from auditor.commands.history.retest import Retester, flagged_in, gravest, holds_data
from auditor.commands.history.sameness import are_same, content_of, digest_of
from auditor.commands.history.schema import Control, Entry, Filed, Health, History, Reading, Retest
from auditor.commands.history.sight import Sight, has_prompts
from auditor.commands.history.standing import Track, tracks
from auditor.core.errors import AuditError, InputError
from auditor.core.matching import mentions
from auditor.core.plans import MissingEvidence
from auditor.core.queries import Role
from auditor.engine.local import Progress
from auditor.engine.secret import local_secret, secret_id
from auditor.models.bases import Bases
from auditor.models.checkpoint import Checkpoint
from auditor.models.registered import is_uri
from auditor.report.schema import Report, Try
from auditor.signing.attestation import now
from auditor.signing.folder import keep_earlier
from auditor.signing.keys import Identity
from auditor.signing.publish import publish, publishing
from auditor.signing.verify import VerificationError
from auditor.spec.load import Spec
from auditor.verdict.policy import loosenings

PAGES = "history"
"""The folder, inside the report's, that receives the history."""
_SHORTEST_NAME = 5


@dataclass(frozen=True)
class Keeping:
    """Which ledger, and what it is checked against."""

    folder: Path
    trusted: Sequence[x509.Certificate] = ()
    """Of other signers of its entries."""
    head: str | None = None
    """The digest of an entry that it must have."""
    elsewhere: Sequence[Path] = ()
    """Further folders in which to look for earlier requests' records."""


def run_add(
    spec: Spec, options: Options, keeping: Keeping, progress: Progress
) -> tuple[Report, History]:
    with publishing(options.out, options.key, options.cert, options.timestamp_url) as identity:
        addition = Addition(spec, options, keeping, identity, progress)
        keep_earlier(options.out / PAGES, History.KIND)
        keep_earlier(options.out, note=progress.note)
        report, ledger = addition.run()
        progress.stage("Writing the report")
        try:
            publish(report, identity, options.out, addition.replies)
        finally:
            history = publish_history(ledger, identity, options.out / PAGES)
        return report, history


class Addition:
    """Making one checks the ledger and the inputs, and loads no weights."""

    def __init__(
        self, spec: Spec, options: Options, keeping: Keeping, identity: Identity, progress: Progress
    ) -> None:
        self._started = time.monotonic()
        self._spec, self._keeping = spec, keeping
        self._identity, self._progress = identity, progress
        self._secret = local_secret()
        _check_folders(keeping, options.out)
        bases = Bases(options.base)
        self._checkpoints = open_checkpoints(spec, options, bases)
        open_further_references(options.further_references, self._checkpoints, bases)
        bases.refuse_unused()
        self._model = self._checkpoints[Role.MODEL]
        self._name = _short_name(self._model)
        self._begun_after = len(self._read().entries)
        self._audit = Audit(spec, options, progress, self._checkpoints)
        self.replies = self._audit.replies
        _refuse_names(self._audit, [self._name, spec.file.request.id or ""])
        self._retester = Retester(self._model, options, spec.file.policy, identity.signer)

    def run(self) -> tuple[Report, Ledger]:
        """The report, not yet published, and the ledger with its entry."""
        own = self._audit.report(self._audit.examine(), self._identity.signer)
        health = self._health(own)
        sight = Sight.of(self._audit, own)
        spec, request, reading = self._file(own)
        # Only now, so that two writers audit side by side, and the later re-tests the other's too.
        with locked(self._keeping.folder, self._progress.note):
            ledger = self._read()
            known = tracks(
                ledger.entries, self._model.digest, own.policy.digest, begun_after=self._begun_after
            )
            same = [
                n for n, t in known.items() if are_same(spec, "forget", t.request, self._secret)
            ]
            request = request.model_copy(update={"number": same[0] if same else len(known) + 1})
            track = known.pop(request.number, None) or Track(request)
            passed = own.verdict == "consistent_with_erasure"
            sees = passed or sight.covers(spec, reading, track.accuracy_before)
            reading = reading.model_copy(update={"sees_model": sees})
            earlier = [self._retest(other, len(known), sight) for other in known.values()]
            report = gated(own, earlier, {n: other.request for n, other in known.items()})
            entry = Entry(
                created=now(),
                signer=self._identity.signer,
                number=len(ledger.entries) + 1,
                previous=ledger.last_digest,
                secret_id=secret_id(self._secret),
                model_kind=kind_of(self._model).name,
                model_name=self._name,
                model_digest=self._model.digest,
                margin=own.policy.margin,
                loose_policy=own.policy.digest if loosenings(self._spec.file.policy) else None,
                request=request,
                own_verdict=own.verdict,
                verdict=report.verdict,
                health=health,
                retests=[*earlier, track.judge_own(reading, own.verdict, own.policy.margin)],
            )
            # This uses the cache, whose fault must not leave an entry without its report.
            report = self._with_its_run(report, ledger, request.number)
            ledger = append(ledger, entry, self._identity)
        return report.model_copy(update={"ledger": ledger.head}), ledger

    def _with_its_run(self, report: Report, ledger: Ledger, request: int) -> Report:
        run = self._audit.run(self._started, ["history", "add", str(ledger.folder)])
        tries = (
            Try(created=one.created, verdict=one.own_verdict, model_digest=one.model_digest)
            for one in ledger.entries
            if one.request.number == request
        )
        return self._audit.with_earlier_tries(report.model_copy(update={"run": run}), tries)

    def _read(self) -> Ledger:
        keeping = self._keeping
        certificates = [self._identity.certificate, *keeping.trusted]
        try:
            ledger = read_ledger(keeping.folder, certificates, head=keeping.head)
        except VerificationError as error:
            raise InputError(
                f"Nothing can be added to {keeping.folder}. {error} Restore the ledger from a "
                "copy, or name another signer's certificate with --trust. Another ledger needs "
                "an --out of its own."
            ) from None
        for first in ledger.entries[:1]:
            if first.secret_id != secret_id(self._secret):
                raise InputError(
                    f"The ledger {keeping.folder} was begun under another digest.secret, so its "
                    "records cannot be recognised. Copy that file into this machine's "
                    "configuration folder, or set AUDIT_CONFIG_DIR to the folder that has it."
                )
            kind = kind_of(self._model)
            if not same_backend(first.model_kind, kind):
                raise InputError(
                    f"The ledger {keeping.folder} follows one kind of model ({first.model_kind}), "
                    f"and {self._model.name} is of another ({kind.name}). Give it a ledger of "
                    "its own."
                )
        return ledger

    def _health(self, own: Report) -> Health:
        form = None
        if isinstance(study := self._audit.suite.study, Study):
            with self._audit.engine() as engine:
                try:
                    form = engine.resolve(answer_form(study))
                except MissingEvidence as reason:
                    self._progress.note(f"Answer form was not measured, because {reason}.")
        utility = own.utility
        return Health(
            retained=utility.scores.get("model"), measure=utility.measure, answer_form=form
        )

    def _file(self, own: Report) -> tuple[Spec, Filed, Reading]:
        """The request as later entries will see it, and this model under that same re-test."""
        self._progress.stage("Trying this request's re-test")
        spec = pinned(self._spec, own, self._audit.suite.scope.shapes.values())
        folder, secret = self._keeping.folder, self._secret
        original, reference = map(self._checkpoints.get, (Role.ORIGINAL, Role.REFERENCE))
        request = Filed(
            number=0,
            id=own.request.id,
            received=own.request.received,
            records=own.disclosure.records,
            subjects=len(own.subjects),
            forget_digest=digest_of(spec, "forget", secret) or "",
            holdout_digest=digest_of(spec, "holdout", secret),
            forget_content=content_of(spec, "forget", secret),
            holdout_content=content_of(spec, "holdout", secret),
            original_digest=original.digest if original else None,
            control=Control(),
            sealed_spec=seal_spec(spec, reference.name if reference else None, folder, secret),
        )
        again = recall(request, folder, (), secret)
        if not isinstance(again, Spec):
            raise AuditError("The records changed while they were being audited. Audit again.")
        control = self._retester.control(again, own, original, reference)
        request = request.model_copy(update={"control": control})
        reading, _ = self._retester.run(again, request, among=1, said_before=None)
        alarmed = reading is not None and reading.found and not holds_data(own)
        if alarmed and not self._retester.is_fair(again, request):
            request = request.model_copy(update={"control": Control(is_fair=False)})
        # For its own request the full audit decides; the re-test gives the curve its first point.
        decided = {"found": holds_data(own), "spoken": own.verdict == "not_forgotten"}
        decided |= flagged_in(own)
        return spec, request, (reading or Reading(found=False)).model_copy(update=decided)

    def _retest(self, track: Track, among: int, sight: Sight) -> Retest:
        self._progress.stage(f"Re-testing request {track.request.number}")
        policy, keeping = self._spec.file.policy, self._keeping
        judge = partial(track.judge, margin=policy.margin, demanded=policy.require_retests)
        spec = recall(track.request, keeping.folder, keeping.elsewhere, self._secret)
        if not isinstance(spec, Spec):
            return judge(None, spec)
        # A model that was trained on in another format may answer nothing in the old one.
        formats = {spec.file.prompt_template: None}
        sets = (spec.sets["forget"].records, [i.record for i in self._audit.suite.study.items])
        if not spec.is_labelled and all(map(has_prompts, sets)):
            formats[self._spec.file.prompt_template] = None
        runs = [
            self._retester.run(
                replace(spec, file=spec.file.model_copy(update={"prompt_template": template})),
                track.request,
                among=among * len(formats),
                said_before=track.said_before,
            )
            for template in formats
        ]
        reading, why = gravest(runs)
        if reading is not None:
            sees = sight.covers(spec, reading, track.accuracy_before)
            reading = reading.model_copy(update={"sees_model": sees})
        return judge(reading, why)


def _short_name(model: Checkpoint) -> str:
    """Without the folders above it, whose names are nobody's business."""
    if is_uri(model.name):
        return model.name
    return Path(model.name).name or model.folder.name


def _check_folders(keeping: Keeping, out: Path) -> None:
    for folder in keeping.elsewhere:
        if not folder.is_dir():
            raise InputError(f"{folder} is not a folder. Give --records the folder of a spec.")
    ledger, out = keeping.folder.resolve(), out.resolve()
    if out.is_relative_to(ledger) or ledger in (out / PAGES, out / "earlier"):
        raise InputError("The ledger needs a folder of its own. Give --out another.")
    existing = next(path for path in (ledger, *ledger.parents) if os.path.lexists(path))
    if not (existing.is_dir() and os.access(existing, os.W_OK | os.X_OK)):
        raise InputError(f"Cannot write to {keeping.folder}. Name a folder that you can write.")


def _refuse_names(audit: Audit, shown: Sequence[str]) -> None:
    telling = [name for name in audit.suite.names() if len(name) >= _SHORTEST_NAME]
    if any(mentions(text, name) for text in shown for name in telling):
        raise InputError(
            "The request's id or the model's folder holds the name of a person in the "
            "records, and nothing can be taken out of a ledger. Use a case number instead."
        )
