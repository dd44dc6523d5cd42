-- pg_statistic holds sampled column values, such as names, and pg_stats shows them to every role
-- that may read the table. These functions replace the samples after a user is deleted.
CREATE FUNCTION pgrec_model.has_sampled_values(table_name name)
RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    RETURN EXISTS (
        SELECT FROM pg_catalog.pg_stats
        WHERE schemaname = 'pgrec' AND tablename = table_name
          AND num_nonnulls(most_common_vals, histogram_bounds, most_common_elems) > 0);
END $$;

COMMENT ON FUNCTION pgrec_model.has_sampled_values IS
    'Whether the planner statistics of the public table table_name contain column values.';

-- ANALYZE keeps the old statistics when it samples no row. Before PostgreSQL 18 an owner cannot
-- delete them, so a placeholder row is inserted, analyzed and deleted in one transaction.
-- placeholder_values is the row's VALUES list, with $1 for each id and $2 for a rating.
CREATE FUNCTION pgrec_model.clear_statistics(table_name name, placeholder_values text)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    first_version_with_clear_function constant integer := 180000;
    placeholder_id constant bigint := pgrec_model.get_placeholder_id();
    table_id constant regclass := format('pgrec.%I', table_name);
BEGIN
    IF current_setting('server_version_num')::integer >= first_version_with_clear_function THEN
        PERFORM pg_catalog.pg_clear_attribute_stats(schemaname, tablename, attname, inherited)
        FROM pg_catalog.pg_stats
        WHERE schemaname = 'pgrec' AND tablename IN (
            SELECT relname FROM pg_catalog.pg_class
            WHERE oid = table_id
               OR oid IN (SELECT indexrelid FROM pg_catalog.pg_index WHERE indrelid = table_id));
        RETURN;
    END IF;
    INSERT INTO pgrec.users (user_id) VALUES (placeholder_id);
    IF placeholder_values IS NOT NULL THEN
        INSERT INTO pgrec.movies (movie_id, title) VALUES (placeholder_id, '');
        EXECUTE format('INSERT INTO %s VALUES (%s)', table_id, placeholder_values)
        USING placeholder_id, (SELECT scale_min FROM pgrec.installation);
    END IF;
    EXECUTE format('ANALYZE %s', table_id);
    DELETE FROM pgrec.users WHERE user_id = placeholder_id;
    DELETE FROM pgrec.movies WHERE movie_id = placeholder_id;
    EXECUTE format('ANALYZE %s', table_id);  -- resets reltuples to 0
END $$;

COMMENT ON FUNCTION pgrec_model.clear_statistics IS
    'Removes the sampled values of the empty public table table_name and of its indexes.';

-- lock_timeout is below the default deadlock_timeout, after which PostgreSQL would cancel an
-- autovacuum of the table. The log keeps its request, so the next refresh tries again.
CREATE FUNCTION pgrec_model.resample_user_statistics()
RETURNS void LANGUAGE plpgsql SET lock_timeout = '500ms' AS $$
DECLARE
    user_table record;
    is_complete boolean := true;
BEGIN
    -- Citus and an evaluation's sandbox have no log triggers, and are not analyzed here.
    FOR user_table IN
        SELECT name, format('pgrec.%I', name)::regclass AS id, placeholder_values
        FROM (VALUES
            ('users', NULL),
            ('ratings', '$1, $1, $1, $2'),
            ('watches', '$1, $1'),
            ('dismissals', '$1, $1'),
            ('impressions', '$1, $1'),
            ('published_scores', $row$ $1, '', '{}', '{}', '{}', '{}' $row$)
        ) AS user_tables (name, placeholder_values)
        WHERE EXISTS (SELECT FROM pgrec_model.log_triggers)
    LOOP
        BEGIN
            -- Waits for an auto-analyze that may have sampled the deleted rows.
            EXECUTE format('LOCK TABLE %s IN SHARE UPDATE EXCLUSIVE MODE', user_table.id);
            CONTINUE WHEN NOT pgrec_model.has_sampled_values(user_table.name);
            EXECUTE format('ANALYZE %s', user_table.id);
            IF (SELECT reltuples = 0 FROM pg_catalog.pg_class WHERE oid = user_table.id) THEN
                PERFORM pgrec_model.clear_statistics(
                    user_table.name, user_table.placeholder_values);
                -- The sample can miss the placeholder in a large table that is not yet vacuumed.
                is_complete := is_complete AND NOT pgrec_model.has_sampled_values(user_table.name);
            END IF;
        EXCEPTION
            WHEN lock_not_available THEN
                is_complete := false;
            -- An application's own constraint or trigger can reject the placeholder row.
            WHEN integrity_constraint_violation OR raise_exception THEN
                RAISE WARNING 'Cannot clear the planner statistics of the empty table %: %',
                    user_table.id, SQLERRM
                    USING HINT = 'Run ANALYZE on the table when it has a row.';
        END;
    END LOOP;
    IF is_complete THEN
        BEGIN
            DELETE FROM pgrec_model.changes WHERE ctid = ANY (ARRAY(
                SELECT ctid FROM pgrec_model.changes WHERE kind = 'analyze_request'
                FOR UPDATE SKIP LOCKED));
        EXCEPTION WHEN serialization_failure THEN
            NULL;  -- a concurrent clear_log has replaced the request
        END;
    END IF;
END $$;

COMMENT ON FUNCTION pgrec_model.resample_user_statistics IS
    'Analyzes the tables of users'' rows, and then deletes the log''s analyze requests.';
