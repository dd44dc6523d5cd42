-- Reconciliation compares a whole table with what pgrec holds, and queues the keys that differ.
--
-- A stored row that the table lacks may have come from `load` or `rate`. So it is deleted only if
-- tracked_rows shows that the table supplied it, or if the user passes --prune.

-- Changes whenever rows can have changed without firing a trigger.
CREATE FUNCTION pgrec_follow.get_fingerprint(source pgrec_follow.sources)
RETURNS jsonb LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN jsonb_build_object(
        -- A restore of the whole database changes this OID, and with it all the others.
        'pgrec_oid', 'pgrec.users'::regclass::oid,
        'relation_oid', source.relation_oid,
        'columns', (SELECT jsonb_agg(jsonb_build_array(role, column_number, type_name))
                    FROM pgrec_follow.list_columns(source)),
        'keys', (SELECT jsonb_agg(jsonb_build_array(role, column_number, type_class))
                 FROM pgrec_follow.list_columns(source) WHERE role IN ('user', 'movie')),
        'key_types', (SELECT jsonb_agg(type_name)
                      FROM pgrec_follow.list_columns(source) WHERE role IN ('user', 'movie')),
        -- Detaching and attaching a partition gives it a new row in pg_inherits.
        'storage', (SELECT md5(string_agg(concat_ws(':', oid, relfilenode, pg_inherits.xmin), ','
                                          ORDER BY oid, inhparent))
                    FROM pg_catalog.pg_class
                    LEFT JOIN pg_catalog.pg_inherits ON inhrelid = oid
                    WHERE oid = ANY (pgrec_follow.list_members(source.relation_oid))),
        -- Disabling and enabling a trigger gives it a new row in pg_trigger.
        'triggers', (SELECT md5(string_agg(concat_ws(':', member_oid, row_version, is_required), ','
                                           ORDER BY member_oid, trigger_name))
                     FROM pgrec_follow.list_triggers(source)));
END $$;

-- Whether no trigger could report some changes, so that every refresh must reconcile.
CREATE FUNCTION pgrec_follow.needs_polling(source pgrec_follow.sources)
RETURNS boolean LANGUAGE sql STABLE
RETURN (source).has_dynamic_filter OR pgrec_follow.has_capture_gap(source);

CREATE FUNCTION pgrec_follow.is_reconciliation_pending(source pgrec_follow.sources)
RETURNS boolean LANGUAGE sql STABLE
RETURN (source).fingerprint IS DISTINCT FROM pgrec_follow.get_fingerprint(source)
    OR EXISTS (SELECT FROM pgrec_follow.reconciliation_requests WHERE kind = (source).kind);

-- Returns a query for the stored rows whose keys the table lacks: (user_key, movie_key, user_id,
-- movie_id). The keys are in their stored form.
CREATE FUNCTION pgrec_follow.build_missing_rows_query(source pgrec_follow.sources)
RETURNS text LANGUAGE sql STABLE
RETURN pgrec_follow.render_template($sql$
    SELECT keys.* FROM ({stored_rows}) AS keys (user_key, movie_key, user_id, movie_id)
    WHERE {is_valid_key} AND NOT EXISTS (
        SELECT FROM (SELECT {key_list} FROM {table} AS source_table) AS present WHERE {is_same_key})
    $sql$,
    'table', (source).relation_name,
    'key_list', pgrec_follow.build_key_list(source),
    'is_valid_key', pgrec_follow.build_valid_key_condition(source),
    'is_same_key', concat_ws(' AND ',
        CASE WHEN (source).kind <> 'movies'
             THEN 'pgrec_follow.to_stored_user_key(present.user_key) = keys.user_key' END,
        CASE WHEN (source).kind <> 'users' THEN 'present.movie_key = keys.movie_key' END),
    'stored_rows', CASE (source).kind
        WHEN 'users' THEN 'SELECT external_id, NULL::text, user_id, NULL::bigint FROM pgrec.users'
        WHEN 'movies' THEN
            'SELECT NULL::text, external_id, NULL::bigint, movie_id FROM pgrec.movies'
        ELSE format($sql$
            SELECT users.external_id, movies.external_id, stored.user_id, stored.movie_id
            FROM pgrec.%I AS stored
            JOIN pgrec.users ON users.user_id = stored.user_id
            JOIN pgrec.movies ON movies.movie_id = stored.movie_id$sql$, (source).kind)
    END);

-- The join condition between tracked_rows and the relation with this alias.
CREATE FUNCTION pgrec_follow.build_tracked_condition(
    source_kind pgrec_follow.source_kind, alias text
) RETURNS text LANGUAGE sql STABLE
RETURN concat_ws(' AND ',
    format('tracked.kind = %L', source_kind),
    CASE WHEN source_kind <> 'movies' THEN format('tracked.user_id = %I.user_id', alias) END,
    CASE WHEN source_kind <> 'users' THEN format('tracked.movie_id = %I.movie_id', alias) END);

