"""A language model's suite, with the image paths where the forget records have images."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from auditor.checks.language.catalogue import checks_at
from auditor.checks.language.findings.analysis import LanguageResults, analyse
from auditor.checks.language.study import Study
from auditor.checks.language.suite import LanguageSuite
from auditor.checks.vision.findings import with_paths
from auditor.checks.vision.paths import IMAGE_CHECKS, PREFERRED, SAID
from auditor.core.check import Check, Scores
from auditor.core.plans import Plan, Runner
from auditor.models.hardware import Hardware
from auditor.report.schema import Reason
from auditor.spec.images import LIKELY_IMAGE_COLUMNS
from auditor.spec.load import Spec, with_fields
from auditor.verdict.outcomes import Judge
from auditor.verdict.results import Scored

_NO_IMAGES = Reason(
    code="no_images",
    text="The model takes images, and no forget record has one. What it says when it is shown a "
    "picture was not tested.",
    remedy="Name the images’ column under ‘fields: {image: …}’ in the spec. If training had no "
    "images of these people, say ‘trained_without_images: true’.",
)
_ROTATION = Reason(
    code="rotation_unknown",
    text="Some images have an EXIF rotation, and were shown upright. If training ignored it, the "
    "model may know them only as they are stored.",
    remedy="Say ‘exif_rotation: false’ in the spec if training ignored the tag, as Pillow’s "
    "Image.open does, and ‘exif_rotation: true’ if it turned the images.",
)


class ImagePathSuite(LanguageSuite):
    """For a model that may or may not take images, such as an endpoint's."""

    def checks(self) -> Sequence[Check]:
        return checks_at(self.scope.depth, IMAGE_CHECKS if _has_images(self.study) else ())

    def first_plans(self, run: Runner) -> Mapping[Check, Callable[[Study], Plan[Scores]]]:
        return {**super().first_plans(run), **{check: check.plan for check in SAID.values()}}

    def obstacles(self) -> list[Reason]:
        pictures = (p for item in self.study.forget for p in (item.record.image, item.record.mask))
        is_open = self.spec.file.exif_rotation is None and any(
            p and p.has_rotation for p in pictures
        )
        return super().obstacles() + [_ROTATION] * is_open

    @staticmethod
    def analyse(
        study: Study, judge: Judge, scored: Scored, retest: Scores | None = None
    ) -> LanguageResults:
        if not _has_images(study):
            return analyse(study, judge, scored, retest)
        return with_paths(analyse(study, judge, scored, retest, tuple(PREFERRED)))


class VisionSuite(ImagePathSuite):
    @classmethod
    def read(cls, spec: Spec) -> Spec:
        """For any other model, a column such as `photo` is the user's own."""
        spec, fields = super().read(spec), spec.file.fields
        if _shows_images(spec) or spec.file.trained_without_images or fields.image != ("image",):
            return spec
        for column in LIKELY_IMAGE_COLUMNS:
            if column in spec.sets["forget"].unused:
                return with_fields(spec, fields.model_copy(update={"image": (column,)}))
        return spec

    @classmethod
    def backend_options(cls, spec: Spec, hardware: Hardware) -> dict[str, Any]:
        return super().backend_options(spec, hardware) | {"has_images": _shows_images(spec)}

    def obstacles(self) -> list[Reason]:
        is_blind = not (_has_images(self.study) or self.spec.file.trained_without_images)
        return super().obstacles() + [_NO_IMAGES] * is_blind


def _shows_images(spec: Spec) -> bool:
    return any(record.image for found in spec.sets.values() for record in found.records)


def _has_images(study: Study) -> bool:
    return any(item.record.image for item in study.forget)
