-- The window of `trending` ends at the newest interaction, so one user's import into a dormant
-- database would fill it alone. Such a window is extended back to the last time at which several
-- users saw one movie. This returns the counts of the extended window, or no row if the usual one
-- holds enough evidence.
CREATE FUNCTION pgrec_model.count_extended_trending_window()
RETURNS TABLE (movie_id bigint, extended_count bigint) LANGUAGE plpgsql STABLE AS $$
#variable_conflict use_column
DECLARE
    max_required_count constant integer := 3;
    -- A small database is asked for less: one in this many of its top movie's viewers.
    required_count_divisor constant double precision := 5;
    required_count integer;
    top_count bigint;
    window_start timestamptz;
BEGIN
    SELECT least(max_required_count, ceil(max(interaction_count) / required_count_divisor)),
           max(trending_count)
    INTO required_count, top_count
    FROM pgrec_model.movie_totals;
    IF top_count < required_count AND top_count > 0 THEN
        window_start := pgrec_model.find_latest_past_time(required_count)
                        - (SELECT trending_days FROM pgrec.settings) * interval '24 hours';
        RETURN QUERY
        SELECT movie_id, window_count
        FROM pgrec_model.count_interactions_since(window_start, ARRAY(
            SELECT DISTINCT movie_id FROM pgrec_model.latest_time_bounds
            WHERE upper_bound >= window_start));
    END IF;
END $$;