-- Queues the keys of the table's rows that pgrec does not hold as they are.
CREATE FUNCTION pgrec_follow.enqueue_differences(source pgrec_follow.sources)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    stored_join text;
    is_different text;
    must_be_stored text;
BEGIN
    CASE source.kind
        WHEN 'users' THEN
            stored_join := 'pgrec.users AS stored ON stored.user_id = item.user_id';
            must_be_stored := 'item.is_included';
            is_different := $sql$
                item.is_included <> (item.user_id IS NOT NULL)
                OR (item.is_included AND item.name IS DISTINCT FROM stored.name)$sql$;
        WHEN 'movies' THEN
            stored_join := 'pgrec.movies AS stored ON stored.movie_id = item.movie_id';
            must_be_stored := 'true';
            is_different := $sql$
                (item.title, item.release_year, coalesce(item.genres, '{}'), item.is_included)
                IS DISTINCT FROM
                (stored.title, stored.release_year, stored.genres, stored.available)
                OR stored.attributes
                   <> pgrec_follow.merge_attributes(stored.attributes, item.attributes)$sql$;
        ELSE
            stored_join := format($sql$
                pgrec_follow.stored_interactions AS stored
                ON (stored.kind, stored.user_id, stored.movie_id)
                 = (%L, item.user_id, item.movie_id)$sql$, source.kind);
            must_be_stored := 'item.is_storable AND item.user_id IS NOT NULL';
            is_different := $sql$
                CASE WHEN item.user_id IS NULL
                     THEN item.is_included
                          AND NOT EXISTS (SELECT FROM pgrec_follow.sources WHERE kind = 'users')
                     ELSE item.is_storable <> (stored.user_id IS NOT NULL)
                          OR item.expected_set_aside_reason
                             IS DISTINCT FROM item.stored_set_aside_reason
                          OR (item.is_storable AND (item.rating, item.occurred_at)
                              IS DISTINCT FROM (stored.rating, stored.occurred_at))
                END$sql$;
    END CASE;
    EXECUTE pgrec_follow.render_template($sql$
        INSERT INTO pgrec_follow.queued_changes (kind, user_key, movie_key)
        SELECT $1, item.user_key, item.movie_key
        FROM ({scan_query}) AS item
        LEFT JOIN {stored_join}
        LEFT JOIN pgrec_follow.tracked_rows AS tracked ON {tracked_condition}
        WHERE ({is_different})
           OR ($2 AND {must_be_stored} AND tracked.relation_oid IS DISTINCT FROM item.relation_oid)
        ORDER BY length(item.user_key), item.user_key COLLATE "C",
                 length(item.movie_key), item.movie_key COLLATE "C"$sql$,
        'scan_query', pgrec_follow.build_scan_query(source),
        'stored_join', stored_join,
        'tracked_condition', pgrec_follow.build_tracked_condition(source.kind, 'item'),
        'is_different', is_different,
        'must_be_stored', must_be_stored)
    USING source.kind, source.tracks_rows;
END $$;

-- Queues the keys of set-aside rows, and of suspended users, that the table no longer has.
CREATE FUNCTION pgrec_follow.enqueue_obsolete_keys(source pgrec_follow.sources)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF source.kind = 'movies' THEN
        RETURN;
    END IF;
    EXECUTE pgrec_follow.render_template($sql$
        INSERT INTO pgrec_follow.queued_changes (kind, user_key, movie_key)
        SELECT $1, * FROM ({held_keys}) AS held (user_key, movie_key)
        WHERE NOT EXISTS (
            SELECT FROM (SELECT {key_list} FROM {table} AS source_table) AS present
            WHERE pgrec_follow.to_stored_user_key(present.user_key) = held.user_key
              AND coalesce(present.movie_key, '') = coalesce(held.movie_key, ''))$sql$,
        'table', source.relation_name,
        'key_list', pgrec_follow.build_key_list(source),
        'held_keys', CASE source.kind
            WHEN 'users' THEN
                'SELECT DISTINCT user_key, NULL::text FROM pgrec_follow.suspended_interactions'
            ELSE 'SELECT user_key, movie_key FROM pgrec.set_aside WHERE kind = $1::text'
        END)
    USING source.kind;
END $$;

