-- Scoring a user's candidates with item-kNN. docs/models.md gives the formulas.

CREATE FUNCTION pgrec_model.get_recent_popularity_weight()
RETURNS double precision LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN 0.04;

-- Re-ranks the head of a list, which is all that most requests read. A seed's movies are penalized
-- after its first few, and the best movie of the reserved_count heaviest seeds is raised into the
-- top ten. top_seed_indexes is parallel to the candidates. The head stays above the rest.
CREATE FUNCTION pgrec_model.diversify_candidates(
    candidates pgrec_model.user_candidates, top_seed_indexes integer[], reserved_count integer,
    variety double precision
) RETURNS pgrec_model.user_candidates LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
DECLARE
    unpenalized_count constant integer := 5;
    first_page_size constant integer := 10;
    -- A raised or clamped score keeps this share of its distance from the bound, to avoid ties.
    tie_margin constant double precision := 0.001;
    reserved_score constant double precision := candidates.scores[first_page_size - reserved_count];
    head_size integer := 30;
    tail_score double precision;
    head pgrec_model.user_candidates;
BEGIN
    FOR seed_index IN 1 .. reserved_count LOOP
        head_size := greatest(head_size, array_position(top_seed_indexes, seed_index));
    END LOOP;
    tail_score := coalesce(candidates.scores[head_size + 1], 0);

    SELECT array_agg(movie_id), array_agg(diversified_score), array_agg(because_movie_id)
    INTO head
    FROM (
        SELECT movie_id, because_movie_id,
               CASE
                   WHEN seed_index = 0 THEN score
                   WHEN rank_in_seed = 1 AND seed_index <= reserved_count THEN
                       greatest(score, reserved_score + tie_margin * (score - reserved_score))
                   ELSE greatest(
                       score / (1 + variety * greatest(rank_in_seed - unpenalized_count, 0)),
                       tail_score + tie_margin * (score - tail_score))
               END AS diversified_score
        FROM (
            SELECT *, row_number() OVER (PARTITION BY seed_index ORDER BY score DESC, movie_id
                                         ROWS UNBOUNDED PRECEDING) AS rank_in_seed
            FROM (SELECT unnest(candidates.movie_ids[: head_size]) AS movie_id,
                         unnest(candidates.scores[: head_size]) AS score,
                         unnest(candidates.because_movie_ids[: head_size]) AS because_movie_id,
                         unnest(top_seed_indexes[: head_size]) AS seed_index) AS items
        ) AS ranked_by_seed
        ORDER BY diversified_score DESC, movie_id
    ) AS ranked;
    RETURN ROW(head.movie_ids || candidates.movie_ids[head_size + 1 :],
               head.scores || candidates.scores[head_size + 1 :],
               head.because_movie_ids || candidates.because_movie_ids[head_size + 1 :]);
END $$;

CREATE FUNCTION pgrec_model.get_published_weights(seed_id bigint, model_name text)
RETURNS TABLE (neighbor_ids bigint[], weights double precision[])
LANGUAGE sql STABLE PARALLEL SAFE ROWS 1 AS $$
    SELECT neighbor_ids, weights FROM pgrec.published_weights WHERE movie_id = $1 AND model = $2
$$;

-- Each seed contributes to its transition or taste neighbours, and a lighter seed to fewer of them.
-- The most popular movies also get a contribution, from seed 0. With published weights, every seed
-- contributes to all of its neighbours, and there is no seed 0. PostgreSQL inlines this function.
CREATE FUNCTION pgrec_model.list_seed_neighbors(
    seeds pgrec_model.seeds, model_spec pgrec_model.models, fit pgrec_model.fit,
    long_term_popularity_weight double precision DEFAULT 0.08,
    popular_movie_count integer DEFAULT 30
) RETURNS TABLE (
    seed_weight double precision, seed_index integer, neighbor_ids bigint[],
    weights double precision[]
) LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT seed_weight, seed_index, neighbor_ids, weights
    FROM (SELECT unnest((seeds).movie_ids) AS seed_id, unnest((seeds).weights) AS seed_weight,
                 generate_subscripts((seeds).weights, 1) AS seed_index) AS seed_rows,
    LATERAL (
        SELECT neighbor_ids[: neighbor_count], weights[: neighbor_count]
        FROM pgrec_model.neighbors, LATERAL (
            SELECT ceil(greatest((fit).neighbors,
                                 CASE WHEN (seeds).is_long_term THEN (fit).taste_neighbors END)
                        * sqrt(sqrt(seed_weight / (seeds).weights[1])))::integer
        ) AS counts (neighbor_count)
        WHERE movie_id = seed_id AND (model_spec).candidate_source = 'item_knn'
          AND neighbor_type = CASE WHEN (seeds).is_long_term THEN 'taste'
                                   ELSE 'transition'::pgrec_model.neighbor_type END
        UNION ALL
        SELECT * FROM pgrec_model.get_published_weights(seed_id, (model_spec).model)
        WHERE (model_spec).candidate_source = 'weights'
        OFFSET 0
    ) AS seed_neighbors
    UNION ALL
    (SELECT CASE WHEN (seeds).is_long_term
                 THEN pgrec_model.interpolate_by_return_share(
                     long_term_popularity_weight, pgrec_model.get_recent_popularity_weight(), fit)
                 ELSE pgrec_model.get_recent_popularity_weight() END,
            0, movie_ids[: popular_movie_count], scores[: popular_movie_count]
     FROM pgrec_model.charts
     WHERE model = 'personal' AND (model_spec).candidate_source = 'item_knn'
     ORDER BY min_score DESC, page
     LIMIT 1);
