-- Counting impressions and their conversions. docs/feedback.md gives the definitions.

-- A variant's experiment is its name up to the last colon.
CREATE FUNCTION pgrec_model.get_experiment_pattern()
RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN '^(.*):';

-- A user's first watch or like of a movie is credited to each experiment's last impression before
-- it, if that is within conversion_hours. The query calls only built-in functions, so that Citus
-- can run it.
CREATE FUNCTION pgrec_model.count_impressions(shown_before timestamptz DEFAULT 'infinity')
RETURNS TABLE (
    user_id bigint, day date, variant text, n_impressions bigint, n_conversions bigint
) LANGUAGE plpgsql STABLE SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_custom_plan SET jit = off
SET work_mem = '256MB' AS $$
#variable_conflict use_column
DECLARE
    fit constant pgrec_model.fit := (SELECT fit FROM pgrec_model.fit);
    midpoint constant double precision := (fit.scale_min + fit.scale_max) / 2;
    experiment_pattern constant text := pgrec_model.get_experiment_pattern();
    max_delay constant interval := fit.conversion_hours * interval '1 hour';
BEGIN
    RETURN QUERY
    SELECT user_id, (shown_at AT TIME ZONE 'UTC')::date, variant,
           count(*) FILTER (WHERE NOT is_conversion), count(*) FILTER (WHERE is_conversion)
    FROM (
        SELECT user_id, shown_at, variant, false AS is_conversion FROM pgrec.impressions
        UNION ALL
        (SELECT DISTINCT ON (shown.user_id, shown.movie_id, experiment)
                shown.user_id, shown_at, variant, true
         FROM (SELECT *, coalesce(substring(variant FROM experiment_pattern), '') AS experiment
               FROM pgrec.impressions) AS shown
         LEFT JOIN pgrec.watches
             ON watches.user_id = shown.user_id AND watches.movie_id = shown.movie_id
         LEFT JOIN pgrec.ratings
             ON ratings.user_id = shown.user_id AND ratings.movie_id = shown.movie_id
                AND rating >= midpoint
         WHERE least(watched_at, rated_at) BETWEEN shown_at AND shown_at + max_delay
           AND shown_at < shown_before + max_delay
         ORDER BY shown.user_id, shown.movie_id, experiment, shown_at DESC, variant)
    ) AS events
    WHERE shown_at < shown_before
    GROUP BY 1, 2, 3;
END $$;

-- Replaces the impressions of whole past days by their totals. A logical subscriber receives both
-- changes from its publisher.
CREATE FUNCTION pgrec_model.expire_impressions()
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    cutoff constant timestamptz := (
        SELECT date_trunc('day', statement_timestamp() - greatest(
                   impression_days * interval '24 hours', conversion_hours * interval '1 hour'),
                   'UTC')
        FROM pgrec_model.fit);
BEGIN
    IF ((SELECT min(shown_at) FROM pgrec.impressions) < cutoff) IS NOT TRUE THEN
        RETURN;
    END IF;
    IF EXISTS (SELECT FROM pg_catalog.pg_subscription_rel
               WHERE srrelid = 'pgrec.impressions'::regclass) THEN
        RETURN;
    END IF;
    LOCK TABLE pgrec.impression_totals IN EXCLUSIVE MODE;
    INSERT INTO pgrec.impression_totals
    SELECT day, variant, sum(n_impressions), sum(n_conversions)
    FROM pgrec_model.count_impressions(cutoff)
    GROUP BY day, variant;
    DELETE FROM pgrec.impressions WHERE shown_at < cutoff;
END $$;

-- The 97.5% quantile of Student's t. It is tabulated to three digits for up to four degrees of
-- freedom, and is a series expansion beyond that.
CREATE FUNCTION pgrec_model.get_t_quantile(degrees_of_freedom bigint)
RETURNS double precision LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN degrees_of_freedom > 0 THEN
    coalesce((ARRAY[12.7, 4.30, 3.18, 2.78])[degrees_of_freedom],
             1.96 + 2.37 / degrees_of_freedom + 3.3 / degrees_of_freedom ^ 2)
END;

-- Wilson's 95% interval for a rate. A user's impressions are not independent, so the caller gives
-- the number of independent ones that would have the same variance.
CREATE FUNCTION pgrec_model.compute_rate_interval(
    rate double precision, effective_count double precision, user_count bigint
) RETURNS TABLE (rate_low double precision, rate_high double precision)
LANGUAGE sql IMMUTABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT CASE WHEN user_count > 1 THEN least(greatest(center - margin, 0), rate) END,
           CASE WHEN user_count > 1 THEN greatest(least(center + margin, 1), rate) END
    FROM (SELECT pgrec_model.get_t_quantile(user_count - 1) ^ 2 / effective_count)
             AS terms (correction),
         LATERAL (
             SELECT (rate + correction / 2) / (1 + correction) AS center,
                    sqrt(correction * (rate * (1 - rate) + correction / 4)) / (1 + correction)
                        AS margin) AS bounds;
END;

-- The variance of a ratio of sums over users comes from the delta method.
CREATE VIEW pgrec_model.variant_rates AS
WITH user_counts AS (
    SELECT variant, sum(n_impressions) AS n_impressions, sum(n_conversions) AS n_conversions,
           sum(sum(n_conversions)) OVER by_variant / sum(sum(n_impressions)) OVER by_variant AS rate
    FROM pgrec_model.count_impressions()
    GROUP BY variant, user_id
    WINDOW by_variant AS (PARTITION BY variant)
), stored_counts AS (
    SELECT variant, count(*) AS n_users, sum(n_impressions) AS n_impressions,
           sum(n_conversions) AS n_conversions,
           -- With no variance between users, each counts as one observation.
           CASE WHEN min(n_conversions / n_impressions) = max(n_conversions / n_impressions)
                THEN count(*)
                ELSE least(sum(n_impressions),
                           rate * (1 - rate) * sum(n_impressions) ^ 2 * (count(*) - 1) / count(*)
                               / sum((n_conversions - rate * n_impressions) ^ 2))
           END AS effective_count
    FROM user_counts
    GROUP BY variant, rate
), totals AS (
    SELECT variant, sum(n_users)::bigint AS n_users, sum(n_impressions)::bigint AS n_impressions,
           sum(n_conversions)::bigint AS n_conversions,
           (sum(n_conversions) / sum(n_impressions))::double precision AS rate,
           max(effective_count)::double precision AS effective_count
    FROM (TABLE stored_counts
          UNION ALL
          SELECT variant, 0, n_impressions, n_conversions, NULL FROM pgrec.impression_totals
         ) AS counts
    GROUP BY variant
)
SELECT variant, n_users, n_impressions, n_conversions, rate, rate_low, rate_high
FROM totals, pgrec_model.compute_rate_interval(rate, effective_count, n_users);

COMMENT ON FUNCTION pgrec_model.count_impressions IS
    'The stored impressions and their conversions, by user, day and variant.';
COMMENT ON VIEW pgrec_model.variant_rates IS
    'Each variant''s rate, with an interval from the users whose impressions are still stored.';
