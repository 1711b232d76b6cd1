"""Where answers are kept: scores in a lasting cache, hidden states in a passing vault."""

from __future__ import annotations

import hashlib
import os
import sqlite3
import struct
import tempfile
from pathlib import Path

import numpy as np
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from auditor.errors import InputError
from auditor.queries import Answer

_COMMIT_EVERY = 512
_NONCE_SIZE = 12


class Cache:
    """Scores by their query's key. A damaged entry counts as missing.

    With a checkpoint at hand, per-token scores can be turned back into the text. So each entry is
    encrypted under its key, which takes the record itself and the local secret to work out.
    """

    def __init__(self, folder: Path) -> None:
        path = folder / "scores-1.sqlite"
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._db = sqlite3.connect(path, timeout=120)
            self._db.execute("CREATE TABLE IF NOT EXISTS scores (key BLOB PRIMARY KEY, value BLOB)")
        except (OSError, sqlite3.Error) as error:
            raise InputError(
                f"{path}: the cache cannot be used ({error}). Remove it, or name another folder "
                "with --cache-dir."
            ) from None
        self._unsaved: list[tuple[bytes, bytes]] = []

    def get(self, key: bytes) -> Answer | None:
        row = self._db.execute("SELECT value FROM scores WHERE key = ?", (_name(key),)).fetchone()
        try:
            return None if row is None else _open(AESGCM(key), row[0])
        except (InvalidTag, TypeError, ValueError):
            return None

    def put(self, key: bytes, answer: Answer) -> None:
        self._unsaved.append((_name(key), _seal(AESGCM(key), answer)))
        if len(self._unsaved) >= _COMMIT_EVERY:
            self.flush()

    def flush(self) -> None:
        with self._db:
            self._db.executemany("INSERT OR REPLACE INTO scores VALUES (?, ?)", self._unsaved)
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
        self._places: dict[bytes, tuple[int, int]] = {}

    def __contains__(self, key: bytes) -> bool:
        return key in self._places

    def get(self, key: bytes) -> Answer:
        offset, size = self._places[key]
        self._file.seek(offset)
        return _open(self._cipher, self._file.read(size))

    def put(self, key: bytes, answer: Answer) -> None:
        offset = self._file.seek(0, os.SEEK_END)
        self._places[key] = offset, self._file.write(_seal(self._cipher, answer))

    def close(self) -> None:
        self._file.close()


def _name(key: bytes) -> bytes:
    return hashlib.sha256(key).digest()


def _seal(cipher: AESGCM, answer: Answer) -> bytes:
    header = struct.pack(f"<{answer.ndim + 1}I", answer.ndim, *answer.shape)
    nonce = os.urandom(_NONCE_SIZE)
    return nonce + cipher.encrypt(nonce, header + answer.astype("<f4", copy=False).tobytes(), None)


def _open(cipher: AESGCM, sealed: bytes) -> Answer:
    packed = cipher.decrypt(sealed[:_NONCE_SIZE], sealed[_NONCE_SIZE:], None)
    (ndim,) = struct.unpack_from("<I", packed)
    shape = struct.unpack_from(f"<{ndim}I", packed, 4)
    return np.frombuffer(packed, "<f4", offset=4 * (ndim + 1)).reshape(shape).copy()
