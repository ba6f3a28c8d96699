-- Within a domain, two clusters' ranges overlap only where both are machine networks.
ALTER TABLE "claims" ADD CONSTRAINT "claims_no_overlap"
  EXCLUDE USING gist ("cidr" inet_ops WITH &&, "domain" WITH =, "cluster" WITH <>, "shared_with" WITH <>);
--> statement-breakpoint
ALTER TABLE "pools" ADD CONSTRAINT "pools_no_overlap" EXCLUDE USING gist ("cidr" inet_ops WITH &&, "domain" WITH =);
--> statement-breakpoint
ALTER TABLE "clusters" ADD CONSTRAINT "clusters_served_not_ahead" CHECK ("served_revision" <= "revision");
--> statement-breakpoint
-- Room on each page lets reports and polls update a row without touching its indexes.
ALTER TABLE "clusters" SET (fillfactor = 70);
--> statement-breakpoint
-- A typical revision then stays in its row, uncompressed.
ALTER TABLE "revisions" SET (toast_tuple_target = 8160);
--> statement-breakpoint
INSERT INTO "counters" VALUES ('audit', 0);
