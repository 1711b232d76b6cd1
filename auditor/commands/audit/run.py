"""The `audit` command: from the spec to the signed report."""

from __future__ import annotations

from auditor.commands.audit.audit import Audit
from auditor.commands.audit.options import Options
from auditor.commands.audit.tagging import check_taggable, tag_version
from auditor.core.errors import InputError
from auditor.core.queries import Role
from auditor.engine.forecast import Forecast
from auditor.engine.local import Progress
from auditor.report.schema import Report
from auditor.signing.folder import keep_earlier
from auditor.signing.keys import load_identity
from auditor.signing.publish import publish, publishing
from auditor.spec.load import Spec


def run_audit(spec: Spec, options: Options, progress: Progress) -> Report:
    with publishing(options.out, options.key, options.cert, options.timestamp_url) as identity:
        if spec.file.policy.require_retests:
            raise InputError(
                f"{options.policy or spec.path}: `require_retests` demands that earlier requests "
                "are re-tested, which takes a ledger. Audit with `audit history add`."
            )
        if options.tag_version:
            check_taggable(options.model or spec.checkpoint(Role.MODEL))
        audit = Audit(spec, options, progress)
        keep_earlier(options.out, note=progress.note)
        examination = audit.examine()
        progress.stage("Writing the report")
        report = audit.with_earlier_tries(audit.report(examination, identity.signer))
        publish(report, identity, options.out, audit.replies)
        if options.tag_version:
            tag_version(report, options.out)
        return report


def dry_run(spec: Spec, options: Options, progress: Progress) -> Forecast:
    """Check the inputs as an audit does, without making this machine's own key."""
    if options.key or options.cert:
        load_identity(options.key, options.cert, options.timestamp_url)
    return Audit(spec, options, progress).forecast()
