CREATE OR REPLACE VIEW pgrec.evaluations AS
SELECT run_id, evaluated_at, config.*, result.*, (protocol ->> 'folds')::integer AS folds
FROM pgrec.evaluation_runs,
     jsonb_to_record(protocol) AS config (
         split text, held_out text, k integer, liked double precision, include_seen boolean,
         seed bigint, tuned text),
     jsonb_to_recordset(results) AS result (
         model text, settings jsonb, rmse double precision, mae double precision,
         "precision" double precision, recall double precision, ndcg double precision,
         hit_rate double precision, coverage double precision, n_users bigint, n_ratings bigint,
         rmse_margin double precision, precision_margin double precision,
         ndcg_margin double precision);

COMMENT ON VIEW pgrec.evaluations IS 'Past runs of evaluate and tune: a row per model or value.';
COMMENT ON COLUMN pgrec.evaluations.run_id IS 'Shared by the rows of one run.';
COMMENT ON COLUMN pgrec.evaluations.evaluated_at IS 'When the run ended.';
COMMENT ON COLUMN pgrec.evaluations.split IS
    'user-time, next-session, global-time, replay, random or none.';
COMMENT ON COLUMN pgrec.evaluations.held_out IS 'validation or test.';
COMMENT ON COLUMN pgrec.evaluations.k IS 'The length of the lists that were evaluated.';
COMMENT ON COLUMN pgrec.evaluations.liked IS
    'The lowest rating that counted as relevant; null for any.';
COMMENT ON COLUMN pgrec.evaluations.include_seen IS
    'Whether lists could hold movies from the training rows.';
COMMENT ON COLUMN pgrec.evaluations.seed IS 'The seed for users who were split at random.';
COMMENT ON COLUMN pgrec.evaluations.tuned IS
    'The setting that tune varied, or all; null for evaluate.';
COMMENT ON COLUMN pgrec.evaluations.model IS 'The model that was evaluated.';
COMMENT ON COLUMN pgrec.evaluations.settings IS
    'The settings that it was fitted with, including those set for this run only.';
COMMENT ON COLUMN pgrec.evaluations.rmse IS 'Root mean squared error of the clipped predictions.';
COMMENT ON COLUMN pgrec.evaluations.mae IS 'Mean absolute error.';
COMMENT ON COLUMN pgrec.evaluations.precision IS 'Hits / k, averaged over users.';
COMMENT ON COLUMN pgrec.evaluations.recall IS 'Hits / relevant movies, averaged over users.';
COMMENT ON COLUMN pgrec.evaluations.ndcg IS 'Normalized discounted gain, averaged over users.';
COMMENT ON COLUMN pgrec.evaluations.hit_rate IS 'The share of users with a hit.';
COMMENT ON COLUMN pgrec.evaluations.coverage IS
    'The share of the available movies in anyone''s list.';
COMMENT ON COLUMN pgrec.evaluations.n_users IS 'Users who were evaluated.';
COMMENT ON COLUMN pgrec.evaluations.n_ratings IS 'Held-out ratings.';
COMMENT ON COLUMN pgrec.evaluations.rmse_margin IS
    'Half the width of RMSE''s 95% interval over users.';
COMMENT ON COLUMN pgrec.evaluations.precision_margin IS
    'Half the width of precision''s 95% interval.';
COMMENT ON COLUMN pgrec.evaluations.ndcg_margin IS 'Half the width of NDCG''s 95% interval.';
COMMENT ON COLUMN pgrec.evaluations.folds IS
    'Set for a cross-validation, which holds out every rating in turn.';
