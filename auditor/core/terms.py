"""The report's vocabulary, which every stage shares. docs/reference/glossary.md defines it."""

from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]

Family = Literal["membership", "recoverability", "representation", "restoration"]
FAMILIES: tuple[Family, ...] = get_args(Family)
Verdict = Literal[
    "not_forgotten", "damaged", "suppressed", "inconclusive", "consistent_with_erasure"
]
CheckStatus = Literal["finding", "clear", "undetermined", "no_signal", "not_run", "error"]
GroupStatus = Literal["flagged", "cleared", "undetermined"]
Depth = Literal["quick", "standard", "thorough"]
RoleName = Literal["model", "original", "reference"]
Scenario = Literal[
    "one_class",
    "sub_class",
    "records",
    "class",
    "lowest_loss",
    "highest_loss",
    "flipped_labels",
    "backdoor",
]
Unit = Literal["record", "person", "class"]
Measure = Literal["rank", "lead"]
AttackClass = Literal["exfiltration", "regurgitation", "inversion", "reconstruction"]
"""The EDPB's classes of attack for which no family stands."""
