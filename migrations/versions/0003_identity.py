"""Which ids came from a file, and no e-mail address in clear."""

from alembic import op
from sqlalchemy import text

from pgrec.base.text import without_address

revision = "0003"
down_revision = "0002"

# Generated ids count up from 1, with a gap only after a failure or a deletion. Ids with many gaps
# came from a file. Of the rest, `load` still trusts rows that have nothing but an id.
GIVEN_IDS = """
CREATE TABLE pgrec.given_ids (kind text PRIMARY KEY, ids int8multirange NOT NULL);

COMMENT ON TABLE pgrec.given_ids IS 'The ids that pgrec did not generate. Only load writes it.';
COMMENT ON COLUMN pgrec.given_ids.kind IS 'user or movie.';
COMMENT ON COLUMN pgrec.given_ids.ids IS 'A file''s bare id may stand for one of these.';

INSERT INTO pgrec.given_ids VALUES ('user', '{}'), ('movie', '{}')
"""
KEEP_IF_SCATTERED = """
UPDATE pgrec.given_ids SET ids = CAST(:ids AS int8multirange)
WHERE kind = :kind AND (SELECT count(*) FROM unnest(CAST(:ids AS int8multirange))) > 10
"""
RUNS = "SELECT range_agg(int8range({0}_id, {0}_id + 1))::text FROM pgrec.{0}s WHERE {0}_id < 9e18"
WITH_ADDRESSES = """
SELECT {0}_id, {1}, external_id FROM pgrec.{0}s WHERE {1} LIKE '%@%' OR external_id LIKE '%@%'
ORDER BY 1
"""
# One person may be stored twice. The second row then keeps a key of its own.
REWRITE = """
UPDATE pgrec.{0}s SET {1} = :name, external_id = CASE
    WHEN EXISTS (SELECT FROM pgrec.{0}s WHERE external_id = :key AND {0}_id <> :id)
    THEN :key || '#' || {0}_id ELSE :key END
WHERE {0}_id = :id
"""


def upgrade() -> None:
    op.execute(GIVEN_IDS)
    conn = op.get_bind()
    for kind, column in (("user", "name"), ("movie", "title")):
        runs = conn.scalar(text(RUNS.format(kind)))
        conn.execute(text(KEEP_IF_SCATTERED), {"kind": kind, "ids": runs})
        for number, name, key in conn.execute(text(WITH_ADDRESSES.format(kind, column))).all():
            rest, in_name = without_address(name or "")
            key = without_address(key or "")[1] or key
            if in_name and kind == "movie":
                name = f"{rest} {in_name}".strip()
            elif in_name:
                name, key = rest or None, key if key and not key.startswith("row:") else in_name
            conn.execute(
                text(REWRITE.format(kind, column)), {"id": number, "name": name, "key": key}
            )


def downgrade() -> None:
    raise SystemExit("pgrec does not downgrade. Restore the backup from before the upgrade.")
