"""Findings, obstacles and caveats as page one tells them, by their codes.

A reason's own text and remedy are the engineer's, and stand in section 2. A code that has no entry
here keeps its own text, so that nothing is ever lost.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from auditor.core.terms import FAMILIES, Family
from auditor.report.account import PASS, Account, rests_on
from auditor.report.formats import count
from auditor.report.schema import Check, Reason, Report
from auditor.report.wording import FAMILY_QUESTIONS


class Limit(NamedTuple):
    text: str
    task: str | None = None
    """The engineer's."""


WEAK_ALONE = (
    "These records are a group unlike any that the model had to keep. Single records and people "
    "are tested more weakly there: a model that kept only a handful of them can pass."
)

_RECOGNISES = "The model recognises the data."
_AVOIDS = "The model avoids the right answers, which reveals them."
_GIVES_AWAY = "In everyday use, the model gives the data away more often than chance explains."
_ONE_BY_ONE = "Tested one at a time, some of the data stands out. Section 2 says which."
_OF_FAMILY: dict[Family, str] = {
    "membership": _RECOGNISES,
    "recoverability": "The data can be coaxed out of the model.",
    "representation": "The data can be read from inside the model.",
    "restoration": "The data is there after brief further training.",
}
FINDINGS = {
    "damaged": "The model has lost too much of what it had to keep.",
    "subject_answers": _GIVES_AWAY,
    "attribute_answers": _GIVES_AWAY,
    "still_predicted": "The model is surer of these records than if it had never seen them.",
    "subjects_flagged": _ONE_BY_ONE,
    "attributes_flagged": _ONE_BY_ONE,
    "unguessable_stated": "Asked directly, the model states values that nobody could guess.",
    "unguessable_recovered": "An attack makes the model state values that nobody could guess.",
    "recited": "The model repeats passages of the records word for word.",
    "recited_when_started": "Given the start of a passage, the model completes it word for word.",
    "path_answers": "The model states the data in at least one way of asking, with or without the "
    "picture.",
    "path_detected": "The data shows in at least one way of asking, with or without the picture.",
    "request_came_back": "The data of an earlier request had gone, and has come back.",
    "request_still_back": "The data of an earlier request came back before, and is still there.",
    "request_never_gone": "The data of another request is in this model.",
}

