CREATE INDEX "audit_disruptions" ON "audit" USING btree ((coalesce(detail->>'startedAt', detail->>'appliedAt') collate "C"),"id") WHERE (
  action in ('cluster.busy', 'cluster.drift-undone', 'cluster.settled') and detail->>'startedAt' is not null
  or action = 'cluster.applied' and coalesce(detail->>'carriedEffect', detail->>'effect') like 'nodes-%');