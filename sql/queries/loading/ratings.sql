-- Merging the ratings in pg_temp.pgrec_incoming into pgrec.ratings.

-- name: stage_changes
-- Selects the incoming ratings that are new, newer or in conflict. A conflict is a different
-- rating whose time is equal to the stored time, or where either time is unknown.
ANALYZE pg_temp.pgrec_incoming (user_id, movie_id);

CREATE TEMPORARY TABLE pgrec_changes ON COMMIT DROP AS
SELECT user_index, movie_index, table_index, line_number, user_id, movie_id,
       incoming.rating, effective.rated_at, stored.rating AS stored_rating, is_conflict
FROM pg_temp.pgrec_incoming AS incoming
LEFT JOIN pgrec.ratings AS stored USING (user_id, movie_id),
LATERAL (
    SELECT CASE
        -- A spreadsheet drops the seconds, which does not make a rating older.
        WHEN incoming.occurred_at = date_trunc('minute', stored.rated_at) THEN stored.rated_at
        -- Nor does an earlier viewing date.
        WHEN incoming.rating <> stored.rating AND incoming.entered_at >= stored.rated_at
            THEN greatest(incoming.occurred_at, stored.rated_at)
        ELSE incoming.occurred_at
    END
) AS effective (rated_at),
LATERAL (
    SELECT incoming.rating <> stored.rating AND (effective.rated_at <> stored.rated_at) IS NOT TRUE
) AS comparison (is_conflict)
WHERE stored.rating IS NULL
   OR is_conflict
   OR effective.rated_at > stored.rated_at
   OR (stored.rated_at IS NULL AND effective.rated_at IS NOT NULL);

-- name: fetch_conflicts
SELECT user_index, movie_index, table_index, line_number, rating, stored_rating
FROM pg_temp.pgrec_changes
WHERE is_conflict
ORDER BY table_index, line_number
LIMIT 20;

-- name: count_changes
SELECT count(*) FILTER (WHERE stored_rating IS NULL) AS added_count,
       count(*) FILTER (WHERE stored_rating <> rating) AS changed_count
FROM pg_temp.pgrec_changes;

-- name: merge_changes
-- The times are compared again, so that a rating written since stage_changes is not overwritten.
INSERT INTO pgrec.ratings AS stored (user_id, movie_id, rating, rated_at)
SELECT user_id, movie_id, rating, rated_at
FROM pg_temp.pgrec_changes
ORDER BY user_id, movie_id
ON CONFLICT (user_id, movie_id) DO UPDATE
SET rating = excluded.rating, rated_at = excluded.rated_at
WHERE excluded.rated_at > stored.rated_at
   OR ((excluded.rated_at < stored.rated_at) IS NOT TRUE
       AND ({keep_last} OR excluded.rating = stored.rating));

-- name: estimate_row_count
SELECT reltuples FROM pg_catalog.pg_class WHERE oid = 'pgrec.ratings'::regclass;

-- name: analyze_tables
ANALYZE (SKIP_LOCKED) pgrec.users, pgrec.movies, pgrec.ratings;
