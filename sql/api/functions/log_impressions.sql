CREATE FUNCTION pgrec.log_impressions(
    user_id bigint, movie_ids bigint[], variant text DEFAULT NULL,
    shown_at timestamptz DEFAULT now()
) RETURNS integer LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan AS $$
#variable_conflict use_column
DECLARE
    max_movie_count constant integer := 10000;
    max_variant_length constant integer := 200;
    max_clock_lead constant interval := '1 day';
    -- Within this time, a repeat is a reload even if it falls on the next day.
    reload_interval constant interval := '1 hour';
    shown_time constant timestamptz := coalesce($4, now());
    shown_ids bigint[] := pgrec_model.sort_distinct_ids(movie_ids);
    stored_count integer;
BEGIN
    PERFORM pgrec_model.require_write_privilege('log_impressions');
    IF cardinality(shown_ids) > max_movie_count OR length($3) > max_variant_length THEN
        RAISE EXCEPTION 'movie_ids may hold at most % movies, and variant % characters.',
            max_movie_count, max_variant_length USING ERRCODE = 'RC004';
    ELSIF NOT isfinite(shown_time) OR shown_time > clock_timestamp() + max_clock_lead THEN
        RAISE EXCEPTION 'shown_at must be a past time; got %.', shown_time USING ERRCODE = 'RC004';
    ELSIF $1 IS NULL OR coalesce(shown_ids, '{}') = '{}' THEN
        RETURN 0;
    END IF;
    PERFORM pgrec_model.require_current_ids($1, shown_ids[1]);
    IF (SELECT count(*) FROM pgrec.movies WHERE movie_id = ANY (shown_ids)) < cardinality(shown_ids)
    THEN
        PERFORM pgrec_model.require_movie(shown_id) FROM unnest(shown_ids) AS shown_id;
    END IF;

    IF shown_time - reload_interval < date_trunc('day', shown_time, 'UTC') THEN
        shown_ids := ARRAY(
            SELECT unnest(shown_ids)
            EXCEPT SELECT movie_id FROM pgrec.impressions
                   WHERE user_id = $1 AND variant IS NOT DISTINCT FROM $3
                     AND shown_at BETWEEN shown_time - reload_interval AND shown_time
            ORDER BY 1);
    END IF;
    -- An expiry must not delete a backdated row that it has not counted.
    IF shown_time < date_trunc('day', now(), 'UTC') THEN
        LOCK TABLE pgrec.impression_totals IN ROW EXCLUSIVE MODE;
    END IF;
    INSERT INTO pgrec.impressions SELECT $1, unnest(shown_ids), $3, shown_time
    ON CONFLICT DO NOTHING;
    GET DIAGNOSTICS stored_count = ROW_COUNT;
    RETURN stored_count;
END $$;

COMMENT ON FUNCTION pgrec.log_impressions IS
    'Records that a user was shown these movies, and returns how many were new on that day. It '
    'records nothing for a null user_id.';
