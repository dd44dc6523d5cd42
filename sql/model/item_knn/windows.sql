-- For each sampled like of a movie, two windows of the same user's history are counted:
--   transition  the next neighbor_window movies in time, and the two before it
--   taste       the likes among taste_window consecutive movies, from a pseudorandom position
-- An untimed user's order has no meaning. They have no transition window, and a wider taste window.
--
-- It reads the table histories, which exists only while build_neighbors runs. It gathers each
-- movie's windows and then counts one movie at a time. That hash table fits in the processor's
-- cache, which is several times faster than one GROUP BY over all pairs.
--
-- sample_rates is by movie index, and is 0 for a movie that the caller does not need.
CREATE FUNCTION pgrec_model.gather_windows(
    neighbor_state pgrec_model.neighbor_fit, sample_rates double precision[]
) RETURNS TABLE (
    movie_index integer, transition_windows integer[], taste_windows integer[],
    untimed_windows integer[]
) LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
#variable_conflict use_column
DECLARE
    untimed_window_factor constant integer := 8;
    earlier_size constant integer := 2;
    -- The window includes the like itself.
    transition_size integer := earlier_size + 1 + neighbor_state.neighbor_window;
    taste_size integer := neighbor_state.taste_window;
    untimed_size integer := untimed_window_factor * taste_size;
BEGIN
    RETURN QUERY
    SELECT movie_index,
           array_agg(padded_indexes[history_position : history_position + transition_size - 1])
               FILTER (WHERE NOT is_untimed),
           array_agg(cyclic_indexes[taste_offset + 1 : taste_offset + taste_size])
               FILTER (WHERE NOT is_untimed),
           array_agg(cyclic_indexes[taste_offset + 1 : taste_offset + untimed_size])
               FILTER (WHERE is_untimed)
    FROM (
        -- Every window has the same length, so 0 fills the positions that have no movie.
        SELECT user_id, is_untimed, history_length,
               signed_indexes[:] AS history,  -- read from its TOAST table once
               pgrec_model.get_sample_key(user_id) AS sample_key,
               CASE WHEN history_length > window_size THEN history_length ELSE 1 END
                   AS offset_count,
               array_fill(0, ARRAY[earlier_size]) || signed_indexes
                   || array_fill(0, ARRAY[transition_size]) AS padded_indexes,
               signed_indexes || CASE WHEN history_length > window_size
                                      THEN signed_indexes[: window_size]
                                      ELSE array_fill(0, ARRAY[window_size]) END AS cyclic_indexes
        FROM pgrec_model.histories,
             LATERAL (SELECT cardinality(signed_indexes),
                             CASE WHEN is_untimed THEN untimed_size ELSE taste_size END)
                 AS sizes (history_length, window_size)
        WHERE history_length > 1
        OFFSET 0
    ) AS padded_histories,
    -- Most rows end at this filter, so they carry one column. A dislike's index is negative, and
    -- its sample rate therefore null.
    LATERAL (
        SELECT history_position, history[history_position] AS movie_index
        FROM (SELECT generate_series(1, history_length) AS history_position) AS positions
        WHERE sample_key < sample_rates[history[history_position]]
        OFFSET 0
    ) AS likes,
    LATERAL (SELECT (hashint4extended(history_position, user_id) & 2147483647)::integer
                    % offset_count) AS offsets (taste_offset)
    GROUP BY movie_index;
END $$;

COMMENT ON FUNCTION pgrec_model.gather_windows IS
    'Each movie''s windows, as two-dimensional arrays of signed indexes, one row per sampled like.';

-- The planner assumes that an array has 10 elements, and would sort where it should hash. So the
-- caller turns enable_sort off. PostgreSQL inlines this function.
CREATE FUNCTION pgrec_model.count_pairs(
    transition_windows integer[], taste_windows integer[], untimed_windows integer[],
    content_neighbors integer[], min_count integer
) RETURNS TABLE (other_index integer, transition_count integer, taste_count integer)
LANGUAGE sql IMMUTABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT abs(signed_index),
           (count(*) FILTER (WHERE is_transition))::integer,
           (count(*) FILTER (WHERE NOT is_transition))::integer
    FROM (SELECT unnest(transition_windows), true
          UNION ALL
          SELECT * FROM (SELECT unnest(taste_windows) AS signed_index, false
                         UNION ALL SELECT unnest(untimed_windows), false) AS taste
          WHERE signed_index > 0
          UNION ALL
          SELECT unnest(content_neighbors), NULL) AS others (signed_index, is_transition)
    GROUP BY 1
    HAVING count(*) FILTER (WHERE is_transition) + count(*) FILTER (WHERE NOT is_transition)
               >= min_count
        OR abs(signed_index) = ANY (content_neighbors);
END;

COMMENT ON FUNCTION pgrec_model.count_pairs IS
    'How often each movie occurs in one movie''s windows, if that is at least min_count or it is a '
    'content neighbour.';
