from datetime import UTC, date, datetime, timedelta

import pytest
from blank_report import write_blank
from sample_report import sample_report

from auditor.commands.desk.reading import Trust
from auditor.commands.desk.run import write_desk
from auditor.commands.gate import officer as adding
from auditor.report import schema as s
from auditor.signing.attestation import sha256
from auditor.signing.folder import keep_earlier
from auditor.signing.keys import generate_keys, load_identity


@pytest.fixture(scope="session")
def keys(tmp_path_factory):
    def make(name):
        generate_keys(folder := tmp_path_factory.mktemp("keys"), name)
        return load_identity(folder / "key.pem", folder / "cert.pem")

    return {name: make(name) for name in ("Auditor", "Officer", "<i>Stranger</i>")}


@pytest.fixture
def office(keys, tmp_path):
    return Office(tmp_path / "reports", *keys.values())


class Office:
    """Files reports as audits and officers do. Each is an hour newer than the one before."""

    def __init__(self, root, auditor, officer, stranger):
        self.root, self.page = root, root.with_name("desk.html")
        self.auditor, self.officer, self.stranger = auditor, officer, stranger
        self.today, self._clock = date.today(), datetime.now(UTC) - timedelta(days=9)

    def audit(self, folder, verdict="consistent_with_erasure", cases=("A",), **changes):
        """A case is a reference, None, or a reference with the person's own results."""
        due = self.today + timedelta(days=changes.pop("due", -1))
        model, version = changes.pop("model", "Assistant"), changes.pop("version", "1")
        identity, own = changes.pop("identity", self.auditor), changes.pop("request", {})
        self._clock += timedelta(hours=1)
        created, sample = changes.pop("created", self._clock), sample_report(verdict)
        subjects = []
        for subject, case in zip(sample.subjects, cases, strict=False):
            reference, results = case if isinstance(case, tuple) else (case, {})
            case = reference and s.Case(reference=reference, due=due, received=date(2026, 1, 5))
            subjects.append(subject.model_copy(update={"case": case, **results}))
        digest = sha256(f"{model} {version}".encode())
        fields = {
            "subjects": subjects,
            "extracts": [s.Extract(name=f"extract-row-{p.rows[0]}", rows=p.rows) for p in subjects],
            "request": s.Request(**{"due": due, "model_name": model} | own),
            "checkpoints": {
                "model": s.CheckpointFiles(
                    name=f"run-{version}", base=None, digest=digest, files={}
                )
            },
            "run": sample.run.model_copy(update={"created": created}),
            "signer": identity.signer,
        }
        keep_earlier(self.root / folder)
        return write_blank(sample.model_copy(update=fields | changes), identity, self.root / folder)

    def countersign(self, folder, reason="Accepted", by=None):
        adding.countersign(folder, self.auditor.cert_path, by or self.officer, reason)
        return folder

    def waive(self, folder, reason="No more evidence in time", by=None):
        expires = self.today + timedelta(days=3)
        adding.waive(folder, self.auditor.cert_path, by or self.officer, reason, expires)
        return folder

    def rows(self, *, later=0, roots=None, signers=(), officers=()):
        trust = Trust([*signers, self.auditor.cert_path], [*officers, self.officer.cert_path])
        now = datetime.now().astimezone() + timedelta(days=later)
        return write_desk(roots or [self.root], self.page, trust, now)

    def statuses(self, **options):
        return [(row.reference, row.status) for row in self.rows(**options)]
