"""The settings of personal's second version, and `auto` as a new database's model."""

from alembic import op

revision = "0004"
down_revision = "0003"

STATEMENTS = """
ALTER TABLE pgrec.settings
    ADD direction double precision NOT NULL DEFAULT 0.6
        CONSTRAINT "direction must be from 0 to 1" CHECK (direction BETWEEN 0 AND 1),
    ADD momentum double precision NOT NULL DEFAULT 0.85
        CONSTRAINT "momentum must be from 0 to 2" CHECK (momentum BETWEEN 0 AND 2),
    ADD genre_weight double precision NOT NULL DEFAULT 0.3
        CONSTRAINT "genre_weight must be from 0 to 1" CHECK (genre_weight BETWEEN 0 AND 1),
    ADD variety double precision NOT NULL DEFAULT 0.5
        CONSTRAINT "variety must be from 0 to 100" CHECK (variety BETWEEN 0 AND 100),
    ALTER model SET DEFAULT 'auto',
    ALTER neighbors SET DEFAULT 70,
    ALTER neighbor_window SET DEFAULT 15,
    ALTER neighbor_shrinkage SET DEFAULT 30,
    ALTER recent_likes SET DEFAULT 15,
    ALTER half_life SET DEFAULT 4;

COMMENT ON COLUMN pgrec.settings.model IS 'The default model: auto, or one of the view models.';
COMMENT ON COLUMN pgrec.settings.direction IS 'Favours what people watch after a like over before.';
COMMENT ON COLUMN pgrec.settings.momentum IS 'Favours what is rated more than usual now.';
COMMENT ON COLUMN pgrec.settings.genre_weight IS 'Favours neighbours that share a like''s genres.';
COMMENT ON COLUMN pgrec.settings.variety IS 'Holds back a like that would fill the list alone.';

-- What the owner has changed stays. Only a database that no release has built yet has no version.
UPDATE pgrec.settings SET model = DEFAULT WHERE (SELECT version IS NULL FROM pgrec.installation);
UPDATE pgrec.settings SET neighbors = DEFAULT WHERE neighbors = 100;
UPDATE pgrec.settings SET neighbor_window = DEFAULT WHERE neighbor_window = 20;
UPDATE pgrec.settings SET neighbor_shrinkage = DEFAULT WHERE neighbor_shrinkage = 50;
UPDATE pgrec.settings SET recent_likes = DEFAULT WHERE recent_likes = 10;
UPDATE pgrec.settings SET half_life = DEFAULT WHERE half_life = 3
"""


def upgrade() -> None:
    op.execute(STATEMENTS)


def downgrade() -> None:
    raise SystemExit("pgrec does not downgrade. Restore the backup from before the upgrade.")
