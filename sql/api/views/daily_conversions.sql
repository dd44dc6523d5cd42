CREATE OR REPLACE VIEW pgrec.daily_conversions AS
SELECT day, variant, sum(n_impressions)::bigint AS n_impressions,
       sum(n_conversions)::bigint AS n_conversions
FROM (SELECT day, variant, n_impressions, n_conversions FROM pgrec_model.count_impressions()
      UNION ALL
      SELECT day, variant, n_impressions, n_conversions FROM pgrec.impression_totals) AS counts
GROUP BY day, variant;

COMMENT ON VIEW pgrec.daily_conversions IS 'Impressions and conversions by day, expired or not.';
COMMENT ON COLUMN pgrec.daily_conversions.day IS 'The day of the impressions, in UTC.';
COMMENT ON COLUMN pgrec.daily_conversions.variant IS 'As given to log_impressions.';
COMMENT ON COLUMN pgrec.daily_conversions.n_impressions IS 'The impressions.';
COMMENT ON COLUMN pgrec.daily_conversions.n_conversions IS 'Those that had a conversion.';
