-- Whether a request continues a session, or comes from a user who has returned.

-- The evaluator replaces this function with one that returns the time of a held-out row.
CREATE FUNCTION pgrec_model.get_request_time(target_user_id bigint)
RETURNS timestamptz LANGUAGE sql STABLE PARALLEL SAFE
RETURN statement_timestamp();

-- An interaction that is dated after the request, by more than two clocks differ, is no evidence of
-- a session.
CREATE FUNCTION pgrec_model.is_in_session(
    last_interaction_at timestamptz, requested_at timestamptz, session_minutes integer
) RETURNS boolean LANGUAGE sql STABLE PARALLEL SAFE
RETURN last_interaction_at BETWEEN requested_at - session_minutes * interval '1 minute'
                               AND requested_at + interval '1 minute' IS TRUE;

CREATE FUNCTION pgrec_model.validate_horizon(horizon text)
RETURNS text LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
BEGIN
    IF horizon NOT IN ('auto', 'session', 'long_term') THEN
        RAISE EXCEPTION 'horizon must be auto, session or long_term; got %.', quote_literal(horizon)
            USING ERRCODE = 'RC004';
    END IF;
    RETURN coalesce(horizon, 'auto');
END $$;

COMMENT ON FUNCTION pgrec_model.get_request_time IS 'The time at which a user makes a request.';
COMMENT ON FUNCTION pgrec_model.is_in_session IS
    'Whether a request continues the session of the user''s last rating or watch.';
COMMENT ON FUNCTION pgrec_model.validate_horizon IS
    'Returns horizon, or auto if it is null. Raises RC004 for an unknown one.';
