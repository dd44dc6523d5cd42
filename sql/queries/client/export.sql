-- name: select_users
SELECT user_id, name, external_id FROM pgrec.users ORDER BY user_id;

-- name: select_movies
SELECT movie_id, title, release_year, to_json(genres)::text AS genres, available, external_id,
       imdb_id, tmdb_id, nullif(merged_from, '[]')::text AS merged_from, attributes::text
FROM pgrec.movies
ORDER BY movie_id;

-- name: copy_ratings
COPY (
    SELECT rating_id, user_id, movie_id, rating, rated_at
    FROM pgrec.ratings
    ORDER BY user_id, movie_id
) TO STDOUT (FORMAT csv, HEADER);

-- name: copy_watches
COPY (
    SELECT user_id, movie_id, watched_at FROM pgrec.watches ORDER BY user_id, movie_id
) TO STDOUT (FORMAT csv, HEADER);

-- name: copy_dismissals
COPY (
    SELECT user_id, movie_id, dismissed_at FROM pgrec.dismissals ORDER BY user_id, movie_id
) TO STDOUT (FORMAT csv, HEADER);

-- name: select_explicit_ids
-- The ids that a loaded file supplied, as opposed to those that pgrec generated.
SELECT kind, ids::text FROM pgrec.given_ids;
