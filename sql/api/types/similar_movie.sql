CREATE TYPE pgrec.similar_movie AS (
    movie_id bigint,
    title text,
    release_year integer,
    similarity double precision,
    label text,
    external_id text,
    n_users integer
);

COMMENT ON TYPE pgrec.similar_movie IS 'One row of similar_movies.';
COMMENT ON COLUMN pgrec.similar_movie.movie_id IS 'The movie.';
COMMENT ON COLUMN pgrec.similar_movie.title IS 'The movie''s title.';
COMMENT ON COLUMN pgrec.similar_movie.release_year IS 'Its year of release.';
COMMENT ON COLUMN pgrec.similar_movie.similarity IS
    'Higher where more users rated the two alike and close in time, and where genres or series '
    'match.';
COMMENT ON COLUMN pgrec.similar_movie.label IS 'The title in natural word order, with its year.';
COMMENT ON COLUMN pgrec.similar_movie.external_id IS 'The movie''s key in its source.';
COMMENT ON COLUMN pgrec.similar_movie.n_users IS
    'The sampled users whose taste window pairs the two, which is at most the number who like '
    'both. 0 where the similarity comes from genres, year, title or viewing order alone.';
