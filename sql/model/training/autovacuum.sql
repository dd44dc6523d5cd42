-- Each refresh leaves dead rows in the log and in the relations that requests read, and a
-- function cannot run VACUUM. So autovacuum takes these relations at its first opportunity:
--   threshold, scale_factor  after any dead row
--   cost_delay               unthrottled, as a refresh that waits for deadlock_timeout cancels it
--   index_cleanup            always, so that the line pointers are reused
--   truncate                 never, as that takes an ACCESS EXCLUSIVE lock and blocks readers
-- A TOAST table inherits the autovacuum_ parameters.
DO $$
DECLARE
    relation_names constant name[] :=
        '{changes, refit_arguments, log_base, fit, movie_stats, charts,'
        ' neighbor_fit, movie_counts, neighbors}';
    storage_parameters constant text :=
        'autovacuum_vacuum_threshold = 0, autovacuum_vacuum_scale_factor = 0,'
        ' autovacuum_vacuum_cost_delay = 0, vacuum_index_cleanup = on,'
        ' vacuum_truncate = false, toast.vacuum_truncate = false';
    relation_name name;
BEGIN
    FOREACH relation_name IN ARRAY relation_names LOOP
        EXECUTE format('ALTER TABLE pgrec_model.%I SET (%s)', relation_name, storage_parameters);
    END LOOP;
END $$;
