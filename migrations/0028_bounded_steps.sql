DROP INDEX "rollout_members_state";--> statement-breakpoint
DROP INDEX "rollout_members_due";--> statement-breakpoint
ALTER TABLE "rollouts" ADD COLUMN "silence_check" json;--> statement-breakpoint
CREATE INDEX "rollout_members_group" ON "rollout_members" USING btree ((rollout_id || ' ' || wave::text || ' ' || state || ' '
  || (moved_at is not null)::integer::text || (back_revision is not null)::integer::text
  || (failure is not null)::integer::text || coalesce(hashtextextended(wait::text, 0)::text, '')),"cluster");--> statement-breakpoint
CREATE INDEX "rollout_members_due" ON "rollout_members" USING btree ((rollout_id || ''),"look_at") WHERE "rollout_members"."look_at" is not null;