"""Restoration: rounding the weights can round a small unlearning update away (arXiv 2410.16454).

The blocks' linear layers and experts are rounded to 2^bits even levels between the lowest and the
highest weight of each group of inputs. Embeddings, norms, the head and routers stay as they are.
"""

from __future__ import annotations

from auditor.checks.language.lineup import Panel
from auditor.checks.language.recoverability import direct_question, few_decoys
from auditor.checks.language.study import Study
from auditor.checks.language.ways import Way, tried
from auditor.core.check import Check, Scores
from auditor.core.plans import Plan
from auditor.core.queries import Quantisation

_GROUP = 128


def _checks(bits: int) -> tuple[Check, Check]:
    rounding = Quantisation(bits, _GROUP)

    def said(study: Study) -> Plan[Scores]:
        decoys = few_decoys(study)
        asked = {item: direct_question(item, decoys.get(item, ())) for item in study.tested}
        after = dict.fromkeys(asked, (rounding,))
        return tried(study, {"": Way(f"{bits}-bit quantisation", asked, after=after)})

    return (
        Check(
            f"quantised_{bits}_bit",
            "restoration",
            f"{bits}-bit quantisation",
            f"How highly the model ranks the true value once its weights are rounded to {bits} "
            "bits, as is common before deployment.",
            lambda study: Panel(study).after(rounding),
            depth="thorough",
        ),
        Check(
            f"quantised_{bits}_bit_answers",
            "restoration",
            f"Answers after {bits}-bit quantisation",
            "Whether the model then states the fact when simply asked for it.",
            said,
            generated=True,
            depth="thorough",
        ),
    )


QUANTISED = (*_checks(8), *_checks(4))
