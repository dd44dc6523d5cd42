-- Applying queued keys, and the advisory locks that order it.
--
-- Two transactions that change one user's rows must not each read the application's table before
-- the other commits. So each holds the stripe lock of every user that it applies, or all stripes
-- for a movie, until it commits. The number of locks is therefore bounded by the stripe count.
--
-- A refresh with a large backlog holds the bulk lock instead. Application commits only try that
-- lock, in shared mode, so they never wait for it: their keys stay queued.

CREATE FUNCTION pgrec_follow.get_lock_namespace()
RETURNS integer LANGUAGE sql IMMUTABLE RETURN x'70677246'::integer;  -- "pgrF" in ASCII

CREATE FUNCTION pgrec_follow.get_bulk_lock_id()
RETURNS integer LANGUAGE sql IMMUTABLE RETURN -1;

CREATE FUNCTION pgrec_follow.get_refresh_lock_id()
RETURNS integer LANGUAGE sql IMMUTABLE RETURN -2;

-- The most keys of one kind that a transaction applies in its own commit.
CREATE FUNCTION pgrec_follow.get_commit_key_limit()
RETURNS integer LANGUAGE sql IMMUTABLE RETURN 1000;

-- The most keys that apply_keys applies with cached plans.
CREATE FUNCTION pgrec_follow.get_cached_plan_key_limit()
RETURNS integer LANGUAGE sql IMMUTABLE RETURN 10;

-- From 0 to 63.
CREATE FUNCTION pgrec_follow.get_stripe(user_key text)
RETURNS integer LANGUAGE sql IMMUTABLE RETURN hashtext(user_key) & 63;

-- A stripe mask has one bit for each stripe. A null user_key stands for all users.
CREATE FUNCTION pgrec_follow.get_stripe_mask(user_key text)
RETURNS bigint LANGUAGE sql IMMUTABLE
RETURN coalesce(1::bigint << pgrec_follow.get_stripe(user_key), -1);

-- Locks in ascending order, so that two callers cannot deadlock.
CREATE FUNCTION pgrec_follow.lock_stripes(stripe_mask bigint)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(pgrec_follow.get_lock_namespace(), stripe)
    FROM generate_series(0, 63) AS stripe
    WHERE stripe_mask & (1::bigint << stripe) <> 0;
END $$;

-- A refresh's locks. A small batch is short enough for application commits to wait for it.
CREATE FUNCTION pgrec_follow.take_batch_locks(key_count integer)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF key_count > pgrec_follow.get_commit_key_limit() THEN
        PERFORM pg_advisory_xact_lock(
            pgrec_follow.get_lock_namespace(), pgrec_follow.get_bulk_lock_id());
    ELSE
        PERFORM pgrec_follow.lock_stripes(pgrec_follow.get_stripe_mask(NULL));
    END IF;
END $$;

-- Queues keys that were read from pgrec's own tables. A hashed key cannot be looked up in the
-- application's table, so it leads to a reconciliation.
CREATE FUNCTION pgrec_follow.enqueue_stored_keys(
    kinds pgrec_follow.source_kind[], stored_user_keys text[], movie_keys text[]
) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    WITH keys AS (
        SELECT kind, user_key, movie_key, pgrec_follow.is_hashed_user_key(user_key) AS is_hashed
        FROM unnest(kinds, stored_user_keys, movie_keys) AS keys (kind, user_key, movie_key)
        WHERE user_key IS NOT NULL AND kind IN (SELECT sources.kind FROM pgrec_follow.sources)
    ), requested AS (
        INSERT INTO pgrec_follow.reconciliation_requests (kind)
        SELECT DISTINCT kind FROM keys WHERE is_hashed
    )
    INSERT INTO pgrec_follow.queued_changes (kind, user_key, movie_key)
    SELECT kind, user_key, movie_key FROM keys WHERE NOT is_hashed;
END $$;

CREATE FUNCTION pgrec_follow.read_source_rows(
    source_kind pgrec_follow.source_kind, user_keys text[], movie_keys text[]
) RETURNS pgrec_follow.source_row[] LANGUAGE plpgsql AS $$
BEGIN
    CASE source_kind
        WHEN 'users' THEN RETURN pgrec_follow.read_users(user_keys, movie_keys);
        WHEN 'movies' THEN RETURN pgrec_follow.read_movies(user_keys, movie_keys);
        WHEN 'ratings' THEN RETURN pgrec_follow.read_ratings(user_keys, movie_keys);
        WHEN 'watches' THEN RETURN pgrec_follow.read_watches(user_keys, movie_keys);
        WHEN 'dismissals' THEN RETURN pgrec_follow.read_dismissals(user_keys, movie_keys);
    END CASE;
