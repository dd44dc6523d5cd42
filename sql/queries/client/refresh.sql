-- name: lock_baselines
LOCK TABLE pgrec.settings IN EXCLUSIVE MODE;

-- name: lock_refreshes
-- The lock of lock_neighbor_build, which an older release lacks, and then that of the baselines.
SELECT pg_advisory_xact_lock(x'706772656342'::bigint);
LOCK TABLE pgrec.settings IN EXCLUSIVE MODE;

-- name: refresh_model
SELECT pgrec.refresh(%s);

-- name: catch_up
SELECT pgrec.catch_up(%s);

-- name: refit_to_existing_snapshot
SELECT pgrec_model.refit_baselines(keep_snapshot => true);

-- name: vacuum_model
-- Truncating a relation would block its readers for a moment.
VACUUM (SKIP_LOCKED, TRUNCATE false, INDEX_CLEANUP on)
    pgrec_model.changes, pgrec_model.refit_arguments, pgrec_model.log_base, pgrec_model.fit,
    pgrec_model.movie_stats, pgrec_model.charts, pgrec_model.neighbor_fit, pgrec_model.neighbors,
    pgrec_model.movie_counts, pgrec.settings;
