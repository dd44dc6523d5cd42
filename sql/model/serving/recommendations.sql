-- The remaining stages of a request: filters, prediction, page and labels.
--
-- PostgreSQL inlines these SQL functions into one query, which reads no more of a ranking than the
-- page needs. So each keeps its input's order rather than sorting, and joins only laterally.
--
-- is_personalized says whether there can be per-user candidates or residuals. Where a caller passes
-- the constant false, the planner removes the nodes that only those need, which cost time even when
-- they do not run.

CREATE TYPE pgrec_model.filtered_candidate AS (
    movie_id bigint,
    score double precision,
    movie_term double precision,
    because_movie_id bigint,
    release_year integer,
    title text,
    label text,
    external_id text,
    genres text[]
);

-- OFFSET 0 keeps each lookup a step of a nested loop, which stops when the caller has enough rows.
CREATE FUNCTION pgrec_model.filter_candidates(
    candidates pgrec_model.user_candidates, scan pgrec_model.ranking_scan,
    filters pgrec_model.filters, is_personalized boolean
) RETURNS SETOF pgrec_model.filtered_candidate LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT movie_id, score, movie_term, because_movie_id, movie.*
    FROM pgrec_model.list_candidates(candidates, scan, is_personalized) AS candidate, LATERAL (
        SELECT release_year, title, pgrec_model.format_label(title, release_year), external_id,
               genres
        FROM pgrec_model.get_movie(candidate.movie_id) AS movie
        WHERE CASE WHEN pgrec_model.matches_filters(movie, n_ratings, filters)
                   THEN NOT is_from_scan OR (movie_id <> ALL ((scan).emitted_ids)
                                             AND movie_id <> ALL ((scan).moved_ids)) END
        OFFSET 0
    ) AS movie;
END;

CREATE TYPE pgrec_model.predicted_candidate AS (
    movie_id bigint,
    score double precision,
    because_movie_id bigint,
    release_year integer,
    title text,
    label text,
    external_id text,
    genres text[],
    predicted_rating double precision
);

CREATE FUNCTION pgrec_model.predict_candidates(
    model_spec pgrec_model.models,
    profile pgrec_model.user_profile,
    candidates pgrec_model.user_candidates,
    predictions pgrec_model.published_predictions,
    scan pgrec_model.ranking_scan,
    fit pgrec_model.fit,
    filters pgrec_model.filters,
    should_predict boolean,
    is_personalized boolean,
    prefetched pgrec_model.filtered_candidate[]
) RETURNS SETOF pgrec_model.predicted_candidate LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT movie_id, score, because_movie_id, release_year, title, label, external_id, genres,
           CASE WHEN should_predict IS NOT FALSE OR (profile).dislike_threshold IS NOT NULL
           THEN pgrec_model.compute_predicted_rating(
               (model_spec).rating_formula,
               -- compute_predicted_rating adds the user's bias, which a published rating includes.
               CASE WHEN is_personalized THEN coalesce(
                        pgrec_model.get_published_rating(predictions, movie_id) - (profile).bias,
                        movie_term,
                        (SELECT pgrec_model.compute_movie_term(
                                    (model_spec).rating_formula, stats, fit)
                         FROM pgrec_model.movie_stats AS stats WHERE movie_id = candidate.movie_id),
                        (fit).global_mean)
                    ELSE movie_term END,
               (profile).bias,
               CASE WHEN is_personalized AND (profile).recent_residual_mean IS NOT NULL
                    THEN (SELECT * FROM pgrec_model.compute_residual_adjustment(
                              profile, movie_id, (fit).personal_weight))
                    ELSE 0 END,
               fit)
           END
    FROM (
        SELECT * FROM unnest(prefetched) WHERE prefetched IS NOT NULL
        UNION ALL
        SELECT * FROM pgrec_model.filter_candidates(candidates, scan, filters, is_personalized)
    ) AS candidate
    WHERE NOT pgrec_model.contains_sorted_id(movie_id, (profile).excluded_movie_ids)
    OFFSET 0;
