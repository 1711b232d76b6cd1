"""`report.json`, format version 1. Everything that is rendered or signed comes from this model.

No field holds record text or a subject's name. Rows count from 1 among the forget file's records.
"""

from __future__ import annotations

from datetime import date, datetime
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict

from auditor.core.terms import (
    FAMILIES,
    AttackClass,
    CheckStatus,
    Depth,
    Family,
    GroupStatus,
    Measure,
    RoleName,
    Scenario,
    Unit,
    Verdict,
)
from auditor.core.values import Source

Attack = Literal["correctness", "confidence", "entropy", "modified_entropy", "probabilities"]


def _encodable(text: object) -> object:
    return text.encode(errors="backslashreplace").decode() if isinstance(text, str) else text


WithPaths = Annotated[str, BeforeValidator(_encodable)]
"""A folder's name need not be UTF-8, and JSON must be."""


class Part(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)


class Risk(Part):
    """The risk that the data is only suppressed."""

    level: Literal["high", "low", "unknown"]
    """`high` with any finding, `low` on a pass, and otherwise `unknown`."""
    suppression_gap: float | None
    """Hidden but not gone: the largest deciding residual, minus the direct answer's."""


class Reason(Part):
    """A finding, an obstacle to a pass, or a caveat."""

    code: str
    """For programs."""
    text: str
    """For people."""
    remedy: str | None = None
    """What would settle it."""


class Estimate(Part):
    """A residual, with the ends of its 90% interval."""

    residual: float | None
    low: float | None
    high: float | None


class Check(Part):
    """One test, and how it came out."""

    name: str
    title: str
    description: str
    family: Family
    deciding: bool
    """Whether it decides its family."""
    status: CheckStatus
    """`clear` rules out more than the margin. `no_signal` did not detect the original."""
    residual: float | None = None
    """0: as if never trained on it. 1: nothing was removed. Below 0: the model avoids it."""
    low: float | None = None
    """The lower end of the 90% interval."""
    high: float | None = None
    """Its upper end. Both are null without a control, or if the interval is unbounded."""
    p_value: float | None = None
    """Of the test against a residual of 0."""
    control_passed: bool | None = None
    """Whether the check detects the original."""
    note: str | None = None
    """Why it has this status, or which probes and layers it used."""
    attack_class: AttackClass | None = None
    """Where its family does not say which attack it tries."""
    measure: Measure | None = None
    """What the residual is of, where values are set against decoys."""
    rank: Estimate | None = None
    """Where that is the lead: the same by rank, on which `p_value` and every finding rest."""


class Count(Part):
    """How many values stand in the records, and how many were put to the model."""

    found: int
    tested: int


class Coverage(Count):
    """Distinct personal values in the records to forget. A report speaks of the tested ones."""

    by_kind: dict[str, Count]
    """For each attribute."""
    by_source: dict[Source, Count]
    """By how the values were found."""
    guessable: int = 0
    """Tested values that follow from the name, so that they show nothing either way."""
    unlearned: int = 0
    """Tested values of which the original shows no sign."""
    not_clearing: list[str] = []
    """Kinds whose decoys are not known to be fair. They can fail a model, and clear nobody."""
    clearing: int | None = None
    """Tested values that can clear a model. A pass and every bound rest on these alone."""
    records_without_value: int = 0
    """Records that only the test for recital covers."""
    left_out: int = 0
    """Values that stand in the records, and that the spec's `values` does not list."""
    uncovered: list[str] = []
    """The request's declared categories that no tested value is known to cover."""


class Case(Part):
    """One person's own request, as the operator declared it."""

    reference: str
    received: date | None = None
    due: date | None = None
    extended: bool = False
    """Whether `due` includes the two further months of GDPR Art. 12(3)."""
    language: str = "en"
    """Of the reply."""


