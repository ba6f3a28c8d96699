ALTER TABLE "plans" ADD COLUMN "versions" json DEFAULT '{}'::json NOT NULL;--> statement-breakpoint
ALTER TABLE "plans" ADD COLUMN "recheck" json DEFAULT '{}'::json NOT NULL;--> statement-breakpoint
-- A list of plans reads only the versions, so they get the mark of a plan that an earlier upgrade made stale.
UPDATE "plans" SET "versions" = "basis" WHERE "applied_at" IS NULL AND "basis"::text = '{"upgrade":""}';
