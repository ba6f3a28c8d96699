ALTER TABLE "revisions" ADD COLUMN "profiles" json;--> statement-breakpoint
ALTER TABLE "rollout_members" ADD COLUMN "change" json;