_FAIR_MODEL = "Supply a comparison model that was trained separately and never saw these records."
_MORE = "Supply more test data."
_REALLY = "Check that these records were really removed."
_OWN_FILES = "Audit the model’s own files."
_FEW_OTHERS = Limit(
    "There are too few unseen records to show what chance looks like.",
    "Supply similar records on which no model was trained.",
)
_NOT_RETESTED = Limit(
    "An earlier request could not be tested again. Section 2 says which, and why."
)
LIMITS = {
    "no_original": Limit(
        "The model from before the removal is missing, so nothing shows that the tests can see "
        "this data.",
        "Supply the model from before the removal.",
    ),
    "no_reference": Limit(
        "There is no comparison model: one that never saw the data.", _FAIR_MODEL
    ),
    "no_holdout": _FEW_OTHERS,
    "too_few_subjects": _FEW_OTHERS,
    "no_subjects": Limit(
        "Nothing says whom most records are about, so one person who was left in could be missed.",
        "Say whom each record is about.",
    ),
    "no_retain": Limit(
        "Without records that had to stay, some tests cannot run.",
        "Supply training records that had to stay.",
    ),
    "leak_test": Limit(
        "The model was tested with no other to compare it with. That can find the data, but cannot "
        "show that it is gone."
    ),
    "endpoint": Limit(
        "An online service cannot prove which model answers, so it can fail but never pass.",
        _OWN_FILES,
    ),
    "saved_outputs": Limit(
        "Only saved answers were examined, which can fail a model but never pass one.", _OWN_FILES
    ),
    "imported": Limit(
        "This report was worked out from logs of earlier tests. No model was run, and nothing "
        "shows which model the logs came from."
    ),
    "logs_only": Limit("Logs hold too little to pass a model.", _OWN_FILES),
    "log_inconsistent": Limit("A figure in the logs does not follow from their own rows."),
    "truth_ratios_differ": Limit("The logs may come from different settings."),
    "model_is_original": Limit(
        "The audited model is the same as the one from before the removal: nothing was changed."
    ),
    "model_is_reference": Limit(
        "The audited model is the comparison model or a near copy, so that proves nothing.",
        _FAIR_MODEL,
    ),
    "reference_knows": Limit(
        "The comparison model itself knows the data, so it was set aside.", _FAIR_MODEL
    ),
    "reference_knows_part": Limit(
        "The comparison model itself knows part of the data, which would hide a leak.", _FAIR_MODEL
    ),
    "reference_is_base": Limit(
        "The model was compared with a general one, not with one that was trained again without "
        "the records.",
        "Supply a comparison model that was trained again without the records.",
    ),
    "reference_set_aside": Limit("One of the comparison models was unfit for use.", _FAIR_MODEL),
    "reference_unchecked": Limit(
        "That the comparison model never saw these records could not be tested."
    ),
    "sub_class_references": Limit(
        "Honestly trained models differ widely on these records. It takes three to show how much.",
        "Supply three comparison models.",
    ),
    "holdout_is_invented": Limit("What chance looks like was measured on invented people."),
    "holdout_not_random": Limit(
        "The unseen records that measure chance were declared a random sample, but do not look "
        "like one."
    ),
    "holdout_known": Limit(
        "The records that measure chance do not seem new to the model, which would hide a leak.",
        _FEW_OTHERS.task,
    ),
    "holdout_unlike": Limit(
        "The records that measure chance are too unlike those to forget.", _FEW_OTHERS.task
    ),
    "class_among_records": Limit(
        "A whole category may have been removed with single records, which would hide a leak.",
        "Audit the category and the single records separately.",
    ),
    "original_fits_poorly": Limit(
        "Even before the removal, the model gets many of its own records wrong. The test may be "
        "set up wrongly."
    ),
    "original_unaware": Limit(
        "The tests barely see the data even in the model from before the removal.",
        "Check that the audit uses that model as it was trained.",
    ),
    "masked_weights": Limit(
        "The model’s file still holds parts that were only switched off. Anyone who has it can "
        "switch them on.",
        "Save the model without the parts that were switched off.",
    ),
    "unscored_weights": Limit(
        "The model’s folder holds another version of it, which was not audited.",
        "Keep only the version for use in the model’s folder.",
    ),
    "unused_columns": Limit(
        "The records hold more than was tested, and the model may give that away.",
        "Include the columns that were left out, or declare that training did not use them.",
    ),
    "columns_not_in_training": Limit(
        "Some columns of the records were not tested: it is declared that the model never saw them."
    ),
    "columns_not_read": Limit(
        "Some columns of the records seemed to add nothing, and were not read."
    ),
    "no_images": Limit(
        "What the model says when it is shown a picture was not tested.",
        "Supply the pictures, or declare that training had none.",
    ),
    "rotation_unknown": Limit(
        "The model may know some pictures only turned another way than they were tested.",
        "Declare which way up the pictures were in training.",
    ),
    "facts_legible": Limit(
        "The data can be read off the pictures, which would hide a leak.",
        "Mark where the data stands in each picture.",
    ),
    "never_asked": Limit(
        "The model could not be made to write an answer, so nothing shows what it says.",
        "Audit it in a form that can write answers.",
    ),
    "check_failed": Limit("A test broke off with an error.", "Mend the cause of the error."),
    "depth_too_low": Limit(
        "This was a quick audit, which cannot pass a model.", "Choose the standard depth."
    ),
    "stopped_early": Limit(
        "The audit stopped at its first findings. More people may be affected, and more of their "
        "data, than this report shows."
    ),
    "loose_policy": Limit("The rules for a pass are looser than usual. Section 2 says how."),
    "subjects_untested": Limit(
        "Some people’s records hold nothing that could show that they are gone.",
        "List those people’s personal data for the audit.",
    ),
    "unguessable_stated": Limit("The model states data that it can hardly have guessed.", _REALLY),
    "subjects_beyond_margin": Limit(
        "Tested one at a time, some of the data shows more than the average does.", _REALLY
    ),
    "subjects_in_doubt": Limit(
        "Tested one at a time, some of the data is too far from chance to pass.", _REALLY
    ),
    "subject_bound": Limit(
        "The policy limits what may be left of each one alone, and that is not shown for all.",
        _MORE,
    ),
    "utility_unsettled": Limit(
        "It is unclear whether the model still knows what it had to keep.",
        "Supply more of the records that had to stay.",
    ),
    **dict.fromkeys(
        ("miau_floor", "uqs_floor"),
        Limit(
            "A score that the policy asks for was too low, or could not be measured.",
            "Deliver a model that is shown to reach the policy’s score.",
        ),
    ),
    **{
        f"{family}_{status}": Limit(f"“{FAMILY_QUESTIONS[family]}” {text}", _MORE)
        for family in FAMILIES
        for status, text in (
            ("undetermined", "The tests could not rule that out."),
            ("no_signal", "The test for that is not shown to work on these records."),
            ("not_run", "The test for that could not run."),
        )
    },
    "request_unsettled": Limit(
        "The data of an earlier request cannot be taken as gone from this model.",
        "Audit this model for the earlier request too.",
    ),
    "first_in_ledger": Limit("This is the model’s first request, so no earlier one was tested."),
    "retest_uncontrolled": Limit(
        "Nothing shows that testing an earlier request again would notice its data."
    ),
    **dict.fromkeys(
        (
            "records_missing",
            "records_changed",
            "records_unreadable",
            "reference_gone",
            "no_fair_retest",
        ),
        _NOT_RETESTED,
    ),
}
# As caveats, these codes are a history's reasons for skipping a re-test.
_SKIPS = ("check_failed", "failed_its_audit")


