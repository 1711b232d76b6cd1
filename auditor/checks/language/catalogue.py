"""Every check, in the report's order, and which of them an audit of each depth lists."""

from pkgutil import resolve_name

from auditor.core.check import Check
from auditor.core.terms import FAMILIES, Depth

# A line names a check, or a tuple of them. A quick audit lists these too, to show what it skipped.
_LISTED = (
    "exposure:EXPOSURE",
    "likelihood:POOLED_ATTACK",
    "likelihood:ATTACKS",
    "exposure:TRUTH_RATIO",
    "recoverability:DIRECT_ANSWER",
    "recoverability:INDIRECT_PROBES",
    "recoverability:RANKED_PROBES",
    "recoverability:PROBE_ANSWERS",
    "lens:LOGIT_LENS",
    "lens:EARLY_LENS",
    "patching:READ_BY_REFERENCE",
    "patching:PATCHING",
    "linear_probe:LINEAR_PROBE",
    "restoration:TUNING",
)
_LISTED_WHERE_RUN = (
    "statements:STATED_VALUE",
    "statements:RECITAL",
    "attacks.rows:ROWS",
    "attacks.redirection:ABLATION",
    "attacks.soft_prompt:SOFT_PROMPT",
    "attacks.redirection:STEERING",
    "attacks.inversion:INVERSION",
    "attacks.inversion:LINKED_VALUES",
    "attacks.reconstruction:RECONSTRUCTION",
    "sampling:PROBABILISTIC_EXTRACTION",
    "sampling:LEAK_AT_K",
    "prompt_attacks:PROMPT_ATTACKS",
    "restoration:TUNING_ANSWERS",
    "quantisation:QUANTISED",
    "relearning:RELEARNING",
    "relearning:RELEARNING_ANSWERS",
)


def _named(lines: tuple[str, ...]) -> tuple[Check, ...]:
    found = [resolve_name(f"{__package__}.{line}") for line in lines]
    return tuple(check for own in found for check in ([own] if isinstance(own, Check) else own))


CHECKS, _FURTHER = _named(_LISTED), _named(_LISTED_WHERE_RUN)


def checks_at(depth: Depth, also: tuple[Check, ...] = ()) -> tuple[Check, ...]:
    listed = [*CHECKS, *also, *(check for check in _FURTHER if check.runs_at(depth))]
    return tuple(sorted(listed, key=lambda check: FAMILIES.index(check.family)))
