-- Ratings, watches and dismissals. The interactions of an unknown user are not even set aside,
-- because that user may have been erased.

-- Defines insert_<kind> and write_<kind> for each of these tables. The insert and the update are
-- separate statements, because an upsert would fire the change log's triggers for both.
DO $do$
DECLARE
    target record;
BEGIN
    FOR target IN
        SELECT kind::text AS table_name, pgrec_follow.get_value_columns(kind) AS value_columns,
               CASE kind WHEN 'ratings' THEN 'item.rating, ' ELSE '' END AS rating_value
        FROM unnest(enum_range(NULL::pgrec_follow.source_kind)) AS kind
        WHERE pgrec_follow.is_interaction_kind(kind)
    LOOP
        EXECUTE pgrec_follow.render_template($sql$
-- A separate function, for the planner settings that apply_keys describes.
CREATE FUNCTION pgrec_follow.insert_{table}(
    stored_rows pgrec_follow.source_row[], OUT inserted_count bigint
) LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan SET enable_seqscan = off AS $$
BEGIN
    INSERT INTO pgrec.{table} (user_id, movie_id, {value_columns})
    SELECT user_id, movie_id, {rating_value}occurred_at FROM unnest(stored_rows) AS item
    ON CONFLICT (user_id, movie_id) DO NOTHING;
    GET DIAGNOSTICS inserted_count = ROW_COUNT;
END $$;

CREATE FUNCTION pgrec_follow.write_{table}(
    stored_rows pgrec_follow.source_row[], deleted_rows pgrec_follow.source_row[],
    keeps_times boolean
) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    inserted_count bigint;
BEGIN
    IF stored_rows IS NOT NULL THEN
        inserted_count := pgrec_follow.insert_{table}(stored_rows);
    END IF;
    IF inserted_count < cardinality(stored_rows) THEN
        UPDATE pgrec.{table} AS stored SET ({value_columns}) = ROW({new_values})
        FROM unnest(stored_rows) AS item
        WHERE (stored.user_id, stored.movie_id) = (item.user_id, item.movie_id)
          AND ROW({stored_values}) IS DISTINCT FROM ROW({new_values});
    END IF;
    IF deleted_rows IS NOT NULL THEN
        DELETE FROM pgrec.{table} AS stored
        USING unnest(deleted_rows) AS item
        WHERE (stored.user_id, stored.movie_id) = (item.user_id, item.movie_id);
    END IF;
END $$$sql$,
            'table', target.table_name,
            'value_columns', target.value_columns,
            'rating_value', target.rating_value,
            'stored_values', 'stored.' || replace(target.value_columns, ', ', ', stored.'),
            'new_values', format(
                '%sCASE WHEN keeps_times THEN stored.%s ELSE item.occurred_at END',
                target.rating_value, split_part(target.value_columns, ', ', -1)));
    END LOOP;
END $do$;

CREATE FUNCTION pgrec_follow.update_set_aside(
    source_kind pgrec_follow.source_kind, source_rows pgrec_follow.source_row[]
) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM pgrec.set_aside
    USING unnest(source_rows) AS item
    WHERE (set_aside.user_key, set_aside.movie_key, set_aside.kind)
        = (item.stored_user_key, item.movie_key, source_kind::text);

    INSERT INTO pgrec.set_aside (user_key, movie_key, kind, reason)
    SELECT stored_user_key, movie_key, source_kind::text, expected_set_aside_reason
    FROM unnest(source_rows)
    WHERE expected_set_aside_reason IS NOT NULL;
END $$;

-- Handles the rows whose user pgrec does not have, and returns all rows with current user ids.
CREATE FUNCTION pgrec_follow.resolve_unknown_users(
    source_kind pgrec_follow.source_kind, source_rows pgrec_follow.source_row[]
) RETURNS pgrec_follow.source_row[] LANGUAGE plpgsql AS $$
BEGIN
    IF EXISTS (SELECT FROM pgrec_follow.sources WHERE kind = 'users') THEN
        -- The application has written this pair, so its table decides when the user returns.
        DELETE FROM pgrec_follow.suspended_interactions AS suspended
        USING unnest(source_rows) AS item
        WHERE (suspended.user_key, suspended.movie_id, suspended.kind)
            = (item.stored_user_key, item.movie_id, source_kind);
        RETURN source_rows;
    END IF;

    -- Where users are not followed, each is created with their first interaction.
    INSERT INTO pgrec.users (external_id)
    SELECT stored_user_key FROM unnest(source_rows)
    WHERE user_id IS NULL AND is_included
    GROUP BY stored_user_key
    ORDER BY length(stored_user_key), stored_user_key;
    RETURN pgrec_follow.read_source_rows(
        source_kind,
        ARRAY(SELECT user_key FROM unnest(source_rows)),
        ARRAY(SELECT movie_key FROM unnest(source_rows)));
END $$;

-- Returns source_rows with the ids of any users that it created.
CREATE FUNCTION pgrec_follow.apply_interactions(
    source pgrec_follow.sources, source_rows pgrec_follow.source_row[]
) RETURNS pgrec_follow.source_row[] LANGUAGE plpgsql AS $$
DECLARE
    keeps_times boolean := 'time' = ANY (source.unusable_roles);
    item pgrec_follow.source_row;
    stored_rows pgrec_follow.source_row[];
    deleted_rows pgrec_follow.source_row[];
    set_aside_rows pgrec_follow.source_row[];
BEGIN
    FOREACH item IN ARRAY source_rows LOOP
        IF item.user_id IS NULL THEN
            source_rows := pgrec_follow.resolve_unknown_users(source.kind, source_rows);
            EXIT;
        END IF;
    END LOOP;

    FOREACH item IN ARRAY source_rows LOOP
        CONTINUE WHEN item.user_id IS NULL OR item.is_included IS NULL;
        IF item.is_storable THEN
            stored_rows := array_append(stored_rows, item);
        ELSIF item.movie_id IS NOT NULL THEN
            deleted_rows := array_append(deleted_rows, item);
        END IF;
        IF item.expected_set_aside_reason IS DISTINCT FROM item.stored_set_aside_reason THEN
            set_aside_rows := array_append(set_aside_rows, item);
        END IF;
    END LOOP;

    IF set_aside_rows IS NOT NULL THEN
        PERFORM pgrec_follow.update_set_aside(source.kind, set_aside_rows);
    END IF;
    CASE source.kind
        WHEN 'ratings' THEN
            PERFORM pgrec_follow.write_ratings(stored_rows, deleted_rows, keeps_times);
        WHEN 'watches' THEN
            PERFORM pgrec_follow.write_watches(stored_rows, deleted_rows, keeps_times);
        WHEN 'dismissals' THEN
            PERFORM pgrec_follow.write_dismissals(stored_rows, deleted_rows, keeps_times);
    END CASE;
    RETURN source_rows;
END $$;
