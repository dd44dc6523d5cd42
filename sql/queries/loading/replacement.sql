-- The statements of `load --replace`.

-- name: delete_all_rows
-- DELETE rather than TRUNCATE, so that readers see the old data until the new data is committed.
LOCK TABLE pgrec.users, pgrec.movies, pgrec.ratings IN SHARE ROW EXCLUSIVE MODE;

SELECT pgrec_follow.request_reconciliation(kind) FROM pgrec_follow.sources;
DELETE FROM pgrec.ratings WHERE true;
DELETE FROM pgrec.watches WHERE true;
DELETE FROM pgrec.impression_totals WHERE true;
DELETE FROM pgrec.users WHERE true;
DELETE FROM pgrec.movies WHERE true;

-- name: record_replacement_time
-- A write that began before replaced_at is rejected, because its ids may now refer to other rows.
-- The setting exempts the load's own transaction, whose ids are the new ones.
UPDATE pgrec.installation
SET replaced_at = clock_timestamp() + {margin_seconds} * interval '1 second'
WHERE true;
SET LOCAL pgrec.replaced_here = true;