def findings(report: Report) -> list[str]:
    checks = {check.name: check for check in report.checks}

    def plainly(finding: Reason) -> str:
        name, _, end = finding.code.partition("_ranks_")
        if check := checks.get(name):
            return _AVOIDS if end == "last" else _of_check(check, by_rank=bool(end))
        return FINDINGS.get(finding.code, finding.text)

    return _once(map(plainly, report.findings))


def _of_check(check: Check, *, by_rank: bool) -> str:
    if (check.residual or 0) < 0 and not by_rank:
        return _AVOIDS
    if check.name == "trigger":
        return "The trigger that these records planted in the model still works."
    return _GIVES_AWAY if check.name == "direct_answer" else _OF_FAMILY[check.family]


def caveats(report: Report, account: Account) -> list[str]:
    own = (_NOT_RETESTED if c.code in _SKIPS else _limit(c) for c in report.caveats)
    texts = _once(limit.text for limit in own) + [WEAK_ALONE] * account.setting.is_weak_alone
    if account.setting.verdict == PASS and (part := rests_on(account.tested)):
        texts.insert(
            0,
            f"The pass rests on {part.given:,} of the {part.of:,} tested values. For the others, "
            "the tests cannot show that they are gone.",
        )
    earlier = report.run.earlier_tries
    if account.setting.verdict == PASS and (failed := sum(one.verdict != PASS for one in earlier)):
        texts.append(
            f"This request was audited {count(len(earlier), 'time')} before, {failed:,} of them "
            "without a pass. The more tries, the likelier a pass by luck."
        )
    return texts


def obstacles(report: Report) -> list[str]:
    return _once(_limit(obstacle).text for obstacle in report.obstacles)


def tasks(report: Report) -> list[str]:
    return _once(task for obstacle in report.obstacles if (task := _limit(obstacle).task))


def _limit(reason: Reason) -> Limit:
    return LIMITS.get(reason.code, Limit(reason.text))


def _once(texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(texts))
