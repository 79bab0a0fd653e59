"""Any number of names, in flat memory."""

import os
import sqlite3
from collections.abc import Iterable, Iterator


class NameCounter:
    """Counts names in a temporary database, which moves to disk past a megabyte. It serves one thread."""

    def __init__(self, names: Iterable[str] = ()) -> None:
        self._database = sqlite3.connect("", check_same_thread=False)  # any thread may close it
        self._run("PRAGMA cache_size = -1024")
        self._run("CREATE TABLE names (name BLOB PRIMARY KEY, count INTEGER) WITHOUT ROWID")
        for name in names:
            self.add(name)

    def add(self, name: str) -> None:
        self._run("INSERT INTO names VALUES (?, 1) ON CONFLICT (name) DO UPDATE SET count = count + 1", name)

    def take(self, name: str) -> bool:
        """Count a name down, if any of it is left."""
        return self._run("UPDATE names SET count = count - 1 WHERE name = ? AND count > 0", name).rowcount > 0

    def __contains__(self, name: str) -> bool:
        return self._run("SELECT 1 FROM names WHERE name = ?", name).fetchone() is not None

    def __iter__(self) -> Iterator[str]:
        """Each name once, in order."""
        for (name,) in self._run("SELECT name FROM names ORDER BY name"):
            yield os.fsdecode(name)

    def close(self) -> None:
        self._database.close()

    def _run(self, statement: str, *names: str) -> sqlite3.Cursor:
        try:
            return self._database.execute(statement, [os.fsencode(name) for name in names])
        except sqlite3.OperationalError as error:
            raise OSError(f"the list of files can't be kept in the temporary folder: {error}") from None
