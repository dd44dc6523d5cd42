-- Building the neighbours. The caller holds the lock of lock_neighbor_build. Requests and refreshes
-- of the baselines go on reading the old rows until it commits.

-- An INSERT cannot have a parallel plan, but the query of a function that it calls can.
CREATE FUNCTION pgrec_model.read_history_ranges(movie_ids bigint[])
RETURNS SETOF pgrec_model.history LANGUAGE plpgsql STABLE SET parallel_tuple_cost = 0 AS $$
BEGIN
    RETURN QUERY
    SELECT histories.*
    FROM pgrec_model.history_ranges,
         pgrec_model.read_histories(movie_ids, NULL, after_user_id, max_user_id) AS histories
    WHERE pgrec_model.add_planner_cost(max_user_id);
END $$;

-- Creates the table histories from the users in user_ids, or from all if that is null. It is a
-- table because parallel workers cannot share anything else. The caller drops it.
CREATE FUNCTION pgrec_model.create_histories(user_ids bigint[], movie_ids bigint[])
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    CREATE UNLOGGED TABLE pgrec_model.histories OF pgrec_model.history;
    -- Compressing the arrays is slow.
    ALTER TABLE pgrec_model.histories ALTER signed_indexes SET STORAGE EXTERNAL;
    IF user_ids IS NOT NULL THEN
        INSERT INTO pgrec_model.histories
        SELECT * FROM pgrec_model.read_histories(movie_ids, user_ids);
        RETURN;
    END IF;

    -- The fillfactor and the padding spread the rows over pages, the units of a parallel scan.
    CREATE UNLOGGED TABLE pgrec_model.history_ranges WITH (parallel_workers = 8, fillfactor = 10) AS
    SELECT *, repeat(' ', 200) AS padding FROM pgrec_model.user_id_ranges;
    ANALYZE pgrec_model.history_ranges (max_user_id);
    INSERT INTO pgrec_model.histories SELECT * FROM pgrec_model.read_history_ranges(movie_ids);
    DROP TABLE pgrec_model.history_ranges;
END $$;

-- Gives each of these movies a row in movie_counts, and then rebuilds movie_features.
CREATE FUNCTION pgrec_model.store_movie_counts(
    movie_ids bigint[], recent_since timestamptz, is_whole_catalogue boolean
) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO pgrec_model.movie_counts
    SELECT movie_id, coalesce(n_ratings, 0), coalesce(rating_sum, 0),
           coalesce(interaction_count, 0), coalesce(recent_count, 0)
    FROM unnest(movie_ids) AS movie_id
    LEFT JOIN pgrec_model.count_interactions(
        CASE WHEN NOT is_whole_catalogue THEN movie_ids END, recent_since) USING (movie_id);
    ANALYZE pgrec_model.movie_counts (movie_id);
    PERFORM pgrec_model.refresh_view('movie_features', 'movie_index');
END $$;

CREATE FUNCTION pgrec_model.build_neighbors()
RETURNS void LANGUAGE plpgsql SET jit = off SET work_mem = '256MB' AS $$
DECLARE
    -- About this many interactions are read again for compute_time_statistics.
    time_sample_size constant double precision := 200000;
    time_sample_rate double precision;
    time_statistics record;
    movie_ids bigint[];
    metadata_checksum bigint;
    neighbor_state pgrec_model.neighbor_fit;
