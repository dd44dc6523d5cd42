"""The settings of personal with two horizons.

sql/install/upgrade/drop_retired_settings.sql completes it, by dropping pair_budget and direction.
"""

from alembic import op

revision = "0009"
down_revision = "0008"

STATEMENTS = """
ALTER TABLE pgrec.settings
    ADD session_minutes integer NOT NULL DEFAULT 60
        CONSTRAINT "session_minutes must be from 1 to 525600"
        CHECK (session_minutes BETWEEN 1 AND 525600),
    ADD taste_likes integer NOT NULL DEFAULT 25
        CONSTRAINT "taste_likes must be from 1 to 100" CHECK (taste_likes BETWEEN 1 AND 100),
    ADD taste_neighbors integer NOT NULL DEFAULT 35
        CONSTRAINT "taste_neighbors must be from 1 to 1000"
        CHECK (taste_neighbors BETWEEN 1 AND 1000),
    ADD taste_window integer NOT NULL DEFAULT 30
        CONSTRAINT "taste_window must be from 1 to 200" CHECK (taste_window BETWEEN 1 AND 200),
    ADD neighbor_sample integer NOT NULL DEFAULT 100
        CONSTRAINT "neighbor_sample must be from 1 to 100000"
        CHECK (neighbor_sample BETWEEN 1 AND 100000),
    ALTER neighbor_shrinkage SET DEFAULT 20,
    ALTER neighbor_window SET DEFAULT 13,
    ALTER half_life SET DEFAULT 5,
    ALTER momentum SET DEFAULT 0.8,
    ALTER personal_weight SET DEFAULT 1;

-- A value that the owner has changed stays.
UPDATE pgrec.settings SET neighbor_shrinkage = DEFAULT WHERE neighbor_shrinkage = 30;
UPDATE pgrec.settings SET neighbor_window = DEFAULT WHERE neighbor_window = 15;
UPDATE pgrec.settings SET half_life = DEFAULT WHERE half_life = 4;
UPDATE pgrec.settings SET momentum = DEFAULT WHERE momentum = 0.85;
UPDATE pgrec.settings SET personal_weight = DEFAULT WHERE personal_weight = 0.8;

COMMENT ON COLUMN pgrec.settings.session_minutes IS
    'The gap between two ratings or watches that ends a session.';
COMMENT ON COLUMN pgrec.settings.taste_likes IS 'The likes that a long-term list starts from.';
COMMENT ON COLUMN pgrec.settings.taste_neighbors IS 'Taste neighbours kept per movie.';
COMMENT ON COLUMN pgrec.settings.taste_window IS
    'How many movies, from anywhere in its user''s history, each like is paired with.';
COMMENT ON COLUMN pgrec.settings.neighbor_sample IS
    'How many viewers per movie, on average, the neighbours are counted from.';
COMMENT ON COLUMN pgrec.settings.neighbors IS
    'Transition neighbours and similar movies kept per movie.';
COMMENT ON COLUMN pgrec.settings.neighbor_window IS
    'How many of its user''s next movies each like is paired with.';
COMMENT ON COLUMN pgrec.settings.recent_likes IS 'The likes that a list in a session starts from.';
COMMENT ON COLUMN pgrec.settings.half_life IS
    'Newer likes that halve a like''s weight in a session.'
"""


def upgrade() -> None:
    op.execute(STATEMENTS)


def downgrade() -> None:
    raise SystemExit("pgrec does not downgrade. Restore the backup from before the upgrade.")
