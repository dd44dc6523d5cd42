-- name: find_users
SELECT user_id, name FROM pgrec.users
WHERE user_id = %(id)s::bigint
   OR lower(name) = ANY (%(names)s::text[])
   OR external_id IN (%(key)s::text, %(email_key)s::text, %(exact_email_key)s::text);

-- name: find_users_without_names
-- It uses only what a role with serving access may call.
SELECT DISTINCT user_id, NULL::text
FROM (
    VALUES (pgrec.user_by_key(%(key)s::text)), (pgrec.user_by_key(%(email_key)s::text))
    UNION ALL
    SELECT user_id FROM pgrec.predict_pairs(ARRAY[%(id)s::bigint], '{NULL}', 'baseline')
    WHERE known_user
) AS matches (user_id)
WHERE user_id IS NOT NULL;

-- name: list_named_users
SELECT user_id, name FROM pgrec.users WHERE name IS NOT NULL;

-- name: find_movies
SELECT movie_id, title, release_year, imdb_id, NULL FROM pgrec.movies
WHERE lower(title) = ANY (%(titles)s::text[]);

-- name: find_movies_by_key
SELECT movie_id, title, release_year FROM pgrec.movies
WHERE movie_id = %(id)s::bigint OR external_id = %(key)s::text;

-- name: search_titles
SELECT movie_id, title, release_year, label FROM pgrec.search_movies(%s, %s::bigint);

-- name: list_movies
SELECT movie_id, title, release_year, imdb_id, nullif(merged_from, '[]') FROM pgrec.movies;

-- name: lock_names
-- The key is "pgrecN" in ASCII.
SELECT pg_advisory_xact_lock(x'70677265634e'::bigint);

-- name: insert_user
INSERT INTO pgrec.users (name, external_id) VALUES (%s, %s) RETURNING user_id, name;

-- name: insert_movie
INSERT INTO pgrec.movies (title, release_year) VALUES (%(title)s, %(year)s)
RETURNING movie_id, title, release_year;

-- name: set_release_year
UPDATE pgrec.movies SET release_year = %(year)s WHERE movie_id = %(id)s
RETURNING movie_id, title, release_year;