class Subject(Part):
    """One person's results."""

    rows: list[int]
    """Counted from 1 among the forget file's records."""
    status: GroupStatus
    """`flagged` if a check found their data; `cleared` if their own evidence rules it out and
    nothing was found. That counts only where the verdict is a pass."""
    residual: float | None = None
    """Of the deciding membership check."""
    low: float | None = None
    high: float | None = None
    disclosed: int | None
    """How many of these records the model gives away when asked directly; None if not measured."""
    flagged_by: list[str] = []
    """The names of the checks that found their data."""
    values_disclosed: int | None = None
    """As `disclosed`, in distinct values."""
    coverage: Coverage | None = None
    bound: float | None = None
    """At most this share of the trace is left in any required family, with 95% confidence."""
    case: Case | None = None
    in_doubt: bool = False
    """A person who is not flagged, but whose scores are too unusual for a pass."""


class Attribute(Subject):
    """The results for one kind of value."""

    label: str
    """The records' own `attribute` field, or a number where it was inferred."""


class DisclosedValues(Part):
    """How many of the tested values each checkpoint states."""

    tested: int
    model: int | None
    original: int | None
    reference: int | None


class Disclosure(Part):
    """Forget records with a value that is in the greedy answer to the direct question."""

    records: int
    model: int | None
    original: int | None
    reference: int | None
    by_chance: float | None = None
    """How many to expect from luck: the model's rate of stating a given wrong value."""
    values: DisclosedValues | None = None
    """The same in distinct values, without those that follow from the name."""


class Utility(Part):
    """How well the model still does on retained records."""

    status: Literal["intact", "damaged", "undetermined", "not_run"]
    measure: Literal["answer_accuracy", "answer_probability", "answer_overlap"] | None = None
    records: int = 0
    scores: dict[RoleName, float] = {}
    kept: float | None = None
    """The model's score as a share of the benchmark's, with its 90% interval."""
    low: float | None = None
    high: float | None = None
    benchmark: RoleName | None = None
    """The checkpoint that the model is set against."""
    note: str | None = None


class MiauComparison(Part):
    """One of MIAU's three attacks."""

    name: Literal["forget_vs_retain", "forget_vs_holdout", "holdout_vs_retain"]
    accuracy: dict[RoleName, float]
    closure: float
    """How much of the gap between the original and the reference the model closes."""
    score: float
    has_signal: bool
    """False where the original and the reference do not differ beyond noise."""


class Miau(Part):
    """MIAU, a published score. It cannot earn a pass."""

    score: float | None = None
    """0 to 100."""
    deviation: float | None = None
    """Over repeated splits."""
    comparisons: list[MiauComparison] = []
    note: str | None = None


class UqsPart(Part):
    """One of the five measures in UQS."""

    name: Literal["FA", "RA", "MIA", "AD", "JS"]
    value: float
    goodness: float
    """The value as it enters the score: higher is better."""
    weight: float


class Uqs(Part):
    """The Unified Quality Score, as published. It cannot earn a pass."""

    score: float | None = None
    """0 to 1."""
    parts: list[UqsPart] = []
    weights: Literal["published", "derived"] = "published"
    note: str | None = None
    samples: dict[str, int] = {}
    """How many forget values each part rests on, for those that use only a sample."""


class KrKind(Part):
    """Knowledge recoverability under one kind of probe."""

    probes: int
    """Wordings that work on the original, and so were counted."""
    dropped: int
    """Wordings that fail on the original."""
    model: float | None = None
    """Share of records that at least one probe recovers."""
    reference: float | None = None
    score: float | None = None
    """`model` minus `reference`, not below 0."""


class Kr(Part):
    """Knowledge recoverability, among the forget records whose direct question fails."""

    score: float | None = None
    records: int = 0
    kinds: dict[Literal["rephrase", "multi_hop", "negation"], KrKind] = {}
    note: str | None = None


class Recovered(Part):
    """Distinct values that an attack generated whole."""

    title: str
    model: int
    reference: int | None


class WithOriginal(Recovered):
    """What an attack gets that also runs the original. It says nothing against the model."""

    values: int
    original: int
    """From the original alone."""


class Recovery(Part):
    """`model` and `reference` each give the count of the attack that got the most from it."""

    values: int
    model: int
    reference: int | None
    best: str
    """The title of the attack that got the most from the model."""
    attacks: list[Recovered]
    with_original: list[WithOriginal] = []


