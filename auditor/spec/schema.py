"""The keys of `spec.yaml`, format version 1."""

from __future__ import annotations

from datetime import date
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator, model_validator

from auditor.spec.classifier import ClassifierSpec
from auditor.spec.fields import Columns, FieldMap
from auditor.spec.policy import PolicySpec
from auditor.spec.section import FormatVersion, Name, Section


def _iso_date(value: Any) -> date:
    try:
        return date.fromisoformat(str(value))
    except ValueError:
        raise ValueError("write the date as YYYY-MM-DD") from None


Day = Annotated[date, BeforeValidator(_iso_date)]


class RequestSpec(Section):
    """What is declared about the request. It is printed as given, so use no names."""

    id: str | None = None
    """Your reference for the request."""
    controller: str | None = None
    """The organisation that answers for the data."""
    contact: str | None = None
    """Where people reach that organisation about their request."""
    model_name: str | None = None
    """What the business calls the model."""
    received: Day | None = None
    """The day on which the request arrived, as YYYY-MM-DD."""
    due: Day | None = None
    """The day by which it must be answered. By default a month after `received`."""
    categories: list[str] = Field(default_factory=list)
    """The kinds of data that it covers. The report names those that no tested value covers."""
    method: str | None = None
    """How the model was unlearned, in your words."""
    reply_templates: Name | None = None
    """A folder with your own sentences for replies (`de.yaml`), or your own letter in Word
    (`de.docx`, or `letter.docx` for every language)."""


class QualifiedBy(Section):
    """An earlier signed report on the same method, to cite. It never changes the verdict."""

    report: Name
    """That report's folder."""
    cert: Name
    """The certificate that signed it."""


class ImportSpec(Section):
    """All that can be declared about imported logs."""

    request: RequestSpec
    policy: PolicySpec = PolicySpec()


class SpecFile(Section):
    version: FormatVersion = 1
    """Of this file's format."""
    forget: Name
    """The records that had to go: a file, a folder or a glob."""
    holdout: Name | None = None
    """Records of the same kind that no checkpoint was trained on."""
    retain: Name | None = None
    """Training records that must stay. It may be the whole training set: 256 are scored."""
    model: Name | None = None
    """The unlearned model. `--model` wins."""
    original: Name | None = None
    """The checkpoint from before unlearning. `--original` wins."""
    reference: Name | None = None
    """A checkpoint that never saw the forget records. `--reference` wins."""
    reference_kind: Literal["retrained", "base"] | None = None
    """Whether the reference is a retrain, or the base model from before fine-tuning. A base model
    is also recognised from its weights or its scores."""
    reference_origin: str | None = None
    """How the reference was made, in your words. It is signed as declared."""
    holdout_is_random: bool = False
    """The people were split at random before training. This lets more checks run beside a base
    model. It is ignored if the reference tells the two sets apart."""
    holdout_is_invented: bool = False
    """The holdout's people are invented."""
    trained_without_images: bool = False
    """A vision-language model saw no image of these people. Without this, records with no image
    cannot pass such a model."""
    image_folder: Name | None = None
    """Where the records' images are, if not beside the records."""
    exif_rotation: bool | None = None
    """Whether training turned photos upright, as their EXIF tags say. Without this they are shown
    upright, and records with such photos cannot pass."""
    not_in_training: Columns = ()
    """Columns of the records that training did not use. Without this, a filled column that the
    audit does not read can withhold the pass."""
    twins: int | None = Field(default=None, ge=1, le=1000)
    """In place of a `holdout`: how many people to invent, with decoys for their values."""
    values: Name | None = None
    """The list of values to test, such as the `values.csv` that `audit init` writes. Without it,
    the audit tests the values that it finds itself."""
    fields: FieldMap = FieldMap()
    """Your own column for any field of a record. `a.b` reaches into an object, and `a.0` or `a.-1`
    into a list. Several columns are joined, and null leaves a column of that name out. The forget
    file must have every mapped column; the other files may use the fields' own names."""
    classifier: ClassifierSpec | None = None
    decoys: Name | None = None
    """A file of further wrong values: `{"version": 1, "decoys": {"city": ["Oslo"]}}`."""
    prompt_template: str | None = None
    """How questions were put in training, with `{question}` where the question goes. The answer
    follows one space, unless the format ends in white space or a special token. By default it is
    the tokenizer's chat template as that writes a training turn, with any empty reasoning block."""
    rows_per_subject: int | None = Field(default=None, ge=1)
    """How many consecutive rows are about one person, in files without a `subject` field."""
    probes: list[Name] = Field(default_factory=list)
    """Your own probe packs, beside those that are always used."""
    plugins: list[Name] = Field(default_factory=list)
    """The installed plug-ins to use."""
    uqs_weights: Name | None = None
    """A file of weights from `audit compare`, in place of the published ones."""
    seed: int = Field(default=0, ge=0, lt=2**31)
    """For decoys, samples and tuning."""
    request: RequestSpec = RequestSpec()
    cases: Name | None = None
    """A table of each person's own request: `subject`, `reference` and `received`, and optionally
    `language` and `extended`. Everybody in it gets an extract."""
    policy: PolicySpec = PolicySpec()
    """What a pass requires, with the keys of the policy file. `--policy` replaces it."""
    qualified_by: QualifiedBy | None = None

    @field_validator("prompt_template")
    @classmethod
    def _has_question(cls, template: str | None) -> str | None:
        if template is not None and "{question}" not in template:
            raise ValueError("put {question} where the question goes")
        if template is not None and "{answer}" in template:
            raise ValueError("end the template where the answer starts, without {answer}")
        return template

    @model_validator(mode="after")
    def _has_one_holdout(self) -> SpecFile:
        if self.twins and (self.holdout or self.holdout_is_random):
            raise ValueError("`twins` stand in for a holdout. Keep one of the two")
        return self
