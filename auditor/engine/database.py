"""The cache's SQLite file, which several processes may share. A damaged file starts afresh."""

from __future__ import annotations

import os
import random
import sqlite3
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from auditor.core.errors import AuditError

T = TypeVar("T")

FILE = "scores-1.sqlite"
_TABLES = (
    "scores (key BLOB PRIMARY KEY, value BLOB)",
    "owners (number INTEGER PRIMARY KEY, request BLOB, records BLOB, UNIQUE (request, records))",
    "uses (owner INTEGER, key BLOB, PRIMARY KEY (owner, key)) WITHOUT ROWID",
    "tries (request BLOB, records BLOB, mark BLOB PRIMARY KEY, entry TEXT)",
)
_WAIT_SECONDS = 120
_TRIES = 12
_OF_THE_MACHINE = {
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_LOCKED,
    sqlite3.SQLITE_NOLFS,
    sqlite3.SQLITE_PERM,
}


class CacheError(AuditError):
    pass


class Database:
    def __init__(self, folder: Path, note: Callable[[str], None]) -> None:
        self.path = folder / FILE
        self.was_damaged = False
        self._note = note
        self._connection: sqlite3.Connection | None = None

    def run(self, step: Callable[[sqlite3.Connection], T]) -> T:
        """One transaction. After damage, the step is repeated on an empty file."""
        tries = _TRIES
        while True:
            try:
                with self._connect() as connection:
                    return step(connection)
            except OSError as error:
                raise self._unusable(error.strerror) from None
            except (sqlite3.Error, UnicodeDecodeError) as error:
                self.close()
                tries -= 1
                if not tries or not self._is_damage(error):
                    raise self._unusable(error) from None
            # Another audit may be emptying the file just now, so look again before doing the same.
            if tries % 2:
                time.sleep(random.uniform(0.02, 0.2))
                continue
            self._note(f"The cache {self.path} was damaged, so it was emptied.")
            self.was_damaged = True
            self.wipe()

    def wipe(self) -> None:
        """Overwrite and empty the file. It stays in place, as other audits hold locks on it."""
        self.close()
        try:
            for path in (self.path.with_name(f"{FILE}-journal"), self.path):
                with suppress(FileNotFoundError), path.open("r+b") as file:
                    for _ in range(0, os.fstat(file.fileno()).st_size, 1 << 16):
                        file.write(bytes(1 << 16))
                    file.flush()
                    os.fsync(file.fileno())
                    file.truncate(0)
        except OSError as error:
            raise self._unusable(error.strerror) from None

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = None

    def _connect(self) -> sqlite3.Connection:
        if self._connection is None:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            # A writer that first took a reader's lock would be refused at once, and not wait.
            self._connection = sqlite3.connect(
                self.path, timeout=_WAIT_SECONDS, isolation_level="IMMEDIATE"
            )
            self._connection.execute("PRAGMA secure_delete = ON")
            for table in _TABLES:
                self._connection.execute(f"CREATE TABLE IF NOT EXISTS {table}")
        return self._connection

    def _is_damage(self, error: Exception) -> bool:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code == sqlite3.SQLITE_READONLY:  # also what a damaged header or a removed file gives
            return all(
                os.access(p, os.W_OK) or not p.exists() for p in (self.path, self.path.parent)
            )
        return code not in _OF_THE_MACHINE

    def _unusable(self, reason: object) -> CacheError:
        return CacheError(
            f"The cache {self.path} cannot be used: {reason}. Check that its disk has room and "
            "that you may write there, or name another folder with --cache-dir. Then run the same "
            "command again; the scores that were saved are reused."
        )
