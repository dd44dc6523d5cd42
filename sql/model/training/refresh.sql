-- Refreshing the materialized views. docs/architecture.md has a diagram.

-- Whether the baselines can be refitted from the old snapshot and the change log.
CREATE FUNCTION pgrec_model.can_refit_incrementally()
RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    -- Recounting an interaction costs about this many times as much as scanning it.
    recount_cost_ratio constant integer := 20;
    always_affordable_recount constant integer := 10000;
BEGIN
    -- Only a new snapshot removes an erased user's rows.
    IF EXISTS (SELECT FROM pgrec_model.changes WHERE kind = 'erasure') THEN
        RETURN false;
    END IF;
    RETURN (
        SELECT settings.bias_method = 'independent'
           AND settings.trending_days = fit.trending_days
           AND (SELECT coalesce(sum(interaction_count), 0) FROM pgrec_model.movies_to_recount)
               < greatest(fit.interaction_count / recount_cost_ratio, always_affordable_recount)
        FROM pgrec.settings, pgrec_model.fit);
END $$;

-- If the neighbours are not rebuilt, the cleared changes still count towards their next build.
CREATE FUNCTION pgrec_model.restart_change_log(is_after_build boolean, was_complete boolean)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    cleared_count bigint := pgrec_model.clear_log();
BEGIN
    INSERT INTO pgrec_model.changes (kind, trigger_checksum, compacted_count)
    VALUES ('checkpoint', pgrec_model.get_trigger_checksum(),
            CASE WHEN is_after_build THEN 0 ELSE cleared_count END);
    -- An incomplete log may have missed an erasure.
    IF NOT was_complete THEN
        INSERT INTO pgrec_model.changes (kind, compacted_count) VALUES ('analyze_request', 0);
    END IF;
END $$;

CREATE FUNCTION pgrec_model.is_populated(view_name name)
RETURNS boolean LANGUAGE sql
RETURN (SELECT relispopulated FROM pg_catalog.pg_class
        WHERE oid = format('pgrec_model.%I', view_name)::regclass);

-- A concurrent refresh analyzes every column of a temporary copy, for a join that needs only its
-- row count. With the default statistics target, that is a third of the time.
CREATE FUNCTION pgrec_model.refresh_view_concurrently(view_name name)
RETURNS void LANGUAGE plpgsql SET default_statistics_target = 1 AS $$
BEGIN
    EXECUTE format('REFRESH MATERIALIZED VIEW CONCURRENTLY pgrec_model.%I', view_name);
END $$;

-- A view that requests read is refreshed concurrently, so that they never wait. The others are
-- rewritten, which is faster. Analyzing one column is enough to give the planner a row count.
CREATE FUNCTION pgrec_model.refresh_view(
    view_name name, analyzed_column name, has_readers boolean DEFAULT false
) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF has_readers AND pgrec_model.is_populated(view_name) THEN
        PERFORM pgrec_model.refresh_view_concurrently(view_name);
    ELSE
        EXECUTE format('REFRESH MATERIALIZED VIEW pgrec_model.%I', view_name);
    END IF;
    EXECUTE format('ANALYZE pgrec_model.%I (%I)', view_name, analyzed_column);
END $$;

--   is_after_build  the neighbours have just been built, so a new snapshot starts their next period
--   keep_snapshot  refit to the existing snapshot, because only settings have changed
CREATE FUNCTION pgrec_model.refit_baselines(
    is_after_build boolean DEFAULT false, keep_snapshot boolean DEFAULT false
) RETURNS boolean LANGUAGE plpgsql SET jit = off SET work_mem = '256MB' AS $$
DECLARE
    is_log_complete boolean := pgrec_model.is_change_log_complete();
    is_incremental boolean := false;
    takes_snapshot boolean;
BEGIN
    IF NOT is_after_build AND NOT keep_snapshot AND is_log_complete THEN
        is_incremental := pgrec_model.can_refit_incrementally();
    END IF;
    takes_snapshot := NOT (is_incremental OR keep_snapshot);
    IF takes_snapshot THEN
        PERFORM pgrec_model.restart_change_log(is_after_build, is_log_complete);
    END IF;
    -- This deletes from the log, so it must precede the views that record the log's row count.
    IF NOT keep_snapshot
       AND EXISTS (SELECT FROM pgrec_model.changes WHERE kind = 'analyze_request') THEN
        PERFORM pgrec_model.resample_user_statistics();
    END IF;
    INSERT INTO pgrec_model.refit_arguments VALUES (is_incremental);

    IF takes_snapshot THEN
        PERFORM pgrec_model.refresh_view('training_snapshot', 'kind');
        PERFORM pgrec_model.refresh_view('log_base', 'n_ratings', has_readers => true);
    END IF;
    PERFORM pgrec_model.refresh_view('movie_totals', 'movie_id');
    PERFORM pgrec_model.refresh_view('fit', 'model', has_readers => true);
    PERFORM pgrec_model.refresh_view('movie_stats', 'movie_id', has_readers => true);
    PERFORM pgrec_model.refresh_view('charts', 'model', has_readers => true);

    DELETE FROM pgrec_model.refit_arguments WHERE true;
    RETURN takes_snapshot;
