"""The public ids and the attributes of movies, and what `merge-movies` remembers."""

from alembic import op
from sqlalchemy import text

revision = "0010"
down_revision = "0009"

NEW_COLUMNS = {
    "imdb_id": "text",
    "tmdb_id": "bigint",
    "merged_from": "jsonb NOT NULL DEFAULT '[]'",
    "attributes": "jsonb NOT NULL DEFAULT '{}'",
}
COLUMN_TYPE_QUERY = """
SELECT atttypid::regtype::text FROM pg_catalog.pg_attribute
WHERE attrelid = 'pgrec.movies'::regclass AND attname = :column_name
"""
STATEMENTS = """
UPDATE pgrec.movies SET imdb_id = external_id
WHERE external_id ~ '^tt[0-9]{7,}$' AND imdb_id IS NULL;
COMMENT ON COLUMN pgrec.movies.imdb_id IS 'Its id at IMDb, such as tt0114709, where known.';
COMMENT ON COLUMN pgrec.movies.tmdb_id IS 'Its id at The Movie Database, where known.';
COMMENT ON COLUMN pgrec.movies.merged_from IS
    'The titles and keys of the duplicates that were merged into it, which later loads match.';
COMMENT ON COLUMN pgrec.movies.attributes IS
    'The application''s own facts as a JSON object, which the argument matching tests.'
"""


def upgrade() -> None:
    conn = op.get_bind()
    op.execute("SET LOCAL citus.enable_ddl_propagation = on")
    op.execute("SET LOCAL citus.multi_shard_modify_mode = 'sequential'")
    for column_name, definition in NEW_COLUMNS.items():
        # The owner may have added a column of this name. It stays in use if its type is the same.
        existing_type = conn.scalar(text(COLUMN_TYPE_QUERY), {"column_name": column_name})
        if existing_type == definition:
            continue
        if existing_type:
            op.execute(f"ALTER TABLE pgrec.movies RENAME {column_name} TO custom_{column_name}")
        op.execute(f"ALTER TABLE pgrec.movies ADD {column_name} {definition}")
    op.execute("SET LOCAL citus.enable_ddl_propagation = off")
    for statement in STATEMENTS.split(";\n"):
        op.execute(statement)


def downgrade() -> None:
    raise SystemExit("pgrec does not downgrade. Restore the backup from before the upgrade.")
