"""Replica identities, the time of the last replacement, and no list of models in a CHECK."""

from alembic import op

revision = "0002"
down_revision = "0001"

STATEMENTS = """
-- A published table takes no UPDATE without one, and these two have no key.
ALTER TABLE pgrec.settings REPLICA IDENTITY FULL;
ALTER TABLE pgrec.installation REPLICA IDENTITY FULL;

ALTER TABLE pgrec.installation ADD replaced_at timestamptz;
COMMENT ON COLUMN pgrec.installation.replaced_at IS 'When load --replace last renumbered the data.';

ALTER TABLE pgrec.settings DROP CONSTRAINT "model must be one of pgrec's seven models";
COMMENT ON COLUMN pgrec.settings.model IS 'The default model. The view models lists them.';

-- The row could be deleted. The last fit has a copy, unless it came after that.
DO $$ BEGIN
    IF NOT EXISTS (SELECT FROM pgrec.settings) THEN
        INSERT INTO pgrec.settings
        SELECT copy.*
        FROM pgrec_model.fit, jsonb_populate_record(NULL::pgrec.settings, to_jsonb(fit)) AS copy;
        INSERT INTO pgrec.settings DEFAULT VALUES ON CONFLICT DO NOTHING;
    END IF;
END $$
"""


def upgrade() -> None:
    op.execute(STATEMENTS)


def downgrade() -> None:
    raise SystemExit("pgrec does not downgrade. Restore the backup from before the upgrade.")
