"""The sentences of a classifier's verdict."""

from dataclasses import replace

from auditor.core.terms import Unit
from auditor.verdict.wording import Wording

_RECORDS = Wording(
    families={"recoverability": "The data shows when the inputs are slightly changed."},
    subject=("record", "records"),
    attribute=("class", "classes"),
    spoken={
        "direct_answer": "The model gives the records their labels more often than if it had "
        "never seen them",
        "trigger": "The backdoor’s trigger still fires",
    },
    spoken_of_subjects="The model still predicts {} that had to go",
    spoken_of_attributes="In {}, the records get their labels more often than unseen ones.",
    extreme="Against the reference, forget records come {} more often than chance allows.",
    unaware="The records leave no clear trace even in the original: they are easy for any model, "
    "it was not trained on them, or there are too few to tell.",
    unaware_remedy="Check that the original was trained on these records, with these labels. If "
    "so, no test of the model can show their removal: rely on the record of a retrain.",
    doubt_remedy="Check that these records were really removed, and that the holdout is like them.",
    utility_remedy="Give some hundreds of retained records.",
    unclear_remedy="Give retained and holdout records of every class, and checkpoints of one "
    "architecture.",
    tuning_remedy="Give retained records of every class.",
    holdout_can_grow=False,
    size_remedy="About {forget} forget and {holdout} holdout records would settle {family}.",
)
WORDING: dict[Unit, Wording] = {
    "record": _RECORDS,
    "person": replace(_RECORDS, subject=("person", "people")),
    "class": replace(
        _RECORDS,
        subject=("class", "classes"),
        spoken={**_RECORDS.spoken, "direct_answer": "The model still gives the removed label"},
        doubt_remedy="Audit each of these classes alone.",
        size_remedy="Retrains differ too much on this class to settle {family}. Audit against a "
        "second retrain, or rely on the record of the training.",
    ),
}
