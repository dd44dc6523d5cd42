-- Creating the sandbox schema, and fitting the model in it.
--
-- Every file in this directory is run through SandboxSchema, which replaces each "pgrec" in the
-- text with the sandbox's name. Only {live_schema} and {live_interactions} refer to the live
-- schema. Nothing here is committed. {TRAIN}, {VALIDATION}, {TEST}, {REPLAYED} and {UNUSED} are
-- the members of the enum Part in src/pgrec/evaluation/config.py.

-- name: create_schema
SET LOCAL search_path = pg_catalog, pg_temp;  -- no unqualified name can resolve to a live table
SET LOCAL jit = off;
SET LOCAL work_mem = '256MB';
SET LOCAL maintenance_work_mem = '512MB';

CREATE SCHEMA pgrec;

CREATE UNLOGGED TABLE pgrec.movies AS TABLE {live_schema}.movies;
CREATE UNLOGGED TABLE pgrec.installation AS TABLE {live_schema}.installation;
CREATE UNLOGGED TABLE pgrec.evaluation_runs (LIKE {live_schema}.evaluation_runs);
-- Left empty, because a dismissal or an impression can be later than the training rows.
CREATE UNLOGGED TABLE pgrec.dismissals (LIKE {live_schema}.dismissals);
CREATE UNLOGGED TABLE pgrec.impressions (LIKE {live_schema}.impressions);
CREATE UNLOGGED TABLE pgrec.impression_totals (LIKE {live_schema}.impression_totals);
CREATE UNLOGGED TABLE pgrec.set_aside (LIKE {live_schema}.set_aside);
-- Left empty, because the published models were trained on the held-out rows too.
CREATE UNLOGGED TABLE pgrec.published_models
    (LIKE {live_schema}.published_models INCLUDING DEFAULTS INCLUDING INDEXES);
CREATE UNLOGGED TABLE pgrec.published_weights
    (LIKE {live_schema}.published_weights INCLUDING INDEXES);
CREATE UNLOGGED TABLE pgrec.published_scores
    (LIKE {live_schema}.published_scores INCLUDING INDEXES);
CREATE UNLOGGED TABLE pgrec.settings (LIKE {live_schema}.settings INCLUDING CONSTRAINTS);
INSERT INTO pgrec.settings TABLE {live_schema}.settings;
UPDATE pgrec.installation SET distributed = false WHERE distributed;
ALTER TABLE pgrec.movies ADD PRIMARY KEY (movie_id);
ANALYZE pgrec.movies, pgrec.installation, pgrec.settings;

-- The input of the split: the sampled users' ratings and, with a null rating, their watches of
-- unrated movies.
CREATE VIEW pgrec.sampled_interactions AS
SELECT *
FROM ({live_interactions}) AS interactions
WHERE {user_sample_divisor} = 1 OR hashint8extended(user_id, 0) % {user_sample_divisor} = 0;

-- Half the width of a mean's 95% confidence interval. The model's schema is built later.
CREATE FUNCTION pgrec.compute_margin(standard_deviation double precision, sample_size bigint)
RETURNS double precision LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    RETURN standard_deviation / sqrt(nullif(sample_size, 0))
           * pgrec_model.get_t_quantile(sample_size - 1);
END $$;

-- name: create_interaction_views
-- The ratings and watches that the model can read: the training parts and, between the fits of a
-- replay, the replayed part.
CREATE OR REPLACE VIEW pgrec.visible_interactions AS
SELECT user_id, movie_id, rating, rated_at
FROM pgrec.split_interactions
WHERE part <= {last_training_part} OR ({include_replayed} AND part = {REPLAYED});

CREATE OR REPLACE VIEW pgrec.ratings AS
SELECT * FROM pgrec.visible_interactions WHERE rating IS NOT NULL;

CREATE OR REPLACE VIEW pgrec.watches AS
SELECT user_id, movie_id, rated_at AS watched_at
FROM pgrec.visible_interactions
WHERE rating IS NULL AND {has_watches};

-- name: list_models
SELECT model, candidate_source, predicts_ratings FROM pgrec_model.models;

-- name: resolve_auto_model
-- Counts every part, so that "auto" is the same model as in the live schema.
SELECT pgrec_model.choose_auto_model(count(rating), count(*)) FROM pgrec.split_interactions;

-- name: refit_model
SELECT pgrec_model.refit_model({baselines_only}, {keep_snapshot});