END;

-- Four consecutive parts: the pins, the leader, the other movies, and the expected dislikes. The
-- leader is the first movie that reaches leader_threshold, within leader_search_depth movies. A
-- null threshold passes every movie. A common table expression computes rows only as they are read.
CREATE FUNCTION pgrec_model.order_by_thresholds(
    model_spec pgrec_model.models,
    profile pgrec_model.user_profile,
    candidates pgrec_model.user_candidates,
    predictions pgrec_model.published_predictions,
    scan pgrec_model.ranking_scan,
    fit pgrec_model.fit,
    filters pgrec_model.filters,
    should_predict boolean,
    leader_search_depth integer DEFAULT 100,
    tie_margin double precision DEFAULT 0.001
) RETURNS SETOF pgrec_model.predicted_candidate LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
    WITH predicted AS MATERIALIZED (
        SELECT * FROM pgrec_model.predict_candidates(
            model_spec, profile, candidates, predictions, scan, fit, filters, should_predict,
            is_personalized => true, prefetched => NULL)
    ), unpinned AS NOT MATERIALIZED (
        SELECT * FROM predicted WHERE (movie_id = ANY ((profile).pinned_ids)) IS NOT TRUE
    ), leader AS MATERIALIZED (
        SELECT * FROM (SELECT * FROM unpinned LIMIT leader_search_depth) AS head
        WHERE (predicted_rating >= (profile).leader_threshold) IS NOT FALSE
        LIMIT 1
    )
    SELECT * FROM (SELECT * FROM predicted
                   LIMIT coalesce(cardinality((profile).pinned_ids), 0)) AS head
    WHERE movie_id = ANY ((profile).pinned_ids)
    UNION ALL
    SELECT movie_id,
           (SELECT score + tie_margin * (score - leader.score) FROM unpinned LIMIT 1),
           because_movie_id, release_year, title, label, external_id, genres, predicted_rating
    FROM leader
    UNION ALL
    SELECT * FROM unpinned
    WHERE (predicted_rating < (profile).dislike_threshold) IS NOT TRUE
      -- A capped scan may have ended before the leader, and then returns nothing.
      AND coalesce(movie_id <> (SELECT movie_id FROM leader), NOT (scan).is_capped)
    UNION ALL
    (SELECT movie_id, predicted_rating - (fit).scale_max, because_movie_id, release_year, title,
            label, external_id, genres, predicted_rating
     FROM unpinned
     WHERE predicted_rating < (profile).dislike_threshold AND NOT (scan).is_capped
     ORDER BY predicted_rating DESC, movie_id);
END;

-- The fields of a prepared_request are separate arguments, because reading a field of a field is
-- slow. prefetched holds the rows that prefetch_ranking has read, which precede the scan.
CREATE FUNCTION pgrec_model.build_recommendations(
    model_spec pgrec_model.models,
    profile pgrec_model.user_profile,
    candidates pgrec_model.user_candidates,
    predictions pgrec_model.published_predictions,
    scan pgrec_model.ranking_scan,
    fit pgrec_model.fit,
    filters pgrec_model.filters,
    row_limit bigint,
    row_offset bigint,
    should_predict boolean,
    is_personalized boolean,
    prefetched pgrec_model.filtered_candidate[] DEFAULT NULL
) RETURNS SETOF pgrec.recommendation LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT (row_offset + row_number() OVER (ROWS UNBOUNDED PRECEDING))::integer AS rank,
           movie_id,
           title,
           release_year,
           score + pgrec_model.compute_user_term((model_spec).ranking_formula, (profile).bias),
           CASE WHEN should_predict IS NOT FALSE THEN predicted_rating END,
           -- The rows that continue a published model's list are named for their ranking.
           CASE WHEN is_personalized AND (model_spec).published_at IS NOT NULL
                     AND movie_id <> ALL ((scan).emitted_ids)
                THEN (scan).model
                ELSE (model_spec).model END AS model,
           reason_id,
           label,
           external_id,
           reason_label
    FROM (
        SELECT *
        FROM pgrec_model.predict_candidates(
            model_spec, profile, candidates, predictions, scan, fit, filters, should_predict,
            is_personalized, prefetched)
        WHERE NOT is_personalized
        UNION ALL
        SELECT *
        FROM pgrec_model.order_by_thresholds(
            model_spec, profile, candidates, predictions, scan, fit, filters, should_predict)
        WHERE is_personalized
        LIMIT row_limit OFFSET row_offset
    ) AS page
    LEFT JOIN LATERAL (
        SELECT seed.movie_id, pgrec_model.format_label(seed.title, seed.release_year)
        FROM pgrec_model.get_movie(page.because_movie_id) AS seed
        -- Movies that are watched together can be unrelated, which makes a poor reason.
        WHERE is_personalized
          AND (seed.genres && page.genres OR '{}' IN (seed.genres, page.genres)
               OR (model_spec).published_at IS NOT NULL)
        OFFSET 0
    ) AS reason (reason_id, reason_label) ON true;