BEGIN
    -- This copies each setting for which neighbor_fit has a column.
    neighbor_state := jsonb_populate_record(neighbor_state, (
        SELECT to_jsonb(settings) || to_jsonb(installation)
        FROM pgrec.settings, pgrec.installation));
    neighbor_state.refreshed_at := statement_timestamp();
    SELECT ARRAY(SELECT movie_id FROM pgrec.movies ORDER BY movie_id), checksum
    INTO movie_ids, metadata_checksum FROM pgrec_model.live_metadata_checksum;

    PERFORM pgrec_model.create_histories(NULL, movie_ids);
    SELECT coalesce(sum(interaction_count), 0),
           pgrec_model.divide_or_zero(sum(interaction_count) FILTER (WHERE NOT is_untimed),
                                      sum(interaction_count)),
           coalesce(bit_xor(checksum), 0) # metadata_checksum
    INTO neighbor_state.interaction_count, neighbor_state.timed_share, neighbor_state.data_checksum
    FROM pgrec_model.histories;

    time_sample_rate := least(1, time_sample_size / greatest(neighbor_state.interaction_count, 1));
    time_statistics := pgrec_model.compute_time_statistics(
        ARRAY(SELECT user_id FROM pgrec_model.histories
              WHERE pgrec_model.get_sample_key(user_id) < time_sample_rate),
        time_sample_rate, neighbor_state.session_minutes);
    neighbor_state.return_share := time_statistics.return_share;

    DELETE FROM pgrec_model.neighbor_fit WHERE true;
    DELETE FROM pgrec_model.movie_counts WHERE true;
    DELETE FROM pgrec_model.neighbors WHERE true;
    INSERT INTO pgrec_model.neighbor_fit SELECT (neighbor_state).*;
    PERFORM pgrec_model.store_movie_counts(
        movie_ids, time_statistics.recent_since, is_whole_catalogue => true);
    INSERT INTO pgrec_model.neighbors
    SELECT * FROM pgrec_model.compute_all_neighbors(neighbor_state);
    DROP TABLE pgrec_model.histories;
    ANALYZE pgrec_model.neighbor_fit (neighbors), pgrec_model.neighbors (movie_id);
END $$;

CREATE FUNCTION pgrec_model.list_new_movie_ids()
RETURNS bigint[] LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN ARRAY(SELECT unnest(ARRAY(SELECT movie_id FROM pgrec.movies))
                 EXCEPT SELECT movie_id FROM pgrec_model.movie_counts);
END $$;

-- Builds the lists of the new movies, and of the movies that have one of them as a content
-- neighbour. It reads only the histories of those movies' sampled users.
CREATE FUNCTION pgrec_model.add_new_movie_neighbors(new_movie_ids bigint[])
RETURNS void LANGUAGE plpgsql SET jit = off SET work_mem = '256MB' AS $$
DECLARE
    neighbor_state pgrec_model.neighbor_fit := (SELECT neighbor_fit FROM pgrec_model.neighbor_fit);
    target_ids bigint[];
    user_ids bigint[];
BEGIN
    PERFORM pgrec_model.store_movie_counts(
        new_movie_ids, recent_since => '-infinity', is_whole_catalogue => false);
    target_ids := pgrec_model.sort_distinct_ids(new_movie_ids || ARRAY(
        SELECT movie_id
        FROM (SELECT movie_id, unnest(content_neighbors) AS other_index
              FROM pgrec_model.movie_features) AS pairs
        WHERE other_index IN (SELECT movie_index FROM pgrec_model.movie_features
                              WHERE movie_id = ANY (new_movie_ids))));
    user_ids := ARRAY(
        SELECT DISTINCT viewer_id
        FROM pgrec_model.movie_features, pgrec_model.get_recent_viewers(movie_id, row_limit => NULL)
        WHERE movie_id = ANY (target_ids) AND pgrec_model.get_sample_key(viewer_id) < sample_rate);
    PERFORM pgrec_model.create_histories(
        user_ids, ARRAY(SELECT movie_id FROM pgrec_model.movie_features ORDER BY movie_index));

    DELETE FROM pgrec_model.neighbors WHERE movie_id = ANY (target_ids);
    INSERT INTO pgrec_model.neighbors
    SELECT * FROM pgrec_model.compute_neighbors(
        neighbor_state, target_ids, partition_index => 0, partition_count => 1);
    DROP TABLE pgrec_model.histories;
END $$;

COMMENT ON FUNCTION pgrec_model.build_neighbors IS
    'Replaces every movie''s counts and neighbours, with the current settings.';
COMMENT ON FUNCTION pgrec_model.list_new_movie_ids IS 'The movies that no build has included.';
COMMENT ON FUNCTION pgrec_model.add_new_movie_neighbors IS
    'Gives new movies their neighbours, with the settings of the last build.';
