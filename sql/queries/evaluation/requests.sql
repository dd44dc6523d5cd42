-- The request that each held-out user makes, and the ranking metrics by kind of request. See
-- sandbox.sql for the conventions of this directory.

-- name: create_requests
-- A request is made at the time of the user's first held-out row, and requested_at is null if none
-- of those rows has a time. The history is what the request can read, replayed rows included.
-- Requires the model's functions.
CREATE UNLOGGED TABLE pgrec.requests AS
SELECT user_id, requested_at,
       coalesce(history_length, 0) AS history_length,
       pgrec_model.is_in_session(last_interaction_at, requested_at, session_minutes)
           AS is_in_session
FROM pgrec.held_out_by_user
LEFT JOIN (
    SELECT user_id, count(*) AS history_length, max(rated_at) AS last_interaction_at
    FROM pgrec.split_interactions
    WHERE part <= {last_training_part} OR part = {REPLAYED}
    GROUP BY user_id
) AS histories USING (user_id),
pgrec.settings;

ALTER TABLE pgrec.requests ADD PRIMARY KEY (user_id);
ANALYZE pgrec.requests;

-- PL/pgSQL caches the plan of the index lookup, which a SQL function does only from PostgreSQL 18.
CREATE OR REPLACE FUNCTION pgrec_model.get_request_time(target_user_id bigint)
RETURNS timestamptz LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
BEGIN
    RETURN (SELECT requested_at FROM pgrec.requests WHERE user_id = target_user_id);
END $$;

-- name: get_breakdown
-- The fields of SegmentMetrics for one trial's ranking table. An empty segment has a row too.
WITH session_segments (segment, is_in_session) AS (
    VALUES ('in session', true), ('not in session', false)
), history_segments (segment, history_lengths) AS (
    VALUES ('none', int8range(0, 1)),
           ('1-4', int8range(1, 5)),
           ('5-19', int8range(5, 20)),
           ('20-99', int8range(20, 100)),
           ('100+', int8range(100, NULL))
), results AS (
    SELECT is_in_session, history_length, ndcg
    FROM pgrec.{table} JOIN pgrec.requests USING (user_id)
)
(SELECT 'session' AS dimension, segment, count(ndcg) AS n_users, avg(ndcg) AS ndcg
 FROM session_segments LEFT JOIN results USING (is_in_session)
 GROUP BY segment, is_in_session
 ORDER BY is_in_session DESC)
UNION ALL
(SELECT 'history', segment, count(ndcg), avg(ndcg)
 FROM history_segments LEFT JOIN results ON history_length <@ history_lengths
 GROUP BY segment, history_lengths
 ORDER BY history_lengths);