END;

-- Runs build_recommendations for a prepared request. Unlike the inlined query, a call of this
-- function can run in a parallel worker.
CREATE FUNCTION pgrec_model.serve_request(
    request pgrec_model.prepared_request, fit pgrec_model.fit, filters pgrec_model.filters,
    row_limit bigint, row_offset bigint, should_predict boolean
) RETURNS SETOF pgrec.recommendation LANGUAGE plpgsql STABLE PARALLEL SAFE COST 5000 ROWS 1 AS $$
DECLARE
    model_spec pgrec_model.models := request.model_spec;
    profile pgrec_model.user_profile := request.profile;
    candidates pgrec_model.user_candidates := request.candidates;
    predictions pgrec_model.published_predictions := request.predictions;
    scan pgrec_model.ranking_scan := request.scan;
BEGIN
    RETURN QUERY SELECT * FROM pgrec_model.build_recommendations(
        model_spec, profile, candidates, predictions, scan, fit, filters, row_limit, row_offset,
        should_predict, is_personalized => true);
END $$;

-- Many users' lists would each look up and filter the same movies. So the top of a shared ranking
-- is read once, and only a user who has seen all of it continues with remaining_scan.
CREATE FUNCTION pgrec_model.prefetch_ranking(
    model_spec pgrec_model.models, filters pgrec_model.filters, row_limit bigint,
    OUT prefetched pgrec_model.filtered_candidate[], OUT remaining_scan pgrec_model.ranking_scan
) LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
BEGIN
    remaining_scan := pgrec_model.plan_ranking_scan(model_spec, NULL, NULL, NULL);
    prefetched := ARRAY(
        SELECT candidate
        FROM pgrec_model.filter_candidates(NULL, remaining_scan, filters, false) AS candidate
        LIMIT row_limit);
    IF cardinality(prefetched) < row_limit THEN
        remaining_scan.page_limit := 0;
    ELSE
        SELECT min(score), array_agg(movie_id)
        INTO remaining_scan.max_score, remaining_scan.emitted_ids
        FROM unnest(prefetched);
    END IF;
END $$;

COMMENT ON FUNCTION pgrec_model.filter_candidates IS
    'The candidates that pass the filters, best first.';
COMMENT ON FUNCTION pgrec_model.predict_candidates IS
    'The filtered candidates that the user has not excluded, with their predicted ratings.';
COMMENT ON FUNCTION pgrec_model.order_by_thresholds IS
    'The predicted candidates, with a suitable movie first and the expected dislikes last.';
COMMENT ON FUNCTION pgrec_model.build_recommendations IS 'One page of a list, in order.';
COMMENT ON FUNCTION pgrec_model.prefetch_ranking IS
    'The first movies that pass the filters, for a model whose order all users share.';