-- Queues the deletion of the missing rows that the table supplied, and counts those that stay.
--
-- A partition that is detached or dropped takes its ratings and dismissals with it. Its watches
-- stay, because dropping old partitions is how applications expire their logs. Its users and
-- movies stay too, because deleting those would also delete rows that came from elsewhere.
-- A renamed table may be going out of use, so rows that vanish from it are only reported.
CREATE FUNCTION pgrec_follow.enqueue_missing_rows(
    source pgrec_follow.sources,
    OUT untracked_count bigint, OUT detached_count bigint, OUT vanished_count bigint
) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE pgrec_follow.render_template($sql$
        WITH missing AS MATERIALIZED (
            SELECT item.*, tracked.kind IS NOT NULL AS is_tracked,
                   tracked.relation_oid = ANY ($2)
                       OR ($1 IN ('ratings', 'dismissals') AND tracked.kind IS NOT NULL)
                       AS is_deleted
            FROM ({missing_rows_query}) AS item
            LEFT JOIN pgrec_follow.tracked_rows AS tracked ON {tracked_condition}
        ), queued AS (
            INSERT INTO pgrec_follow.queued_changes (kind, user_key, movie_key)
            SELECT $1, user_key, movie_key FROM missing WHERE is_deleted AND NOT $3
        )
        SELECT count(*) FILTER (WHERE NOT is_tracked),
               count(*) FILTER (WHERE NOT is_deleted),
               count(*) FILTER (WHERE is_deleted AND $3)
        FROM missing$sql$,
        'missing_rows_query', pgrec_follow.build_missing_rows_query(source),
        'tracked_condition', pgrec_follow.build_tracked_condition(source.kind, 'item'))
    INTO untracked_count, detached_count, vanished_count
    USING source.kind, pgrec_follow.list_members(source.relation_oid),
          source.relation_name <> source.followed_name;
END $$;

-- Whether a part of the fingerprint differs from the stored one. It is false after `follow` and
-- after a restore of the whole database, when there is nothing to compare with.
CREATE FUNCTION pgrec_follow.has_changed(
    source pgrec_follow.sources, new_fingerprint jsonb, part text
) RETURNS boolean LANGUAGE sql IMMUTABLE
RETURN ((source).fingerprint -> 'pgrec_oid' = new_fingerprint -> 'pgrec_oid'
        AND (source).fingerprint -> part <> new_fingerprint -> part) IS TRUE;

-- Whether a migration may have given the rows other keys, as ALTER TYPE ... USING can. If that
-- happens to the interactions of followed users, it is noticed in the table of users.
CREATE FUNCTION pgrec_follow.may_have_new_keys(source pgrec_follow.sources, new_fingerprint jsonb)
RETURNS boolean LANGUAGE sql STABLE
RETURN pgrec_follow.has_changed(source, new_fingerprint, 'keys')
    OR (pgrec_follow.has_changed(source, new_fingerprint, 'key_types')
        AND NOT (pgrec_follow.is_interaction_kind((source).kind)
                 AND EXISTS (SELECT FROM pgrec_follow.sources WHERE kind = 'users')));

-- The caller has compiled and locked the source. Each join reads whole tables, whose statistics
-- are often outdated after a migration, and a nested loop would then take quadratic time. A merge
-- join would sort the keys as text, which takes up to four times as long as hashing them.
CREATE FUNCTION pgrec_follow.reconcile_source(source pgrec_follow.sources)
RETURNS void LANGUAGE plpgsql
SET work_mem = '32MB' SET enable_nestloop = off SET enable_mergejoin = off AS $$
DECLARE
    member_oids oid[] := pgrec_follow.list_members(source.relation_oid);
    new_fingerprint jsonb := pgrec_follow.get_fingerprint(source);
    -- The application's schema alone has been restored.
    is_new_table boolean := pgrec_follow.has_changed(source, new_fingerprint, 'relation_oid');
    has_new_keys boolean := pgrec_follow.may_have_new_keys(source, new_fingerprint);
    may_have_missed_deletes boolean;
    missing record;
BEGIN
    WITH requests AS (
        DELETE FROM pgrec_follow.reconciliation_requests WHERE kind = source.kind RETURNING *
    )
    SELECT bool_or(requests.may_have_missed_deletes) IS TRUE INTO may_have_missed_deletes
    FROM requests;
    may_have_missed_deletes := is_new_table OR has_new_keys OR (NOT source.tracks_rows AND (
        may_have_missed_deletes OR pgrec_follow.has_changed(source, new_fingerprint, 'triggers')));

    -- When the application changes its keys, the absence of the old ones proves nothing.
    IF is_new_table OR has_new_keys THEN
        DELETE FROM pgrec_follow.tracked_rows WHERE kind = source.kind;
    ELSE
        PERFORM pgrec_follow.enqueue_obsolete_keys(source);
    END IF;
    IF NOT source.tracks_rows AND (pgrec_follow.has_capture_gap(source) OR EXISTS (
        SELECT FROM pg_catalog.pg_class
        WHERE oid = ANY (member_oids) AND (relkind = 'p' OR oid <> source.relation_oid)))
    THEN
        source.tracks_rows := true;
        PERFORM pgrec_follow.generate_functions(source);
    END IF;
    PERFORM pgrec_follow.enqueue_differences(source);
    missing := pgrec_follow.enqueue_missing_rows(source);

    UPDATE pgrec_follow.sources
    SET fingerprint = new_fingerprint,
        known_member_oids = member_oids,
        tracks_rows = source.tracks_rows,
        unexplained_row_count =
            CASE WHEN may_have_missed_deletes OR unexplained_row_count > 0
                 THEN missing.untracked_count ELSE 0 END + missing.vanished_count,
        detached_row_count = missing.detached_count
    WHERE kind = source.kind;
END $$;
