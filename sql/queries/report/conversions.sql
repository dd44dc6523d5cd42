-- The report's section on conversions.

-- name: list_variants
SELECT coalesce(variant, '(no variant)'), n_users, n_impressions, n_conversions,
       rate::float8, rate_low::float8, rate_high::float8, is_winner
FROM pgrec.conversions
WHERE n_impressions > 0
ORDER BY variant;

-- name: list_daily_rates
-- A row per variant, with its days and their rates as parallel arrays.
SELECT coalesce(variant, '(no variant)'), array_agg(day ORDER BY day),
       array_agg(n_conversions::float8 / n_impressions ORDER BY day)
FROM pgrec.daily_conversions
WHERE n_impressions > 0
GROUP BY variant
ORDER BY variant;
