-- These statements run in order, one at a time, because Citus sends the whole text of a command
-- to its workers.

-- name: lock_tables
LOCK TABLE pgrec.users, pgrec.movies, pgrec.ratings, pgrec.watches, pgrec.dismissals,
    pgrec.impressions
IN ACCESS EXCLUSIVE MODE;

-- name: drop_ratings_keys
-- A unique key of a distributed table must include its distribution column.
ALTER TABLE pgrec.ratings
    DROP CONSTRAINT ratings_user_id_fkey,
    DROP CONSTRAINT ratings_movie_id_fkey,
    DROP CONSTRAINT ratings_pkey,
    ADD CONSTRAINT ratings_pkey PRIMARY KEY (rating_id, user_id);

-- name: drop_watches_keys
ALTER TABLE pgrec.watches
    DROP CONSTRAINT watches_user_id_fkey,
    DROP CONSTRAINT watches_movie_id_fkey;

-- name: drop_dismissals_keys
ALTER TABLE pgrec.dismissals
    DROP CONSTRAINT dismissals_user_id_fkey,
    DROP CONSTRAINT dismissals_movie_id_fkey;

-- name: drop_impressions_keys
ALTER TABLE pgrec.impressions DROP CONSTRAINT impressions_user_id_fkey;

-- name: drop_published_weights_keys
ALTER TABLE pgrec.published_weights
    DROP CONSTRAINT published_weights_movie_id_fkey;

-- name: drop_published_scores_keys
ALTER TABLE pgrec.published_scores
    DROP CONSTRAINT published_scores_user_id_fkey;

-- name: drop_tracked_rows_keys
ALTER TABLE pgrec_follow.tracked_rows
    DROP CONSTRAINT tracked_rows_user_id_fkey,
    DROP CONSTRAINT tracked_rows_movie_id_fkey;

-- name: drop_suspended_interactions_keys
ALTER TABLE pgrec_follow.suspended_interactions
    DROP CONSTRAINT suspended_interactions_movie_id_fkey;

-- name: drop_follow_view
-- Citus would copy it to the workers. The next build creates it again.
DROP VIEW pgrec_follow.stored_interactions;

-- name: create_reference_tables
SELECT create_reference_table(table_name)
FROM unnest(ARRAY['pgrec.published_weights', 'pgrec.published_scores', 'pgrec.users',
                  'pgrec.movies']::regclass[]) AS table_name;

-- name: create_distributed_tables
SELECT create_distributed_table(table_name, 'user_id')
FROM unnest(ARRAY['pgrec.ratings', 'pgrec.watches', 'pgrec.dismissals',
                  'pgrec.impressions']::regclass[]) AS table_name;

-- name: truncate_local_copies
-- The coordinator's own copies of the rows are no longer updated.
SELECT truncate_local_data_after_distributing_table(table_name)
FROM unnest(ARRAY['pgrec.ratings', 'pgrec.watches', 'pgrec.dismissals', 'pgrec.users',
                  'pgrec.movies', 'pgrec.published_weights', 'pgrec.published_scores',
                  'pgrec.impressions']::regclass[]) AS table_name;

-- name: add_ratings_user_key
ALTER TABLE pgrec.ratings ADD CONSTRAINT ratings_user_id_fkey
    FOREIGN KEY (user_id) REFERENCES pgrec.users ON DELETE CASCADE;

-- name: add_ratings_movie_key
ALTER TABLE pgrec.ratings ADD CONSTRAINT ratings_movie_id_fkey
    FOREIGN KEY (movie_id) REFERENCES pgrec.movies;

-- name: add_watches_user_key
ALTER TABLE pgrec.watches ADD CONSTRAINT watches_user_id_fkey
    FOREIGN KEY (user_id) REFERENCES pgrec.users ON DELETE CASCADE;

-- name: add_watches_movie_key
ALTER TABLE pgrec.watches ADD CONSTRAINT watches_movie_id_fkey
    FOREIGN KEY (movie_id) REFERENCES pgrec.movies;

-- name: add_dismissals_user_key
ALTER TABLE pgrec.dismissals ADD CONSTRAINT dismissals_user_id_fkey
    FOREIGN KEY (user_id) REFERENCES pgrec.users ON DELETE CASCADE;

-- name: add_dismissals_movie_key
ALTER TABLE pgrec.dismissals ADD CONSTRAINT dismissals_movie_id_fkey
    FOREIGN KEY (movie_id) REFERENCES pgrec.movies ON DELETE CASCADE;

-- name: add_impressions_user_key
ALTER TABLE pgrec.impressions ADD CONSTRAINT impressions_user_id_fkey
    FOREIGN KEY (user_id) REFERENCES pgrec.users ON DELETE CASCADE;

-- name: add_published_weights_movie_key
ALTER TABLE pgrec.published_weights ADD CONSTRAINT published_weights_movie_id_fkey
    FOREIGN KEY (movie_id) REFERENCES pgrec.movies ON DELETE CASCADE;

-- name: add_published_scores_user_key
ALTER TABLE pgrec.published_scores ADD CONSTRAINT published_scores_user_id_fkey
    FOREIGN KEY (user_id) REFERENCES pgrec.users ON DELETE CASCADE;

-- name: mark_distributed
UPDATE pgrec.installation SET distributed = true WHERE NOT distributed;