END $$;

-- For a caller that has the model to itself: an upgrade or an evaluation.
CREATE FUNCTION pgrec_model.refit_model(baselines_only boolean, keep_snapshot boolean DEFAULT false)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF NOT baselines_only THEN
        PERFORM pgrec_model.build_neighbors();
    END IF;
    PERFORM pgrec_model.refit_baselines(NOT baselines_only, keep_snapshot);
END $$;

-- Builds of the neighbours queue on this lock, which refits of the baselines do not take. A
-- transaction that needs both locks takes this one first. The number is "pgrecB" in ASCII.
CREATE FUNCTION pgrec_model.lock_neighbor_build(should_wait boolean)
RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    lock_key constant bigint := x'706772656342'::bigint;
BEGIN
    IF pg_try_advisory_xact_lock(lock_key) THEN
        RETURN true;
    ELSIF NOT should_wait THEN
        RETURN false;
    END IF;
    -- Waiting would deadlock, and could roll back the other session's finished build.
    IF EXISTS (SELECT FROM pg_catalog.pg_locks
               WHERE pid = pg_backend_pid() AND relation = 'pgrec.settings'::regclass
                 AND mode <> 'AccessShareLock') THEN
        RAISE EXCEPTION 'Another session is building the neighbours, and needs pgrec.settings, '
                        'which this transaction has locked.'
            USING ERRCODE = 'deadlock_detected',
                  HINT = 'Commit the change of settings first, and then call refresh().';
    END IF;
    PERFORM pg_advisory_xact_lock(lock_key);
    RETURN true;
END $$;

CREATE FUNCTION pgrec_model.synchronize_tables()
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    -- The Python client has already done this, in short transactions, and has set this flag
    -- in queries/client/follow.sql.
    IF current_setting('pgrec.follow_is_synchronized', true) = 'on' THEN
        PERFORM set_config('pgrec.follow_is_synchronized', '', true);
    ELSE
        PERFORM pgrec_follow.synchronize_all();
    END IF;
    PERFORM pgrec_model.restore_trigger_modes();
END $$;

CREATE FUNCTION pgrec_model.run_refresh(baselines_only boolean)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    took_snapshot boolean;
BEGIN
    -- First, so that other refreshes of the baselines can run during the build.
    IF NOT baselines_only THEN
        PERFORM pgrec_model.lock_neighbor_build(should_wait => true);
        PERFORM pgrec_model.build_neighbors();
    END IF;
    -- Refits, loads and changes of settings queue on this lock. Readers and writers do not.
    LOCK TABLE pgrec.settings IN EXCLUSIVE MODE;
    -- Under REPEATABLE READ, this fails if another refresh has committed since the transaction's
    -- MVCC snapshot was taken.
    UPDATE pgrec.settings SET model = model WHERE true;
    took_snapshot := pgrec_model.refit_baselines(is_after_build => NOT baselines_only);
    PERFORM pgrec_model.expire_impressions();
    -- Last, because it holds locks that the application needs until this transaction ends. So
    -- the backlog that it applies reaches the model at the next refresh.
    PERFORM pgrec_model.synchronize_tables();
    PERFORM pgrec_model.record_refresh_check(baselines_only);
    IF took_snapshot THEN
        -- log_change reads this.
        PERFORM set_config('pgrec.snapshot_statement_time', statement_timestamp()::text, true);
    END IF;
END $$;

COMMENT ON FUNCTION pgrec_model.lock_neighbor_build IS 'Returns whether it has the lock.';
COMMENT ON FUNCTION pgrec_model.refit_baselines IS
    'Refreshes the materialized views in dependency order. Returns whether it took a new snapshot.';
COMMENT ON FUNCTION pgrec_model.synchronize_tables IS
    'Applies the backlog of the followed tables, and restores the modes of the log''s triggers.';
COMMENT ON FUNCTION pgrec_model.run_refresh IS
    'The body of refresh and catch_up: takes the locks, refits and applies the backlog.';
