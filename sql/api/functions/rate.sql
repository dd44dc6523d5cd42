CREATE FUNCTION pgrec.rate(user_id bigint, movie_id bigint, rating double precision)
RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
#variable_conflict use_column
DECLARE
    scale record;
BEGIN
    PERFORM pgrec_model.require_write_privilege('rate'),
            pgrec_model.require_current_ids(rate.user_id, rate.movie_id);
    SELECT scale_min, scale_max INTO scale FROM pgrec.installation;
    IF (rate.rating BETWEEN scale.scale_min AND scale.scale_max) IS NOT TRUE THEN
        RAISE EXCEPTION 'A rating must be a number from % to %, not %.',
            scale.scale_min, scale.scale_max, coalesce(rate.rating::text, 'null')
            USING ERRCODE = 'check_violation', HINT = 'Convert the rating to this scale.';
    END IF;
    INSERT INTO pgrec.ratings (user_id, movie_id, rating)
    VALUES (rate.user_id, rate.movie_id, rate.rating)
    ON CONFLICT (user_id, movie_id)
    DO UPDATE SET rating = excluded.rating, rated_at = excluded.rated_at;
END $$;

COMMENT ON FUNCTION pgrec.rate IS
    'Stores or changes a rating, with the current time. It counts in the user''s lists at once.';