END;

-- To find the largest contribution in the same pass as the sum, a contribution and its seed's index
-- are packed into one bigint, whose low bits are seed_mask - seed_index.
CREATE FUNCTION pgrec_model.score_item_knn(
    model_spec pgrec_model.models, profile pgrec_model.user_profile, fit pgrec_model.fit,
    seen_movie_ids bigint[], horizon text
) RETURNS pgrec_model.user_candidates LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
DECLARE
    -- A seed is given as the reason only if it contributes this share of the score.
    min_reason_share constant double precision := 0.25;
    seed_bit_count constant integer := 7;
    seed_mask constant bigint := (1 << seed_bit_count) - 1;
    packing_scale constant double precision := 2 ^ 44 / coalesce(model_spec.max_published_value, 1);
    min_packed_share constant double precision :=
        min_reason_share * packing_scale * (seed_mask + 1);
    seeds constant pgrec_model.seeds := pgrec_model.select_seeds(profile, fit, horizon);
    -- The seeds whose best movie is raised into the top ten.
    max_reserved_count constant integer := 9;
    reserved_count constant integer := CASE WHEN seeds.is_long_term THEN 0 ELSE 3 END;
    top_seed_indexes integer[];
    candidates pgrec_model.user_candidates;
BEGIN
    IF seeds.movie_ids IS NULL THEN
        RETURN candidates;
    END IF;

    WITH totals AS (
        SELECT candidate_id,
               sum(seed_weight * neighbor_weight) AS score,
               max((scaled_seed_weight * neighbor_weight)::bigint << seed_bit_count | seed_bits)
                   AS packed_max
        FROM (SELECT seed_weight, seed_weight * packing_scale AS scaled_seed_weight,
                     seed_mask - seed_index AS seed_bits,
                     unnest(neighbor_ids) AS candidate_id, unnest(weights) AS neighbor_weight
              FROM pgrec_model.list_seed_neighbors(seeds, model_spec, fit)) AS contributions
        GROUP BY candidate_id
        -- The CASE keeps this test after the grouping: once per movie, not per contribution.
        HAVING CASE WHEN sum(seed_weight * neighbor_weight) > 0
                    THEN NOT pgrec_model.contains_sorted_id(candidate_id, seen_movie_ids) END
    )
    SELECT array_agg(candidate_id), array_agg(score),
           array_agg(CASE WHEN packed_max >= min_packed_share * score
                          THEN seeds.reason_ids[top_seed_index] END),
           array_agg(top_seed_index)
    INTO candidates.movie_ids, candidates.scores, candidates.because_movie_ids, top_seed_indexes
    FROM (SELECT *, (seed_mask - (packed_max & seed_mask))::integer AS top_seed_index
          FROM totals ORDER BY score DESC, candidate_id) AS ranked;

    IF fit.variety = 0 OR top_seed_indexes IS NULL THEN
        RETURN candidates;
    END IF;
    RETURN pgrec_model.diversify_candidates(
        candidates, top_seed_indexes,
        least(greatest(cardinality(profile.request_likes), reserved_count), max_reserved_count),
        fit.variety);
END $$;

COMMENT ON FUNCTION pgrec_model.score_item_knn IS
    'The unseen neighbours of a user''s likes, best first, each with its reason if it has one.';
