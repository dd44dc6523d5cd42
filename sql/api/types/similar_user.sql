CREATE TYPE pgrec.similar_user AS (
    rank integer,
    user_id bigint,
    name text,
    similarity double precision,
    n_shared integer,
    user_external_id text
);

COMMENT ON TYPE pgrec.similar_user IS 'One row of similar_users.';
COMMENT ON COLUMN pgrec.similar_user.rank IS 'Position in the list, from 1.';
COMMENT ON COLUMN pgrec.similar_user.user_id IS 'The other user.';
COMMENT ON COLUMN pgrec.similar_user.name IS 'Their name.';
COMMENT ON COLUMN pgrec.similar_user.similarity IS 'From -1 for opposite tastes to 1 for equal.';
COMMENT ON COLUMN pgrec.similar_user.n_shared IS 'The movies that both have rated or watched.';
COMMENT ON COLUMN pgrec.similar_user.user_external_id IS 'Their key in their source.';
