-- The stage of a request between candidate generation and the filters: fatigue and pins. Neither
-- depends on the page, so all pages see the same order.

-- The factor on the score of each movie that the user was shown on earlier days. Ages are whole
-- days, and neither today nor the last hour counts, so logging one page cannot change the next.
-- movie_ids ascends, and is null if there is no such movie.
CREATE FUNCTION pgrec_model.compute_fatigue_factors(
    target_user_id bigint, fit pgrec_model.fit,
    OUT movie_ids bigint[], OUT factors double precision[]
) LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
DECLARE
    half_life_days constant double precision := 14;
    -- PostgreSQL raises an error if a power underflows.
    min_daily_factor constant double precision := 1e-6;
    daily_factor constant double precision := greatest(1 - fit.fatigue, min_daily_factor);
    today constant date := statement_timestamp() AT TIME ZONE 'UTC';
    first_day constant date := today - fit.impression_days;
    shown_before constant timestamptz := statement_timestamp() - interval '1 hour';
BEGIN
    SELECT array_agg(movie_id), array_agg(power(daily_factor, decayed_day_count))
    INTO movie_ids, factors
    FROM (
        -- compute_decay is written out, because a Citus worker does not have it.
        SELECT movie_id, sum(power(0.5::double precision, age_days / half_life_days))
        FROM (SELECT DISTINCT movie_id, today - (shown_at AT TIME ZONE 'UTC')::date AS age_days
              FROM pgrec.impressions
              WHERE user_id = target_user_id AND shown_at < shown_before
                AND (shown_at AT TIME ZONE 'UTC')::date BETWEEN first_day AND today - 1) AS days
        GROUP BY movie_id
        ORDER BY movie_id
    ) AS counts (movie_id, decayed_day_count);
END $$;

-- Moves movies from the scan to the candidates, until there are head_size of those.
CREATE FUNCTION pgrec_model.extend_candidates(
    INOUT candidates pgrec_model.user_candidates, INOUT scan pgrec_model.ranking_scan,
    excluded_movie_ids bigint[], head_size integer
) LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
DECLARE
    missing_count constant integer := head_size - coalesce(cardinality(candidates.movie_ids), 0);
    unscaled_scan pgrec_model.ranking_scan := scan;
    head record;
BEGIN
    IF missing_count <= 0 THEN
        RETURN;
    END IF;
    unscaled_scan.score_scale := 1;
    unscaled_scan.score_offset := 0;
    SELECT array_agg(movie_id) AS movie_ids,
           array_agg(score * scan.score_scale + scan.score_offset) AS scores,
           min(score) AS min_score,
           count(*) AS movie_count
    INTO head
    FROM (SELECT movie_id, score
          FROM pgrec_model.list_candidates(NULL, unscaled_scan, is_personalized => false)
          -- NOT IN builds a hash table, where <> ALL would search the array for each row.
          WHERE movie_id NOT IN (SELECT unnest(scan.emitted_ids))
            AND NOT pgrec_model.contains_sorted_id(movie_id, excluded_movie_ids)
          LIMIT missing_count) AS scanned;

    candidates.movie_ids := candidates.movie_ids || head.movie_ids;
    candidates.scores := candidates.scores || head.scores;
    IF head.movie_count < missing_count THEN
        scan.page_limit := 0;
    ELSE
        scan.max_score := head.min_score;
        scan.moved_ids := head.movie_ids;
    END IF;
END $$;

-- A factor applies to a score's distance from the last candidate's, which works for any model's
-- scale and keeps the candidates above the scan. If no scan follows, it applies to the score. The
-- factor also breaks ties, because all candidates can have the last one's score.
CREATE FUNCTION pgrec_model.apply_fatigue(
    candidates pgrec_model.user_candidates, fatigued_ids bigint[], factors double precision[],
    is_complete_list boolean
) RETURNS pgrec_model.user_candidates LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
DECLARE
    last_score constant double precision := candidates.scores[cardinality(candidates.scores)];
    floor_score constant double precision :=
        CASE WHEN is_complete_list THEN least(0, 2 * last_score) ELSE last_score END;
    ranked pgrec_model.user_candidates;
BEGIN
    SELECT array_agg(movie_id), array_agg(fatigued_score), array_agg(because_movie_id) INTO ranked
    FROM (
        SELECT movie_id, because_movie_id,
               coalesce(floor_score + (score - floor_score) * factor, score) AS fatigued_score
        FROM (SELECT unnest(candidates.movie_ids) AS movie_id, unnest(candidates.scores) AS score,
                     unnest(candidates.because_movie_ids) AS because_movie_id,
                     generate_series(1, cardinality(candidates.scores)) AS old_rank) AS items,
             LATERAL (SELECT CASE WHEN pgrec_model.contains_sorted_id(movie_id, fatigued_ids)
                                  THEN factors[width_bucket(movie_id, fatigued_ids)] END
             ) AS fatigue (factor)
        ORDER BY fatigued_score DESC, factor DESC NULLS FIRST, old_rank
    ) AS sorted;
    RETURN ranked;
END $$;

