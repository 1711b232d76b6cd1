"""Where a row's images are: in its cells, in files that it names, or in files named by its ids."""

from __future__ import annotations

import base64
import hashlib
import os
import re
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from auditor.core.errors import InputError
from auditor.core.pictures import Picture, embedded_picture, read_picture
from auditor.spec.cells import Binary, Cell
from auditor.spec.chats import image_parts
from auditor.spec.fields import Fields
from auditor.spec.rows import member

IMAGE_COLUMNS = ("images", "image_path", "image_file", "img", "img_path", "image_id")
LIKELY_IMAGE_COLUMNS = (*IMAGE_COLUMNS, "picture", "photo", "file_name")
"""Headings that stand for `image` once it is known that the records have images."""

_IMAGE_FILE = re.compile(r"(?i)(.+)\.(?:png|jpe?g|webp|gif|bmp|tiff?|hei[cf]|avif)")
_NUMBERED = re.compile(r"(?:COCO_[a-z]+\d{4}_)?0*(\d+)")
_DATA_URL = re.compile(r"data:[\w/+.-]*;base64,")


@dataclass(frozen=True)
class ImageSettings:
    folder: Path | None = None
    """What the images' paths are relative to, if not to the file of records."""
    upright: bool = True
    """Whether an image is turned as its EXIF tag says."""


class Pictures:
    """Those of one file of records. Several records often share one, which is then read once."""

    def __init__(self, beside: Path, settings: ImageSettings) -> None:
        self._folder, self._settings = settings.folder or beside, settings
        self._read: dict[Path | str, Picture] = {}

    def of(self, fields: Fields) -> list[Picture]:
        """In the order in which the row shows them. Its content must have been read."""
        row, parts = fields.row, image_parts(fields, fields.used)
        listed, inline = fields.given("image"), list(filter(_is_image, parts))
        listed = list(filter(_is_image, listed))
        if listed and any(image not in listed for image in inline):
            raise row.error("has one image in its column and another in a message. Keep one place")
        if not listed and len(inline) < len(parts):
            raise row.error(
                "has a message with a place for an image, but no image. Add it under `images`, or "
                "name its column with `fields: {image: …}` in the spec"
            )
        return [self.get(image, row.origin) for image in listed or inline]

    def get(self, image: Cell, origin: str) -> Picture:
        """From a path, an id, a `data:` URL, bytes, or the object in which `datasets` has them."""
        image = _unwrapped(image)
        if isinstance(image, Binary):
            return self._embedded(image.content, origin)
        if not isinstance(image, str):
            raise InputError(f"{origin}: its image is neither a path nor a file's bytes. Give one.")
        if start := _DATA_URL.match(image):
            try:
                return self._embedded(base64.b64decode(image[start.end() :]), origin)
            except ValueError:
                raise InputError(
                    f"{origin}: its image is not valid Base64. Encode it again."
                ) from None
        if image.startswith(("http://", "https://")):
            raise InputError(
                f"{origin}: its image is a web address, and nothing is fetched. Download it, and "
                "give its path."
            )
        found = self.find(image)
        if len(found) != 1:
            problem = f"id fits {len(found)} files" if found else "is not there"
            raise InputError(
                f"{origin}: its image {problem}. Check its path, or name the folder of the images: "
                "`image_folder` in a spec, --image-folder for `audit init`."
            )
        if (path := found[0]) not in self._read:
            self._read[path] = read_picture(path, origin, upright=self._settings.upright)
        return self._read[path]

    def find(self, name: str) -> list[Path]:
        """The files that a path or an id can mean."""
        paths = [self._folder / name]
        # As in FIUBench, whose `dataset/full.json` names `./dataset/SFHQ/1.jpg`.
        if Path(name).parts[:1] == ((own := self._folder.resolve()).name,):
            paths.append(own.parent / name)
        if found := next(filter(os.path.isfile, paths), None):
            return [found]
        return [] if _IMAGE_FILE.fullmatch(name) else self._by_id.get(_id(name), [])

    @cached_property
    def _by_id(self) -> dict[str, list[Path]]:
        found: dict[str, list[Path]] = {}
        for folder, _, names in os.walk(self._folder):
            for name in filter(None, map(_IMAGE_FILE.fullmatch, names)):
                found.setdefault(_id(name[1]), []).append(Path(folder, name[0]))
            if self._settings.folder is None:  # anything may lie below the records
                break
        return found

    def _embedded(self, content: bytes, origin: str) -> Picture:
        # The bytes stay with the records alone, so that a pass over a large file keeps none.
        if (digest := hashlib.sha256(content).hexdigest()) not in self._read:
            picture = embedded_picture(content, origin, upright=self._settings.upright)
            self._read[digest] = replace(picture, content=None)
        return replace(self._read[digest], content=content)


def _id(stem: str) -> str:
    """17 names `17.png`, and COCO's `000000000017.jpg` or `COCO_val2014_000000000017.jpg`."""
    number = _NUMBERED.fullmatch(stem)
    return number[1] if number else stem


def _unwrapped(image: Cell) -> Cell:
    if isinstance(image, dict) and image.keys() <= {"bytes", "path", "url", "detail"}:
        return member(image, "bytes") or member(image, "path") or member(image, "url")
    return image


def _is_image(image: Cell) -> bool:
    return bool(_unwrapped(image))
