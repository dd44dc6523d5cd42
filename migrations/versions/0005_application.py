"""Watches and dismissals, and what `follow` keeps."""

from alembic import op
from sqlalchemy import text

revision = "0005"
down_revision = "0004"

TABLE = """
CREATE TABLE pgrec.{table} (
    user_id bigint NOT NULL,
    movie_id bigint NOT NULL,
    {time} timestamptz DEFAULT now() CHECK (isfinite({time})),
    PRIMARY KEY (user_id, movie_id) INCLUDE ({time})
);
CREATE INDEX {table}_movie_id_idx ON pgrec.{table} (movie_id, {time} DESC NULLS LAST);

COMMENT ON TABLE pgrec.{table} IS '{meaning} One row per user and movie.';
COMMENT ON COLUMN pgrec.{table}.user_id IS 'The user.';
COMMENT ON COLUMN pgrec.{table}.movie_id IS 'The movie.';
COMMENT ON COLUMN pgrec.{table}.{time} IS 'When; null where that is not known.';
COMMENT ON INDEX pgrec.{table}_movie_id_idx IS 'Serves the foreign key, and a movie''s latest rows.'
"""
DISTRIBUTE = "SELECT create_distributed_table('pgrec.{table}', 'user_id')"
KEYS = (
    "ALTER TABLE pgrec.{table} ADD FOREIGN KEY (user_id) REFERENCES pgrec.users ON DELETE CASCADE",
    "ALTER TABLE pgrec.{table} ADD FOREIGN KEY (movie_id) REFERENCES pgrec.movies {on_delete}",
)
TABLES = (
    {
        "table": "watches",
        "time": "watched_at",
        "meaning": "Seen, with no stars. Never part of a mean or a bias.",
        "on_delete": "",
    },
    {
        "table": "dismissals",
        "time": "dismissed_at",
        "meaning": "Not interested. Never listed for that user.",
        "on_delete": "ON DELETE CASCADE",
    },
)

LATEST = """
DROP INDEX IF EXISTS pgrec.ratings_movie_id_idx;
CREATE INDEX ratings_movie_id_idx ON pgrec.ratings (movie_id, rated_at DESC NULLS LAST);
COMMENT ON INDEX pgrec.ratings_movie_id_idx IS 'Serves the foreign key, and a movie''s latest rows.'
"""

FOLLOWING = """
CREATE DOMAIN pgrec.followed_kind AS text;
COMMENT ON DOMAIN pgrec.followed_kind IS 'users, movies, ratings, watches or dismissals.';

CREATE TABLE pgrec.followed_sources (
    kind pgrec.followed_kind PRIMARY KEY,
    backfilled boolean NOT NULL DEFAULT false,
    error text
);
COMMENT ON TABLE pgrec.followed_sources IS 'Only follow writes this. Read the view followed.';
COMMENT ON COLUMN pgrec.followed_sources.kind IS 'The table of pgrec''s that it fills.';
COMMENT ON COLUMN pgrec.followed_sources.backfilled IS 'False while all rows must be read again.';
COMMENT ON COLUMN pgrec.followed_sources.error IS 'Why changes could not be applied.';

CREATE TABLE pgrec.followed_changes (
    batch bigint NOT NULL,
    kind pgrec.followed_kind NOT NULL,
    user_key text,
    movie_key text,
    is_first boolean NOT NULL DEFAULT false
) WITH (vacuum_truncate = false);
ALTER TABLE pgrec.followed_changes REPLICA IDENTITY FULL;
CREATE INDEX followed_changes_batch_idx ON pgrec.followed_changes (batch);
COMMENT ON TABLE pgrec.followed_changes IS 'Keys whose rows in the application must be read again.';
COMMENT ON COLUMN pgrec.followed_changes.batch IS 'A transaction, or below 0 a part of a backfill.';
COMMENT ON COLUMN pgrec.followed_changes.kind IS 'The table of pgrec''s that it concerns.';
COMMENT ON COLUMN pgrec.followed_changes.user_key IS 'The application''s key of the user.';
COMMENT ON COLUMN pgrec.followed_changes.movie_key IS 'The application''s key of the movie.';
COMMENT ON COLUMN pgrec.followed_changes.is_first IS 'Whether it has its batch applied at commit.';

CREATE TABLE pgrec.set_aside (
    user_key text,
    movie_key text,
    kind pgrec.followed_kind,
    reason text NOT NULL,
    PRIMARY KEY (user_key, movie_key, kind)
);
CREATE INDEX set_aside_movie_key_idx ON pgrec.set_aside (movie_key);
COMMENT ON TABLE pgrec.set_aside IS 'Rows of followed tables that pgrec cannot take as they are.';
COMMENT ON COLUMN pgrec.set_aside.user_key IS 'The application''s key of the user.';
COMMENT ON COLUMN pgrec.set_aside.movie_key IS 'The application''s key of the movie.';
COMMENT ON COLUMN pgrec.set_aside.kind IS 'ratings, watches or dismissals.';
COMMENT ON COLUMN pgrec.set_aside.reason IS 'unknown movie, or off the scale.'
"""


def upgrade() -> None:
    distributed = op.get_bind().scalar(text("SELECT distributed FROM pgrec.installation"))
    shared = [LATEST]
    for names in TABLES:
        shared += [part.format(**names) for part in (TABLE, *[DISTRIBUTE] * distributed, *KEYS)]
    op.execute("SET LOCAL citus.enable_ddl_propagation = on")
    op.execute("SET LOCAL citus.multi_shard_modify_mode = 'sequential'")
    # One at a time, as Citus passes the whole text of a command on to its workers.
    for statement in ";\n".join(shared).split(";\n"):
        op.execute(statement)
    op.execute("SET LOCAL citus.enable_ddl_propagation = off")
    op.execute(FOLLOWING)


def downgrade() -> None:
    raise SystemExit("pgrec does not downgrade. Restore the backup from before the upgrade.")
