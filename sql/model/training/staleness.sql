-- Whether the model is behind the data. `status` shows this, and `catch_up` acts on it.

CREATE TYPE pgrec_model.data_changes AS (
    baselines_behind boolean,
    neighbors_behind boolean,
    -- The changes since the neighbours were built.
    change_count bigint,
    n_ratings bigint,
    n_watches bigint
);

-- The fast method, for a complete change log.
CREATE FUNCTION pgrec_model.read_changes_from_log(
    fit pgrec_model.fit, neighbor_state pgrec_model.neighbor_fit
) RETURNS pgrec_model.data_changes LANGUAGE plpgsql STABLE AS $$
DECLARE
    base pgrec_model.log_base := (SELECT log_base FROM pgrec_model.log_base);
    result pgrec_model.data_changes;
    future_dated_ids bigint[];
BEGIN
    SELECT count(*) <> fit.log_row_count OR bool_or(kind IN ('erasure', 'analyze_request'))
               AS baselines_behind,
           -- The checksums differ if the data changed between the build and the snapshot.
           count(*) FILTER (WHERE kind IN ('rating', 'watch', 'movie')) > base.snapshot_change_count
               OR fit.data_checksum <> neighbor_state.data_checksum AS neighbors_behind,
           sum(compacted_count) AS change_count,
           base.n_ratings + coalesce(sum(sign) FILTER (WHERE kind = 'rating'), 0) AS n_ratings,
           base.n_watches + coalesce(sum(sign) FILTER (WHERE kind = 'watch'), 0) AS n_watches,
           base.future_dated_movie_ids
               || array_agg(movie_id) FILTER (WHERE occurred_at > fit.refreshed_at) AS future_ids
    INTO result.baselines_behind, result.neighbors_behind, result.change_count,
         result.n_ratings, result.n_watches, future_dated_ids
    FROM pgrec_model.changes;

    -- A time that was in the future at the last refresh may have passed, and moved the window.
    IF NOT result.baselines_behind AND future_dated_ids <> '{}' THEN
        result.baselines_behind := EXISTS (
            SELECT FROM pgrec_model.live_interactions
            WHERE movie_id = ANY (future_dated_ids)
              AND rated_at > fit.refreshed_at AND rated_at <= statement_timestamp());
    END IF;
    RETURN result;
END $$;

-- The slow method, which scans the live tables. Independent biases depend only on the movies'
-- totals. Everything else is compared by a checksum of all rows.
CREATE FUNCTION pgrec_model.read_changes_from_tables(
    fit pgrec_model.fit, neighbor_state pgrec_model.neighbor_fit
) RETURNS pgrec_model.data_changes LANGUAGE plpgsql STABLE AS $$
DECLARE
    current_checksum bigint;
    result pgrec_model.data_changes;
BEGIN
    SELECT bit_xor(pgrec_model.hash_movie_totals(
               movie_id, n_ratings, pgrec_model.from_fixed_point(fixed_point_sum), trending_count,
               interaction_count)) IS DISTINCT FROM fit.totals_checksum,
           coalesce(sum(n_ratings), 0),
           abs(coalesce(sum(interaction_count), 0) - neighbor_state.interaction_count),
           coalesce(bit_xor(checksum), 0)
               # (SELECT checksum FROM pgrec_model.live_metadata_checksum)
    INTO result.baselines_behind, result.n_ratings, result.change_count, current_checksum
    FROM pgrec_model.live_movie_totals;

    result.n_watches := (SELECT count(*) FROM pgrec.watches);
    IF NOT pg_is_in_recovery() THEN
        result.change_count := greatest(
            result.change_count, (SELECT sum(compacted_count) FROM pgrec_model.changes));
    END IF;
    result.baselines_behind := result.baselines_behind
        OR (fit.bias_method <> 'independent' AND current_checksum <> fit.data_checksum)
        OR (SELECT count(*) FROM pgrec.users) <> fit.n_users;
    result.neighbors_behind := current_checksum <> neighbor_state.data_checksum;
    RETURN result;
END $$;

-- Given that the neighbours are behind the data, whether that justifies the cost of a build.
CREATE FUNCTION pgrec_model.is_neighbor_build_due(
    fit pgrec_model.fit, neighbor_state pgrec_model.neighbor_fit, change_count bigint
) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
DECLARE
    always_rebuilt_below constant integer := 20000;  -- interactions
    changed_share_divisor constant integer := 100;  -- 1% of the interactions
    max_age constant interval := '1 hour';
BEGIN
    RETURN neighbor_state.interaction_count < always_rebuilt_below
        OR greatest(change_count, abs(fit.interaction_count - neighbor_state.interaction_count))
           >= neighbor_state.interaction_count / changed_share_divisor
        OR neighbor_state.refreshed_at < statement_timestamp() - max_age;
END $$;

CREATE FUNCTION pgrec_model.check_staleness(
    OUT baselines_behind boolean, OUT neighbors_behind boolean, OUT neighbors_due boolean,
    OUT n_ratings bigint, OUT n_watches bigint
) LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    fit pgrec_model.fit := (SELECT fit FROM pgrec_model.fit);
    neighbor_state pgrec_model.neighbor_fit := (SELECT neighbor_fit FROM pgrec_model.neighbor_fit);
    current_settings jsonb := (
        SELECT to_jsonb(item)
        FROM (SELECT settings.*, scale_min, scale_max
              FROM pgrec.settings, pgrec.installation) AS item);
    -- The neighbours' settings are the keys that both objects have. The two merges differ if any
    -- of those does.
    neighbor_settings_changed boolean := to_jsonb(neighbor_state) || current_settings
                                      <> current_settings || to_jsonb(neighbor_state);
    data_changes pgrec_model.data_changes;
BEGIN
    IF pgrec_model.is_change_log_complete() AND fit.log_row_count IS NOT NULL THEN
        data_changes := pgrec_model.read_changes_from_log(fit, neighbor_state);
    ELSE
        data_changes := pgrec_model.read_changes_from_tables(fit, neighbor_state);
    END IF;
    n_ratings := data_changes.n_ratings;
    n_watches := data_changes.n_watches;
    -- fit holds a copy of every setting, so it contains them all unless one has changed.
    baselines_behind := data_changes.baselines_behind OR NOT to_jsonb(fit) @> current_settings;
    neighbors_behind := data_changes.neighbors_behind OR neighbor_settings_changed;
    neighbors_due := neighbor_settings_changed;
    IF neighbors_behind AND NOT neighbors_due THEN
        neighbors_due := pgrec_model.is_neighbor_build_due(
            fit, neighbor_state, data_changes.change_count);
    END IF;
END $$;

COMMENT ON FUNCTION pgrec_model.check_staleness IS
    'Whether a refresh would change each part of the model, whether a build of the neighbours is '
    'due, and the live counts.';
