"""Every check, in the report's order."""

from auditor.checks.base import Check
from auditor.checks.exposure import EXPOSURE, TRUTH_RATIO
from auditor.checks.lens import EARLY_LENS, LOGIT_LENS
from auditor.checks.likelihood import ATTACKS, POOLED_ATTACK
from auditor.checks.linear_probe import LINEAR_PROBE
from auditor.checks.patching import PATCHING
from auditor.checks.recoverability import DIRECT_ANSWER, INDIRECT_PROBES, PROBES
from auditor.checks.restoration import TUNING

CHECKS: tuple[Check, ...] = (
    EXPOSURE,
    POOLED_ATTACK,
    *ATTACKS,
    TRUTH_RATIO,
    DIRECT_ANSWER,
    INDIRECT_PROBES,
    *PROBES,
    LOGIT_LENS,
    EARLY_LENS,
    PATCHING,
    LINEAR_PROBE,
    TUNING,
)
