-- Completes revision 0009. The previous release's model reads these columns until it is dropped.
ALTER TABLE pgrec.settings DROP COLUMN IF EXISTS pair_budget, DROP COLUMN IF EXISTS direction
