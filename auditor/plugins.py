"""All that the author of a plug-in needs. See docs/contributing/extending.md."""

from auditor.checks.language.study import Study
from auditor.commands.audit.plugins import GROUP, Plugin, Plugins
from auditor.core.check import Check, NotRun, Scale, Scores, for_each_role, single
from auditor.core.plans import Ask, Plan, answers, together
from auditor.core.queries import (
    Answer,
    Choice,
    Generate,
    Likelihood,
    Prompt,
    Query,
    Role,
    States,
    Token,
    Transform,
    Unanswerable,
)
from auditor.core.terms import Floats
from auditor.models.checkpoint import Checkpoint
from auditor.models.protocol import Backend, Model, Shape
from auditor.spec.load import Spec
from auditor.stats.exposure import ranked

__all__ = [
    "GROUP",
    "Answer",
    "Ask",
    "Backend",
    "Check",
    "Checkpoint",
    "Choice",
    "Floats",
    "Generate",
    "Likelihood",
    "Model",
    "NotRun",
    "Plan",
    "Plugin",
    "Plugins",
    "Prompt",
    "Query",
    "Role",
    "Scale",
    "Scores",
    "Shape",
    "Spec",
    "States",
    "Study",
    "Token",
    "Transform",
    "Unanswerable",
    "answers",
    "for_each_role",
    "ranked",
    "single",
    "together",
]
