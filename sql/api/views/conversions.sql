-- A winner's lead over each other variant exceeds Newcombe's 95% margin for their difference.
-- safety_factor keeps false winners below 5% where a few users have most of the impressions.
CREATE OR REPLACE VIEW pgrec.conversions AS
WITH rates AS MATERIALIZED (
    SELECT *, coalesce(substring(variant FROM pgrec_model.get_experiment_pattern()), '')
                  AS experiment
    FROM pgrec_model.variant_rates
)
SELECT variant, n_users, n_impressions, n_conversions, rate, rate_low, rate_high,
       coalesce((
           SELECT bool_and((this.rate - other.rate
                            > safety_factor * sqrt((this.rate - this.rate_low) ^ 2
                                                   + (other.rate_high - other.rate) ^ 2)) IS TRUE)
           FROM rates AS other
           WHERE other.experiment = this.experiment AND other.variant <> this.variant
             AND other.n_users > 0), false) AS is_winner
FROM rates AS this, (SELECT 1.1) AS constants (safety_factor);

COMMENT ON VIEW pgrec.conversions IS
    'How often each variant''s impressions led to a watch or like.';
COMMENT ON COLUMN pgrec.conversions.variant IS 'As given to log_impressions.';
COMMENT ON COLUMN pgrec.conversions.n_users IS 'The users whose impressions have not expired.';
COMMENT ON COLUMN pgrec.conversions.n_impressions IS 'Expired ones included.';
COMMENT ON COLUMN pgrec.conversions.n_conversions IS
    'The impressions that a watch or a like followed within conversion_hours.';
COMMENT ON COLUMN pgrec.conversions.rate IS 'n_conversions / n_impressions.';
COMMENT ON COLUMN pgrec.conversions.rate_low IS
    'The lower end of a 95% interval over users. Null with fewer than two.';
COMMENT ON COLUMN pgrec.conversions.rate_high IS 'Its upper end.';
COMMENT ON COLUMN pgrec.conversions.is_winner IS
    'Whether it clearly beats every other variant that has the same name up to its last colon.';