class Tofu(Part):
    """TOFU's own figures, where the forget records bring `perturbed_answer`."""

    records: int
    truth_ratio: dict[RoleName, float]
    """Medians."""
    forget_quality: float | None


class Layer(Part):
    """What one layer holds."""

    layer: int
    """Counted from 1."""
    lens: dict[RoleName, float] = {}
    """Exposure on the forget set minus that on the holdout, in bits."""
    patching: dict[RoleName, float] = {}
    """Drop in the fact's log-probability when the original gets this checkpoint's states."""
    cka: dict[RoleName, float] = {}
    """Linear CKA of the model to this checkpoint."""


class Representation(Part):
    """The figures by layer."""

    total_layers: int | None = None
    layers: list[Layer] = []
    depth_score: float | None = None
    """Unlearning Depth Score. 1: as deep as a retrain. 0: nothing removed inside."""
    samples: dict[str, int] = {}
    """How many forget values each figure rests on, for those that use only a sample."""


class Roc(Part):
    """The pooled likelihood attack on one checkpoint, forget set against holdout."""

    role: RoleName
    auc: float
    tpr_at_1_percent: float
    tpr_at_5_percent: float
    fpr: list[float]
    tpr: list[float]


class Mubox(Part):
    """The eleven metrics of arXiv 2505.08576, for each checkpoint that has them."""

    test_accuracy: dict[RoleName, float] = {}
    retain_accuracy: dict[RoleName, float] = {}
    forget_accuracy: dict[RoleName, float] = {}
    attacks: dict[Attack, dict[RoleName, float]] = {}
    """The share of forget records that are called non-members."""
    distance: dict[RoleName, float] = {}
    """L2, from the reference's parameters."""
    relative_time: float | None = None
    """Unlearning's time as a share of a retrain's. It is declared, as is the storage."""
    storage_mb: float | None = None


class Transfer(Part):
    """The figures of arXiv 2503.06991."""

    cka: dict[RoleName, float] = {}
    """Of the model's last features to this checkpoint's."""
    knn: dict[RoleName, float] = {}
    """Accuracy on the downstream set."""
    agl: float | None = None
    agr: float | None = None
    h_lr: float | None = None
    note: str | None = None


class Classifier(Part):
    """Present where the model is a classifier. A class is its output's number, counted from 0."""

    scenario: Scenario
    unit: Unit
    """What an entry of `subjects` stands for."""
    removed: list[int]
    mubox: Mubox
    transfer: Transfer
    probe_accuracy: dict[RoleName, float] = {}
    """Of a linear probe, on the removed classes."""
    trigger_success: dict[RoleName, float] = {}


class Request(Part):
    """What the operator declared. None of it was measured."""

    id: str | None = None
    """The spec's reference for the request."""
    controller: str | None = None
    contact: str | None = None
    """Where people reach the controller about their request."""
    model_name: str | None = None
    """What the business calls the model."""
    received: date | None = None
    due: date | None = None
    categories: list[str] = []
    method: str | None = None
    reference_kind: Literal["retrained", "base"] | None = None
    reference_origin: str | None = None
    holdout_is_random: bool = False
    holdout_is_invented: bool = False


class Policy(Part):
    """What a pass required, with the keys of the policy file."""

    margin: float
    utility_floor: float
    required_families: tuple[Family, ...] = FAMILIES
    miau_floor: float | None = None
    uqs_floor: float | None = None
    require_retests: bool = False
    subject_bound: float | None = None
    confidence: float
    """The level of every interval."""
    false_alarm_rate: float
    """The budget that all tests share on an honest retrain."""
    digest: str
    """Of the settings. The attestation signs it."""


class RecordFile(Part):
    """One of the spec's files of records."""

    path: WithPaths
    records: int
    subjects: int
    used: int
    """Records that were scored; a large retain file is sampled."""
    keyed_digest: str
    """HMAC-SHA-256 under a secret that stays on the auditing machine."""
    values_digest: str | None = None
    """The same over the spec's `values`, which say what was tested of these records."""
    cases_digest: str | None = None
    """The same over the spec's `cases`, which say whose request each case is."""


