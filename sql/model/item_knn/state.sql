-- What a build of the neighbours stores. These are tables rather than materialized views, so that a
-- new movie's rows can be added without a build. docs/models.md gives the formulas.

-- A row of this table is called neighbor_state.
CREATE TABLE pgrec_model.neighbor_fit (
    -- The settings that the neighbours depend on, as of the build. check_staleness compares each
    -- column that has the name of a setting.
    neighbors integer NOT NULL,
    taste_neighbors integer NOT NULL,
    neighbor_window integer NOT NULL,
    taste_window integer NOT NULL,
    neighbor_sample integer NOT NULL,
    neighbor_shrinkage double precision NOT NULL,
    momentum double precision NOT NULL,
    genre_weight double precision NOT NULL,
    session_minutes integer NOT NULL,
    scale_min double precision NOT NULL,
    scale_max double precision NOT NULL,
    -- The data, as of the build.
    interaction_count bigint NOT NULL,
    timed_share double precision NOT NULL,
    return_share double precision NOT NULL,
    data_checksum bigint NOT NULL,
    refreshed_at timestamptz PRIMARY KEY
);

CREATE TABLE pgrec_model.movie_counts (
    movie_id bigint PRIMARY KEY,
    n_ratings bigint NOT NULL,
    rating_sum double precision NOT NULL,
    interaction_count bigint NOT NULL,
    recent_count bigint NOT NULL
);

CREATE TYPE pgrec_model.neighbor_type AS ENUM ('transition', 'taste', 'similarity');

-- The arrays are parallel, best neighbour first. Only a similarity list has the last two.
CREATE TABLE pgrec_model.neighbors (
    movie_id bigint,
    neighbor_type pgrec_model.neighbor_type,
    neighbor_ids bigint[] NOT NULL,
    weights double precision[] NOT NULL,
    user_counts integer[],
    -- Stored here so that a predicted rating needs no lookup per neighbour.
    damped_means real[],
    PRIMARY KEY (movie_id, neighbor_type)
);

-- recent_activity includes a fraction of the all-time count, which reduces noise and orders the
-- movies with no recent interaction. recent_popularity_score scales it to [0, 1], and falls to 0 as
-- the mean rating falls from the scale's midpoint to its minimum.
CREATE VIEW pgrec_model.movie_activity AS
SELECT movie_id, n_ratings, interaction_count, recent_activity,
       (rating_sum + mean_damping * sum(rating_sum) OVER () / nullif(sum(n_ratings) OVER (), 0))
           / (n_ratings + mean_damping) AS damped_mean,
       sqrt(pgrec_model.divide_or_zero(recent_activity, max(recent_activity) OVER ()))
           * least(1, greatest(0, 2 * (mean_rating - scale_min) / (scale_max - scale_min)))
           AS recent_popularity_score
FROM pgrec_model.movie_counts,
     (SELECT scale_min, scale_max FROM pgrec_model.neighbor_fit) AS scale,
     (SELECT 50 AS all_time_divisor, 5 AS mean_damping) AS constants,
     LATERAL (
         SELECT coalesce(rating_sum / nullif(n_ratings, 0), scale_max) AS mean_rating,
                (all_time_divisor * recent_count + interaction_count)
                    / all_time_divisor::double precision AS recent_activity
     ) AS activity;

COMMENT ON TABLE pgrec_model.neighbor_fit IS
    'One row: the settings, the statistics and the time of the last build of the neighbours.';
COMMENT ON COLUMN pgrec_model.neighbor_fit.timed_share IS
    'The share of the interactions whose users have more than one distinct time.';
COMMENT ON COLUMN pgrec_model.neighbor_fit.return_share IS
    'The share of the gaps between a user''s consecutive interactions that end a session.';
COMMENT ON TABLE pgrec_model.movie_counts IS
    'Each movie''s counts, as of the build that gave it neighbours.';
COMMENT ON TABLE pgrec_model.neighbors IS 'Each movie''s three lists of neighbours.';
COMMENT ON VIEW pgrec_model.movie_activity IS 'How popular each movie is now.';
