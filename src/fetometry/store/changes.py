"""Which published results are out of date. A fact and its mark are stored in one transaction."""

from fetometry.store.database import Database

# results.csv and results.jsonl are made again only for the blocks of image ids that changed.
BLOCK_IMAGES = 250


class Changes:
    """A patient is known here by her exams' `link`. Each new mark is higher than any before."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def mark_image(self, image: int) -> None:
        self._database.rows(
            """INSERT INTO blocks VALUES (?, 1)
            ON CONFLICT (block) DO UPDATE SET revision = revision + 1""",
            image // BLOCK_IMAGES,
        )
        statement = """REPLACE INTO stale (link)
            SELECT link FROM images JOIN exams ON exams.id = exam WHERE images.id = ?"""
        self._database.rows(statement, image)

    def mark_picture(self, digest: str, panel: int) -> None:
        """Mark every image that holds these pixels."""
        # An image's digest is its panels', so only the first panel's can use the index.
        holds = "instr(digest, ?1)" if panel else "digest >= ?1 AND digest < ?1 || '!'"
        for row in self._database.rows(f"SELECT id FROM images WHERE {holds}", digest):
            self.mark_image(row["id"])

    def mark_exam(self, exam: int) -> None:
        self._database.rows("REPLACE INTO stale (link) SELECT link FROM exams WHERE id = ?", exam)

    def mark_patient(self, link: str) -> None:
        self._database.insert("stale", link=link)

    def mark_everyone(self) -> None:
        self._database.rows(
            "REPLACE INTO stale (link) SELECT link FROM exams GROUP BY link ORDER BY min(id)"
        )

    def stale_links(self, *, latest: int | None = None) -> list[str]:
        """Return the stale patients, longest waiting first; or only so many of the `latest`."""
        statement = "SELECT link FROM stale ORDER BY mark DESC LIMIT ?"
        rows = self._database.rows(statement, -1 if latest is None else latest)
        return [row["link"] for row in reversed(rows)]

    def mark_of(self, link: str) -> int | None:
        return self._database.value("SELECT mark FROM stale WHERE link = ?", link)

    def settle(self, mark: int) -> None:
        """Take a mark away. A patient who has changed again has another, which stays."""
        self._database.rows("DELETE FROM stale WHERE mark = ?", mark)

    def block_revisions(self) -> dict[int, int]:
        rows = self._database.rows("SELECT block, revision FROM blocks ORDER BY block")
        return {row["block"]: row["revision"] for row in rows}