-- Each pin gets a score a little above the next movie's. pinned_ids has no duplicate.
CREATE FUNCTION pgrec_model.apply_pins(candidates pgrec_model.user_candidates, pinned_ids bigint[])
RETURNS pgrec_model.user_candidates LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    relative_step constant double precision := 0.01;
    max_score constant double precision := coalesce(candidates.scores[1], 0);
    step constant double precision := relative_step * greatest(abs(max_score), 1);
    pin_count constant integer := cardinality(pinned_ids);
    pin_scores double precision[];
    old_index integer;
BEGIN
    FOR pin_index IN 1 .. pin_count LOOP
        pin_scores[pin_index] := max_score + step * (pin_count - pin_index + 1);
        old_index := array_position(candidates.movie_ids, pinned_ids[pin_index]);
        CONTINUE WHEN old_index IS NULL;
        candidates := ROW(
            candidates.movie_ids[: old_index - 1] || candidates.movie_ids[old_index + 1 :],
            candidates.scores[: old_index - 1] || candidates.scores[old_index + 1 :],
            candidates.because_movie_ids[: old_index - 1]
                || candidates.because_movie_ids[old_index + 1 :]);
    END LOOP;
    RETURN ROW(pinned_ids || candidates.movie_ids, pin_scores || candidates.scores,
               array_fill(NULL::bigint, ARRAY[pin_count]) || candidates.because_movie_ids);
END $$;

-- Whether too few of the candidates pass the filters for those to rotate among themselves.
CREATE FUNCTION pgrec_model.is_selective(
    filters pgrec_model.filters, candidates pgrec_model.user_candidates
) RETURNS boolean LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
DECLARE
    min_match_count constant integer := 20;
BEGIN
    IF NOT pgrec_model.has_metadata_filter(filters) AND filters.among IS NULL THEN
        RETURN false;
    END IF;
    RETURN NOT EXISTS (
        SELECT FROM (SELECT unnest(candidates.movie_ids) AS candidate_id) AS head, LATERAL (
            SELECT FROM pgrec_model.get_movie(candidate_id) AS movie
            WHERE pgrec_model.matches_filters(movie, NULL, filters)
            OFFSET 0) AS matches
        OFFSET min_match_count - 1);
END $$;

CREATE FUNCTION pgrec_model.adjust_candidates(
    INOUT candidates pgrec_model.user_candidates, INOUT scan pgrec_model.ranking_scan,
    model_spec pgrec_model.models, profile pgrec_model.user_profile, fit pgrec_model.fit,
    filters pgrec_model.filters
) LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
DECLARE
    fatigue_head_size constant integer := 300;
    fatigued_ids bigint[];
    factors double precision[];
    extension record;
BEGIN
    IF profile.has_impressions AND fit.fatigue > 0 THEN
        SELECT fatigue.movie_ids, fatigue.factors INTO fatigued_ids, factors
        FROM pgrec_model.compute_fatigue_factors(profile.user_id, fit) AS fatigue;
    END IF;
    IF fatigued_ids IS NULL AND profile.pinned_ids IS NULL THEN
        RETURN;
    END IF;
    -- Pins need only the highest score.
    extension := pgrec_model.extend_candidates(
        candidates, scan, profile.excluded_movie_ids,
        head_size => CASE WHEN fatigued_ids IS NULL THEN 1 ELSE fatigue_head_size END);
    candidates := extension.candidates;
    scan := extension.scan;
    IF fatigued_ids IS NOT NULL THEN
        -- Such a list lies mostly beyond the head, so all of its movies become candidates.
        IF scan.page_limit > 0 AND pgrec_model.is_selective(filters, candidates) THEN
            candidates := pgrec_model.restrict_candidates(
                candidates, scan, model_spec, fit, pgrec_model.get_matching_movie_ids(filters));
            scan.page_limit := 0;
        END IF;
        candidates := pgrec_model.apply_fatigue(
            candidates, fatigued_ids, factors, is_complete_list => scan.page_limit = 0);
    END IF;
    IF profile.pinned_ids IS NOT NULL THEN
        candidates := pgrec_model.apply_pins(candidates, profile.pinned_ids);
        scan.emitted_ids := scan.emitted_ids || profile.pinned_ids;
    END IF;
END $$;

CREATE FUNCTION pgrec_model.validate_pins(pinned bigint[])
RETURNS bigint[] LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
DECLARE
    max_pin_count constant integer := 1000;
    pinned_id bigint;
    distinct_ids bigint[];
BEGIN
    IF cardinality(pinned) > max_pin_count THEN
        RAISE EXCEPTION 'pinned may hold at most % movies; got %.', max_pin_count,
            cardinality(pinned) USING ERRCODE = 'RC004';
    END IF;
    FOREACH pinned_id IN ARRAY pinned LOOP
        IF pinned_id IS NOT NULL AND array_position(distinct_ids, pinned_id) IS NULL THEN
            distinct_ids := distinct_ids || pinned_id;
        END IF;
    END LOOP;
    RETURN distinct_ids;
END $$;

COMMENT ON FUNCTION pgrec_model.adjust_candidates IS
    'Lowers the movies that the user has ignored, and puts the pinned ones first.';
COMMENT ON FUNCTION pgrec_model.validate_pins IS
    'The ids in their order, without duplicates or nulls. Null if there is none.';
