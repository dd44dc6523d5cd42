-- name: create_incoming_table
-- An earlier load in the same transaction may have created these tables.
DROP TABLE IF EXISTS pg_temp.pgrec_incoming, pg_temp.pgrec_changes;

CREATE TEMPORARY TABLE pgrec_incoming (
    -- The origin of a rating in the batch, for error messages.
    user_index bigint,
    movie_index bigint,
    table_index bigint,
    line_number bigint,

    user_id bigint,
    movie_id bigint,
    rating double precision,  -- null for a watch or a dismissal
    occurred_at timestamptz,
    entered_at timestamptz  -- when the rating was given, if occurred_at is a diary's viewing date
) ON COMMIT DROP;