END $$;

-- A separate function, for the planner settings that apply_keys describes.
CREATE FUNCTION pgrec_follow.upsert_tracked_rows(
    source_kind pgrec_follow.source_kind, user_ids bigint[], movie_ids bigint[], relation_oids oid[]
) RETURNS void LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off AS $$
BEGIN
    INSERT INTO pgrec_follow.tracked_rows (kind, user_id, movie_id, relation_oid)
    SELECT source_kind, * FROM unnest(user_ids, movie_ids, relation_oids)
    ON CONFLICT (user_id, movie_id, kind) DO UPDATE SET relation_oid = excluded.relation_oid
    WHERE tracked_rows.relation_oid <> excluded.relation_oid;
END $$;

-- Records which partition supplied each stored row, as evidence for a later reconciliation.
-- The rows of a deleted user or movie leave tracked_rows through its foreign keys.
CREATE FUNCTION pgrec_follow.track_rows(
    source pgrec_follow.sources, source_rows pgrec_follow.source_row[]
) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    source_kind pgrec_follow.source_kind := source.kind;
BEGIN
    DELETE FROM pgrec_follow.tracked_rows AS tracked
    USING unnest(source_rows) AS item
    WHERE (tracked.user_id, tracked.movie_id, tracked.kind)
        = (item.user_id, item.movie_id, source_kind)
      AND NOT item.is_storable;

    PERFORM pgrec_follow.upsert_tracked_rows(
        source_kind, array_agg(users.user_id), array_agg(movies.movie_id),
        array_agg(item.relation_oid))
    FROM unnest(source_rows) AS item
    LEFT JOIN pgrec.users ON users.external_id = item.stored_user_key
    LEFT JOIN pgrec.movies ON movies.external_id = item.movie_key
    WHERE item.relation_oid IS NOT NULL
      AND CASE source_kind
              WHEN 'users' THEN users.user_id IS NOT NULL
              WHEN 'movies' THEN movies.movie_id IS NOT NULL
              ELSE users.user_id IS NOT NULL AND item.is_storable
          END;

    -- A partition that is created and dropped between two refreshes leaves no other trace.
    IF EXISTS (SELECT FROM unnest(source_rows) WHERE relation_oid <> ALL (source.known_member_oids))
       AND NOT EXISTS (SELECT FROM pgrec_follow.reconciliation_requests WHERE kind = source_kind)
    THEN
        PERFORM pgrec_follow.request_reconciliation(source_kind);
    END IF;
END $$;

-- Makes pgrec's table match the application's for these keys. The caller holds their locks.
--
-- A few keys use cached plans, which must stay fast when their tables grow. More keys are planned
-- for each call. That would include each row's foreign key checks, so the functions that insert
-- many rows restore the settings for cached plans.
CREATE FUNCTION pgrec_follow.apply_keys(
    source pgrec_follow.sources, user_keys text[], movie_keys text[]
) RETURNS void LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off
SET enable_hashjoin = off SET enable_mergejoin = off AS $$
DECLARE
    source_rows pgrec_follow.source_row[];
BEGIN
    IF cardinality(user_keys) > pgrec_follow.get_cached_plan_key_limit() THEN
        SET LOCAL plan_cache_mode = force_custom_plan;
        SET LOCAL enable_seqscan = on;
        SET LOCAL enable_hashjoin = on;
    END IF;
    source_rows := pgrec_follow.read_source_rows(source.kind, user_keys, movie_keys);
    IF source.kind = 'users' THEN
        PERFORM pgrec_follow.apply_users(source, source_rows);
    ELSIF source.kind = 'movies' THEN
        PERFORM pgrec_follow.apply_movies(source, source_rows);
    ELSE
        source_rows := pgrec_follow.apply_interactions(source, source_rows);
    END IF;
    IF source.tracks_rows THEN
        PERFORM pgrec_follow.track_rows(source, source_rows);
    END IF;
END $$;
