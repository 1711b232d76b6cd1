"""Whether the revisions appended to one of our PDFs add signature fields and nothing else.

pyHanko's difference analysis is not used. It lets through a new title, and a signature whose
picture covers the verdict, and its time grows with the square of the number of a PDF's tags.
"""

from __future__ import annotations

from auditor.signing.hanko import BadPdf

# isort: split
import re
from typing import Any

from defusedxml import ElementTree  # type: ignore[import-untyped]
from pyhanko.pdf_utils.generic import IndirectObject, Reference, StreamObject
from pyhanko.pdf_utils.reader import PdfFileReader

ADDED = "was added to after it was signed, and not by a countersignature alone"

_ROOT_KEYS = {"/AcroForm", "/DSS", "/Extensions", "/Metadata", "/Version"}
_FORM_KEYS = {"/Fields", "/SigFlags", "/DR", "/DA", "/Q"}
_DESCRIPTION = ("/Title", "/Author", "/Subject", "/Keywords")
_DUBLIN_CORE = "{http://purl.org/dc/elements/1.1/}"
_OBJECT = re.compile(rb"(?<![0-9])([0-9]{1,10})\s+[0-9]{1,5}\s+obj")
_NO_ZOOM = 8  # an annotation's flag, with which it outgrows its box
_MOST_OF_A_PAGE, _FOOT_OF_PAGE_ONE = 1 / 8, 1 / 5


def check_only_signed(before: PdfFileReader, after: PdfFileReader, appended: bytes) -> None:
    """Raises `BadPdf` otherwise. The signatures themselves are not validated here."""
    form = after.root["/AcroForm"]
    old_fields, fields = _listed(before.root["/AcroForm"], "/Fields"), _listed(form, "/Fields")
    added = {reference: field for reference, field in fields.items() if reference not in old_fields}
    if not (
        _others_are_untouched(before, after, appended)
        and _same(before.root, after.root, but=_ROOT_KEYS)
        and _same(before.root["/AcroForm"], form, but=_FORM_KEYS)
        and _description(before) == _description(after)
        and old_fields.keys() <= fields.keys()
        and all(map(_is_plain_signature, added.values()))
    ):
        raise BadPdf(ADDED)
    unplaced = set(added)
    pages = zip(_pages(before), _pages(after), strict=True)
    for number, (old, new) in enumerate(((o.get_object(), n.get_object()) for o, n in pages), 1):
        were, are = _listed(old, "/Annots").keys(), _listed(new, "/Annots").keys()
        if not (_same(old, new, but={"/Annots"}) and were <= are and are - were <= added.keys()):
            raise BadPdf(ADDED)
        unplaced -= are
        if _hides_results([added[reference] for reference in are - were], old, number):
            raise BadPdf(
                f"has a countersignature that could hide the results on page {number}. Sign the "
                "PDF as it was issued, in a small box in the officer's section"
            )
    # Some viewers also draw a field that no page lists.
    if any(_area(added[reference]) for reference in unplaced):
        raise BadPdf(ADDED)


def _others_are_untouched(before: PdfFileReader, after: PdfFileReader, appended: bytes) -> bool:
    """Of the objects that existed, all but those that a signature must be entered in."""
    issued = before.xrefs.total_revisions
    existing = {r.idnum for n in range(issued) for r in before.xrefs.explicit_refs_in_revision(n)}
    listed, freed = set(), set()
    for revision in range(issued, after.xrefs.total_revisions):
        references = after.xrefs.explicit_refs_in_revision(revision)
        listed |= {r.idnum for r in references}
        freed |= {r.idnum for r in references if r.generation}
        freed |= set(after.xrefs.get_xref_data(revision).freed)
    # A viewer that repairs a file also finds objects that no table lists.
    unlisted = {int(number) for number in _OBJECT.findall(appended)} - listed
    root, pages = before.root, _pages(before)
    places = [before.trailer.raw_get("/Root"), _raw(before.trailer, "/Info"), *pages]
    places += [_raw(root, "/AcroForm"), _raw(root, "/Metadata"), _raw(root["/AcroForm"], "/Fields")]
    places += [_raw(page.get_object(), "/Annots") for page in pages]
    compared_apart = {place.idnum for place in places if isinstance(place, IndirectObject)}
    for number in (listed & existing) - compared_apart:
        old, new = (reader.get_object(Reference(number, 0, reader)) for reader in (before, after))
        if isinstance(old, StreamObject) or isinstance(new, StreamObject) or old != new:
            return False
    return not after.xrefs.hybrid_xrefs_present and not (freed | unlisted) & existing


def _is_plain_signature(field: Any) -> bool:
    return (
        (entry(field, "/FT", None), entry(field, "/Subtype", "/Widget")) == ("/Sig", "/Widget")
        and "/V" in field
        and not {"/A", "/AA", "/Kids", "/Parent"} & set(field)
    )


def _hides_results(widgets: list[Any], page: Any, number: int) -> bool:
    _, _, width, height = map(float, page["/MediaBox"])
    for widget in filter(_area, widgets):
        _, bottom, _, top = map(float, widget["/Rect"])
        is_high = number == 1 and max(bottom, top) > _FOOT_OF_PAGE_ONE * height
        if is_high or int(entry(widget, "/F", 0)) & _NO_ZOOM:
            return True
    return sum(map(_area, widgets)) > _MOST_OF_A_PAGE * width * height


def _area(widget: Any) -> float:
    left, bottom, right, top = map(float, entry(widget, "/Rect", [0] * 4))
    return abs((right - left) * (top - bottom))


def _description(reader: PdfFileReader) -> list[str]:
    """What a viewer shows as the title, the author and the subject."""
    info = entry(reader.trailer, "/Info", {})
    texts = [str(entry(info, key, "")) for key in _DESCRIPTION]
    if "/Metadata" in reader.root:
        xmp = ElementTree.fromstring(reader.root["/Metadata"].data)
        for name in ("title", "creator", "description"):
            texts += ["".join(found.itertext()) for found in xmp.iter(_DUBLIN_CORE + name)]
    return [text.strip() for text in texts if text.strip()]


def _pages(reader: PdfFileReader) -> list[Any]:
    """References to the pages, whose tree is flat in every PDF that we write."""
    return list(reader.root["/Pages"]["/Kids"])


def _same(old: Any, new: Any, *, but: set[str]) -> bool:
    return all(_raw(old, key) == _raw(new, key) for key in {*old, *new} - but)


def _listed(holder: Any, key: str) -> dict[Reference, Any]:
    return {found.reference: found.get_object() for found in entry(holder, key, [])}


def _raw(dictionary: Any, key: str) -> Any:
    try:
        return dictionary.raw_get(key)
    except KeyError:
        return None


def entry(dictionary: Any, key: str, default: Any) -> Any:
    """Unlike pyHanko's `get`, this follows a reference."""
    try:
        return dictionary[key]
    except KeyError:
        return default
