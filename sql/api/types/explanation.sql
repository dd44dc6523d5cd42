CREATE TYPE pgrec.explanation AS (
    movie_id bigint,
    label text,
    rank integer,
    score double precision,
    model text,
    horizon text,
    absence_reason text,
    term text,
    value double precision,
    because_movie_id bigint,
    because_label text
);

COMMENT ON TYPE pgrec.explanation IS
    'One term of a movie''s score or, if it is not listed, one reason for that.';
COMMENT ON COLUMN pgrec.explanation.movie_id IS 'The explained movie.';
COMMENT ON COLUMN pgrec.explanation.label IS 'Its title in natural word order, with its year.';
COMMENT ON COLUMN pgrec.explanation.rank IS 'Its position in the list. Null if it is not listed.';
COMMENT ON COLUMN pgrec.explanation.score IS 'Its score, which is the sum of all rows'' values.';
COMMENT ON COLUMN pgrec.explanation.model IS 'The model that serves the request.';
COMMENT ON COLUMN pgrec.explanation.horizon IS 'session or long_term, for a model that has seeds.';
COMMENT ON COLUMN pgrec.explanation.absence_reason IS
    'rated, watched, likes, dismissed, unavailable, not_refreshed, or the name of a filter.';
COMMENT ON COLUMN pgrec.explanation.term IS
    'seed, popularity, diversity, model, user_bias, fatigue, pin, leader or dislike.';
COMMENT ON COLUMN pgrec.explanation.value IS 'What the term adds to the score.';
COMMENT ON COLUMN pgrec.explanation.because_movie_id IS 'The liked movie of a seed term.';
COMMENT ON COLUMN pgrec.explanation.because_label IS 'The label of because_movie_id.';
