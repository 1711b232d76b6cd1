"""Where answers are kept: scores in a lasting cache, hidden states in a passing vault."""

from __future__ import annotations

import os
import sqlite3
import struct
import tempfile
import zlib
from pathlib import Path

import numpy as np
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from auditor.errors import InputError
from auditor.queries import Answer

_COMMIT_EVERY = 512


class Cache:
    """Scores by keyed digest. A damaged entry counts as missing."""

    def __init__(self, folder: Path) -> None:
        path = folder / "scores-1.sqlite"
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._db = sqlite3.connect(path, timeout=120)
            self._db.execute(
                "CREATE TABLE IF NOT EXISTS scores (key BLOB PRIMARY KEY, value BLOB, crc INTEGER)"
            )
        except (OSError, sqlite3.Error) as error:
            raise InputError(
                f"{path}: the cache cannot be used ({error}). Remove it, or name another folder "
                "with --cache-dir."
            ) from None
        self._unsaved: list[tuple[bytes, bytes, int]] = []

    def get(self, key: bytes) -> Answer | None:
        row = self._db.execute("SELECT value, crc FROM scores WHERE key = ?", (key,)).fetchone()
        if row is None or not isinstance(row[0], bytes) or zlib.crc32(key + row[0]) != row[1]:
            return None
        return _unpack(row[0])

    def put(self, key: bytes, answer: Answer) -> None:
        packed = _pack(answer)
        self._unsaved.append((key, packed, zlib.crc32(key + packed)))
        if len(self._unsaved) >= _COMMIT_EVERY:
            self.flush()

    def flush(self) -> None:
        with self._db:
            self._db.executemany("INSERT OR REPLACE INTO scores VALUES (?, ?, ?)", self._unsaved)
        self._unsaved.clear()

    def close(self) -> None:
        try:
            self.flush()
        finally:
            self._db.close()


class Vault:
    """Hidden states give the text away: they go to a nameless file, under a key held in memory."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 - closed by close()
        self._cipher = AESGCM(AESGCM.generate_key(256))
        self._places: dict[bytes, tuple[int, int, bytes]] = {}

    def __contains__(self, key: bytes) -> bool:
        return key in self._places

    def get(self, key: bytes) -> Answer:
        offset, size, nonce = self._places[key]
        self._file.seek(offset)
        return _unpack(self._cipher.decrypt(nonce, self._file.read(size), key))

    def put(self, key: bytes, answer: Answer) -> None:
        nonce = os.urandom(12)
        offset = self._file.seek(0, os.SEEK_END)
        size = self._file.write(self._cipher.encrypt(nonce, _pack(answer), key))
        self._places[key] = offset, size, nonce

    def close(self) -> None:
        self._file.close()


def _pack(answer: Answer) -> bytes:
    header = struct.pack(f"<{answer.ndim + 1}I", answer.ndim, *answer.shape)
    return header + answer.astype("<f4", copy=False).tobytes()


def _unpack(packed: bytes) -> Answer:
    (ndim,) = struct.unpack_from("<I", packed)
    shape = struct.unpack_from(f"<{ndim}I", packed, 4)
    return np.frombuffer(packed, "<f4", offset=4 * (ndim + 1)).reshape(shape).copy()
