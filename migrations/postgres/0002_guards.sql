CREATE FUNCTION relict_refuse() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
	RAISE EXCEPTION 'events are append-only';
END
$$;
--> statement-breakpoint
CREATE TRIGGER events_append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON events
FOR EACH STATEMENT EXECUTE FUNCTION relict_refuse();
--> statement-breakpoint
-- Takes the write lock, then lists the pipelines whose head has moved, or that claim a run id or reply scope in use.
-- Being volatile, it sees what was committed while it waited, which the statement that calls it cannot.
CREATE FUNCTION relict_conflicts(
	pipelines text[], expected bigint[],
	run_ids text[], run_pipelines text[],
	reply_scopes text[], reply_pipelines text[],
	now bigint
) RETURNS text[] LANGUAGE plpgsql VOLATILE AS $$
BEGIN
	PERFORM pg_advisory_xact_lock(1380729603, 'events'::regclass::oid::int);
	RETURN ARRAY(
		SELECT claim.pipeline FROM unnest(pipelines, expected) AS claim (pipeline, position)
		WHERE claim.position <> coalesce((SELECT heads.position FROM heads WHERE heads.pipeline = claim.pipeline), 0)
		UNION ALL
		SELECT claim.pipeline FROM unnest(run_ids, run_pipelines) AS claim (id, pipeline)
		WHERE claim.pipeline <> (SELECT runs.pipeline FROM runs WHERE runs.id = claim.id)
		UNION ALL
		SELECT claim.pipeline FROM unnest(reply_scopes, reply_pipelines) AS claim (scope, pipeline)
		WHERE now < (SELECT expires_at FROM replies WHERE relict_indexed(replies.scope) = relict_indexed(claim.scope))
	);
END
$$;
--> statement-breakpoint
-- The default method of compression is slow, and it would run while the write lock is held.
ALTER TABLE events ALTER COLUMN changes SET STORAGE EXTERNAL;
