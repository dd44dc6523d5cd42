"""Models that were fitted outside."""

from alembic import op
from sqlalchemy import text

revision = "0006"
down_revision = "0005"

TABLES = """
CREATE TABLE pgrec.published_models (
    model text PRIMARY KEY,
    form text NOT NULL CHECK (form IN ('weights', 'scores')),
    predicts boolean NOT NULL,
    largest double precision NOT NULL,
    settings jsonb NOT NULL DEFAULT '{}',
    published_at timestamptz NOT NULL DEFAULT now()
);
COMMENT ON TABLE pgrec.published_models IS 'Only publish writes this. Read the view models.';
COMMENT ON COLUMN pgrec.published_models.model IS 'Its name.';
COMMENT ON COLUMN pgrec.published_models.form IS 'Item-to-item weights, or per-user scores.';
COMMENT ON COLUMN pgrec.published_models.predicts IS 'Whether it came with predicted ratings.';
COMMENT ON COLUMN pgrec.published_models.largest IS 'The size of its largest weight or score.';
COMMENT ON COLUMN pgrec.published_models.settings IS 'What train was told.';
COMMENT ON COLUMN pgrec.published_models.published_at IS 'When.';

CREATE TABLE pgrec.published_weights (
    movie_id bigint,
    model text,
    neighbor_ids bigint[] NOT NULL,
    weights double precision[] NOT NULL,
    PRIMARY KEY (movie_id, model)
);
COMMENT ON TABLE pgrec.published_weights IS 'Only publish writes this.';
COMMENT ON COLUMN pgrec.published_weights.movie_id IS 'The liked movie.';
COMMENT ON COLUMN pgrec.published_weights.model IS 'The published model.';
COMMENT ON COLUMN pgrec.published_weights.neighbor_ids IS 'The movies that it votes for.';
COMMENT ON COLUMN pgrec.published_weights.weights IS 'Their weights, descending.';

CREATE TABLE pgrec.published_scores (
    user_id bigint,
    model text,
    movie_ids bigint[] NOT NULL,
    scores double precision[] NOT NULL,
    predicted_ids bigint[] NOT NULL,
    predictions double precision[] NOT NULL,
    PRIMARY KEY (user_id, model)
) WITH (toast_tuple_target = 8160);
COMMENT ON TABLE pgrec.published_scores IS 'Only publish writes this.';
COMMENT ON COLUMN pgrec.published_scores.user_id IS 'The user.';
COMMENT ON COLUMN pgrec.published_scores.model IS 'The published model.';
COMMENT ON COLUMN pgrec.published_scores.movie_ids IS 'The user''s list.';
COMMENT ON COLUMN pgrec.published_scores.scores IS 'Its scores, descending.';
COMMENT ON COLUMN pgrec.published_scores.predicted_ids IS 'Those with a prediction, ascending.';
COMMENT ON COLUMN pgrec.published_scores.predictions IS 'Their predicted ratings.'
"""
REPLICATE = """
SELECT create_reference_table('pgrec.published_weights');
SELECT create_reference_table('pgrec.published_scores')
"""
KEYS = """
ALTER TABLE pgrec.published_weights
    ADD FOREIGN KEY (movie_id) REFERENCES pgrec.movies ON DELETE CASCADE;
ALTER TABLE pgrec.published_scores
    ADD FOREIGN KEY (user_id) REFERENCES pgrec.users ON DELETE CASCADE
"""


def upgrade() -> None:
    op.execute(TABLES)
    distributed = op.get_bind().scalar(text("SELECT distributed FROM pgrec.installation"))
    op.execute("SET LOCAL citus.enable_ddl_propagation = on")
    for statement in ";\n".join([*[REPLICATE] * distributed, KEYS]).split(";\n"):
        op.execute(statement)
    op.execute("SET LOCAL citus.enable_ddl_propagation = off")


def downgrade() -> None:
    raise SystemExit("pgrec does not downgrade. Restore the backup from before the upgrade.")
