"""Tells suppression from erasure in unlearned models. These names are the whole public interface."""

from auditor.api import audit, verify
from auditor.errors import AuditError, InputError

__all__ = ["AuditError", "InputError", "audit", "verify"]