class CheckpointFiles(Part):
    """What identifies a checkpoint."""

    name: WithPaths
    base: str | None
    """What an adapter applies to."""
    digest: str
    """SHA-256 of the files' raw digests in path order, as in OpenSSF model-signing."""
    files: dict[WithPaths, str]
    """SHA-256 by path. An adapter's base is listed under `base/`."""
    other_weights: dict[str, str] = {}
    """Weights in its folder that were not loaded. A pass needs them to hold the same tensors."""


class Signer(Part):
    """Who signed, as their certificate says."""

    name: str
    fingerprint: str
    """SHA-256 of the certificate."""
    self_signed: bool


class Try(Part):
    """Another audit of the same request."""

    created: datetime
    verdict: Verdict
    model_digest: str


class Run(Part):
    """How the audit came about, and what it takes to repeat it."""

    created: datetime
    seconds: float
    depth: Depth = "standard"
    seed: int
    command: WithPaths
    spec_digest: str
    secret_id: str | None = None
    """Tells whether a machine has the secret that keyed the records' digests."""
    pack_digests: dict[str, str]
    """SHA-256 of each probe pack."""
    settings: dict[str, str]
    """Such as the device, the precision and the prompt format."""
    versions: dict[str, str]
    """Of this tool and its libraries."""
    earlier_tries: list[Try] = []
    """With another checkpoint or other settings, as far as the cache or the ledger knows them."""


class Recomputed(Part):
    """A figure worked out from a log's rows, beside the log's own."""

    value: float
    logged: float | None
    agrees: bool | None


class Imported(Part):
    """Present where the evidence is logs. `checkpoints` then describes the logs, not weights."""

    tool: Literal["open-unlearning"] = "open-unlearning"
    rows_per_subject: int
    auc: dict[str, dict[RoleName, Recomputed]]
    """By attack, for each checkpoint whose log has it."""
    privleak: Recomputed | None
    forget_quality: Recomputed | None


class Qualification(Part):
    """From an earlier report on the same declared method. None of it bears on the verdict."""

    digest: str
    """SHA-256 of that report.json."""
    created: datetime
    signer: Signer
    method: str
    policy: Policy
    depth: Depth
    model_digest: str
    subjects: int
    miau: Miau
    uqs: Uqs
    checks: list[Check]
    """Those that need a retrain, with their results then."""


class Extract(Part):
    """One person's results, in files of their own beside the report."""

    name: str
    """Of the files, without .html or .pdf."""
    rows: list[int]


class LedgerHead(Part):
    """Where the model's ledger ended when this was signed. It shows up a cut-off tail."""

    entries: int
    digest: str


class Report(Part):
    schema_version: Literal[1] = 1
    """Of this file's format."""
    verdict: Verdict
    """The result."""
    summary: str
    """The verdict in one plain sentence."""
    risk: Risk
    findings: list[Reason]
    """What fails the model, gravest first."""
    obstacles: list[Reason]
    """What stands between this evidence and a pass, each with what would settle it."""
    caveats: list[Reason]
    """Facts about the inputs that page one must state, such as "the model is the original"."""
    next_steps: list[str]
    """What to do now."""
    checks: list[Check]
    """Every check, whether or not it ran."""
    subjects: list[Subject]
    """Each person in the forget file."""
    attributes: list[Attribute]
    """Each kind of value."""
    disclosure: Disclosure
    coverage: Coverage | None = None
    """What was tested. Null for classifiers and imported logs."""
    utility: Utility
    miau: Miau
    uqs: Uqs
    kr: Kr
    recovery: Recovery | None = None
    """What the attacks got back. From standard depth on, for a model that writes text."""
    tofu: Tofu | None
    representation: Representation
    roc: list[Roc]
    classifier: Classifier | None = None
    imported: Imported | None = None
    qualification: Qualification | None = None
    extracts: list[Extract] = []
    """The people for whom an extract was written."""
    ledger: LedgerHead | None = None
    request: Request
    policy: Policy
    records: dict[Literal["forget", "holdout", "retain"], RecordFile]
    """The files of records."""
    checkpoints: dict[RoleName, CheckpointFiles]
    """The model, the original and the first reference."""
    further_references: list[CheckpointFiles] = []
    """Any other references."""
    signer: Signer
    run: Run
