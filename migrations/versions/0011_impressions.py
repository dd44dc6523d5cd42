"""Impressions, their daily totals, and the settings of fatigue and conversions."""

from alembic import op
from sqlalchemy import text

revision = "0011"
down_revision = "0010"

LOCAL_STATEMENTS = """
ALTER TABLE pgrec.settings
    ADD fatigue double precision NOT NULL DEFAULT 0.5
        CONSTRAINT "fatigue must be from 0 to 1" CHECK (fatigue BETWEEN 0 AND 1),
    ADD impression_days integer NOT NULL DEFAULT 60
        CONSTRAINT "impression_days must be from 1 to 3650"
        CHECK (impression_days BETWEEN 1 AND 3650),
    ADD conversion_hours integer NOT NULL DEFAULT 48
        CONSTRAINT "conversion_hours must be from 1 to 8760"
        CHECK (conversion_hours BETWEEN 1 AND 8760);
COMMENT ON COLUMN pgrec.settings.fatigue IS
    'The share of a score that each day with an ignored impression takes away.';
COMMENT ON COLUMN pgrec.settings.impression_days IS 'How long each user''s impressions are kept.';
COMMENT ON COLUMN pgrec.settings.conversion_hours IS
    'How long after an impression a watch or a like counts as its conversion.';
COMMENT ON COLUMN pgrec.settings.user_damping IS 'Shrinks a user''s bias towards 0.';
COMMENT ON COLUMN pgrec.settings.movie_damping IS 'Shrinks a movie''s bias towards 0.';
COMMENT ON COLUMN pgrec.settings.shrinkage IS 'Shrinks a Bayesian mean towards the global mean.';
COMMENT ON COLUMN pgrec.settings.neighbor_shrinkage IS 'Shrinks a rare pair''s weight towards 0.';
COMMENT ON COLUMN pgrec.settings.variety IS 'The penalty on many movies from one liked movie.';

CREATE TABLE pgrec.impression_totals (
    day date NOT NULL,
    variant text,
    n_impressions bigint NOT NULL,
    n_conversions bigint NOT NULL
);
ALTER TABLE pgrec.impression_totals REPLICA IDENTITY FULL;
COMMENT ON TABLE pgrec.impression_totals IS
    'The counts of the expired impressions. Read the view daily_conversions.';
COMMENT ON COLUMN pgrec.impression_totals.day IS 'The day on which they were shown, in UTC.';
COMMENT ON COLUMN pgrec.impression_totals.variant IS 'Their variant.';
COMMENT ON COLUMN pgrec.impression_totals.n_impressions IS 'How many expired together.';
COMMENT ON COLUMN pgrec.impression_totals.n_conversions IS 'How many of those had a conversion.'
"""

# movie_id has no foreign key, whose check and index would double the cost of logging.
IMPRESSIONS_TABLE = """
CREATE TABLE pgrec.impressions (
    user_id bigint NOT NULL,
    movie_id bigint NOT NULL,
    variant text,
    shown_at timestamptz NOT NULL DEFAULT now() CHECK (isfinite(shown_at))
);
ALTER TABLE pgrec.impressions REPLICA IDENTITY FULL;
CREATE UNIQUE INDEX impressions_daily_key ON pgrec.impressions
    (user_id, ((shown_at AT TIME ZONE 'UTC')::date), movie_id, variant)
    INCLUDE (shown_at) NULLS NOT DISTINCT;
CREATE INDEX impressions_shown_at_idx ON pgrec.impressions (shown_at);
COMMENT ON TABLE pgrec.impressions IS
    'What log_impressions recorded: one row per user, movie, variant and day in UTC.';
COMMENT ON COLUMN pgrec.impressions.user_id IS 'Who was shown the movie.';
COMMENT ON COLUMN pgrec.impressions.movie_id IS 'The movie.';
COMMENT ON COLUMN pgrec.impressions.variant IS 'The variant of an experiment, or null.';
COMMENT ON COLUMN pgrec.impressions.shown_at IS 'When it was first shown on that day.';
COMMENT ON INDEX pgrec.impressions_daily_key IS 'Makes a reload no impression, and serves fatigue.';
COMMENT ON INDEX pgrec.impressions_shown_at_idx IS 'Serves the expiry of old rows.'
"""
DISTRIBUTE = "SELECT create_distributed_table('pgrec.impressions', 'user_id')"
USER_KEY = """
ALTER TABLE pgrec.impressions ADD FOREIGN KEY (user_id) REFERENCES pgrec.users ON DELETE CASCADE
"""


def upgrade() -> None:
    op.execute(LOCAL_STATEMENTS)
    is_distributed = op.get_bind().scalar(text("SELECT distributed FROM pgrec.installation"))
    op.execute("SET LOCAL citus.enable_ddl_propagation = on")
    op.execute("SET LOCAL citus.multi_shard_modify_mode = 'sequential'")
    # One at a time, because Citus sends the whole text of a command to its workers.
    for statement in [*IMPRESSIONS_TABLE.split(";\n"), *[DISTRIBUTE] * is_distributed, USER_KEY]:
        op.execute(statement)
    op.execute("SET LOCAL citus.enable_ddl_propagation = off")


def downgrade() -> None:
    raise SystemExit("pgrec does not downgrade. Restore the backup from before the upgrade.")
