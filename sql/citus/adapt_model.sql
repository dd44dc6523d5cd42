-- Replaces the parts of sql/model that Citus cannot run. It runs before the first fit.

-- Citus would send a join with `ratings` to the workers, which lack pgrec's functions. Read one
-- user at a time, the join stays on the coordinator, and a filter on one user reads one shard.
CREATE FUNCTION pgrec_model.get_user_ratings(id bigint)
RETURNS TABLE (movie_id bigint, rating double precision, rated_at timestamptz)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT ratings.movie_id, ratings.rating, ratings.rated_at FROM pgrec.ratings WHERE user_id = $1;
END $$;
GRANT EXECUTE ON FUNCTION pgrec_model.get_user_ratings TO PUBLIC;

CREATE OR REPLACE VIEW pgrec_model.rating_rows AS
SELECT user_id, movie_id, rating, rated_at FROM pgrec.users, pgrec_model.get_user_ratings(user_id);

-- Citus does not see a table in an inlined function, and would read the coordinator's empty one.
CREATE OR REPLACE FUNCTION pgrec_model.get_movie(id bigint)
RETURNS SETOF pgrec_model.movie_metadata LANGUAGE plpgsql STABLE ROWS 1 AS $$
BEGIN
    RETURN QUERY
    SELECT movie_id, title, release_year, genres, available, external_id, attributes
    FROM pgrec.movies WHERE movie_id = $1;
END $$;

CREATE OR REPLACE FUNCTION pgrec_model.get_published_weights(seed_id bigint, model_name text)
RETURNS TABLE (neighbor_ids bigint[], weights double precision[])
LANGUAGE plpgsql STABLE ROWS 1 AS $$
BEGIN
    RETURN QUERY
    SELECT published.neighbor_ids, published.weights
    FROM pgrec.published_weights AS published WHERE movie_id = $1 AND model = $2;
END $$;

-- A parallel worker cannot reach the cluster. The cluster's workers gather the histories instead.
ALTER FUNCTION pgrec_model.refit_baselines SET max_parallel_workers_per_gather = 0;
ALTER FUNCTION pgrec_model.build_neighbors SET max_parallel_workers_per_gather = 0;
ALTER FUNCTION pgrec_model.add_new_movie_neighbors SET max_parallel_workers_per_gather = 0;

-- Each range is one query on every shard, and carries the catalogue's ids.
CREATE OR REPLACE FUNCTION pgrec_model.get_users_per_range()
RETURNS integer LANGUAGE sql STABLE PARALLEL SAFE RETURN 100000;
