CREATE TABLE "holds" (
	"cluster" text COLLATE "C" PRIMARY KEY NOT NULL,
	"hold" json NOT NULL
);--> statement-breakpoint
CREATE TABLE "patched_documents" (
	"cluster" text COLLATE "C" PRIMARY KEY NOT NULL,
	"document" json NOT NULL
);--> statement-breakpoint
ALTER TABLE "patched_documents" ADD CONSTRAINT "patched_documents_cluster_clusters_name_fk" FOREIGN KEY ("cluster") REFERENCES "public"."clusters"("name") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "clusters"
  ADD COLUMN "rollouts" json DEFAULT '[]'::json NOT NULL,
  ADD COLUMN "wait" jsonb,
  ADD COLUMN "awaits_report" boolean DEFAULT false NOT NULL,
  ADD COLUMN "awaits_poll" boolean DEFAULT false NOT NULL,
  ADD COLUMN "lost_etag" text;--> statement-breakpoint
ALTER TABLE "profile_revisions"
  ADD COLUMN "rollout_id" text COLLATE "C",
  ADD COLUMN "in_use" boolean DEFAULT true NOT NULL;--> statement-breakpoint
ALTER TABLE "rollouts"
  ADD COLUMN "profiles" jsonb,
  ADD COLUMN "superseded" json DEFAULT '{}'::json NOT NULL,
  ADD COLUMN "superseded_by" text COLLATE "C",
  ADD COLUMN "is_undo" boolean DEFAULT false NOT NULL,
  ADD COLUMN "change" json,
  ADD COLUMN "has_stale_waits" boolean DEFAULT false NOT NULL;--> statement-breakpoint
ALTER TABLE "rollout_members"
  ADD COLUMN "moved_at" timestamp with time zone,
  ADD COLUMN "look_at" timestamp with time zone,
  ADD COLUMN "wait" jsonb,
  ADD COLUMN "overridden" boolean DEFAULT false NOT NULL,
  ADD COLUMN "seconds_to_health" integer,
  ADD COLUMN "shown" json DEFAULT '{"with":{},"without":{}}'::json NOT NULL,
  ADD COLUMN "brought" json,
  ADD COLUMN "edits" json;--> statement-breakpoint
INSERT INTO "holds" SELECT "name", "hold" FROM "clusters" WHERE json_typeof("hold") = 'object';--> statement-breakpoint
-- Revisions up to the stable one count as completed. A later one whose rollout was pruned gets a stand-in for its id.
UPDATE "profile_revisions" v SET "in_use" = v."revision" >= p."stable_revision", "rollout_id" = coalesce(
  (SELECT max(r."id") FROM "rollouts" r WHERE r."profile" = v."profile" AND r."profile_revision" = v."revision"),
  v."profile" || '@' || v."revision")
FROM "profiles" p WHERE p."name" = v."profile";--> statement-breakpoint
UPDATE "rollouts" r SET
  "profiles" = jsonb_build_object(r."profile", r."profile_revision"),
  "is_undo" = EXISTS (SELECT FROM "profile_revisions" v WHERE v."rollout_id" = r."id" AND v."cause" LIKE 'rollback to %'),
  "superseded_by" = CASE WHEN r."state" <> 'completed' THEN (
    SELECT n."id" FROM "rollouts" n WHERE n."profile" = r."profile" AND n."sequence" > r."sequence" ORDER BY n."sequence" LIMIT 1) END;--> statement-breakpoint
-- The unsettled rollouts of a profile are chained to its newest.
UPDATE "rollouts" r SET "superseded" = coalesce((
  SELECT json_object_agg(v."rollout_id", json_build_object(v."profile", v."revision")) FROM "profile_revisions" v
  WHERE v."profile" = p."name" AND v."revision" > p."stable_revision" AND v."revision" < p."revision"), '{}')
FROM "profiles" p WHERE p."rollout_id" = r."id";--> statement-breakpoint
CREATE TEMPORARY TABLE "unserved_moves" ON COMMIT DROP AS
SELECT m."rollout_id", m."cluster", r."profile", m."from_profile_revision", p."rollout_id" AS "newest_rollout"
FROM "rollout_members" m
  JOIN "rollouts" r ON r."id" = m."rollout_id"
  JOIN "profiles" p ON p."name" = r."profile" AND r."profile_revision" > p."stable_revision"
  JOIN "clusters" c ON c."name" = m."cluster" AND m."revision" > c."served_revision" AND m."back_revision" IS NULL
  JOIN "revisions" v ON v."cluster" = m."cluster" AND v."revision" = m."revision" AND strpos(v."cause", 'profile ' || r."profile" || ' ') > 0;--> statement-breakpoint
-- Each live pin becomes its revision's rollout. A move that was never served is taken back, and its member is pending.
UPDATE "clusters" c SET "rollouts" = coalesce((
  SELECT json_agg(v."rollout_id") FROM json_each_text(c."pins") pin
    JOIN "profiles" p ON p."name" = pin."key"
    JOIN "profile_revisions" v ON v."profile" = p."name" AND v."revision" > p."stable_revision" AND v."revision" = coalesce(
      (SELECT min(u."from_profile_revision") FROM "unserved_moves" u WHERE u."cluster" = c."name" AND u."profile" = p."name"),
      pin."value"::integer)), '[]')
WHERE c."pins"::text <> '{}';--> statement-breakpoint
UPDATE "rollout_members" m SET "state" = 'pending', "revision" = NULL, "due_at" = NULL, "message" = NULL, "failure" = NULL
FROM "unserved_moves" u WHERE u."rollout_id" = m."rollout_id" AND u."cluster" = m."cluster";--> statement-breakpoint
UPDATE "rollout_members" m SET
  "message" = CASE WHEN m."state" <> 'pending' THEN m."message" END,
  "moved_at" = CASE WHEN m."revision" IS NOT NULL THEN coalesce(
    (SELECT v."created_at" FROM "revisions" v WHERE v."cluster" = m."cluster" AND v."revision" = m."revision"), now()) END
FROM "rollouts" r WHERE r."id" = m."rollout_id" AND r."state" <> 'completed';--> statement-breakpoint
-- The hub turns a revision that is marked `unservedRollout` into a patch of that rollout.
UPDATE "clusters" c SET
  "wait" = jsonb_strip_nulls(jsonb_build_object(
    'held', c."held", 'message', c."held_message",
    'until', to_char(c."held_until" AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"'),
    'endsBy', CASE WHEN c."held" IN ('maintenance-window', 'freeze', 'disruption-limit') THEN 'itself' ELSE 'person' END)),
  "candidate" = (jsonb_build_object('tag', left(c."digest", 16)) || (c."candidate"::jsonb - 'awaits') || jsonb_strip_nulls(jsonb_build_object(
    'unservedRollout', coalesce(
      (SELECT p."rollout_id" FROM "profiles" p WHERE p."name" = c."candidate"->'awaits'->>'profile' AND p."revision" > p."stable_revision"),
      (SELECT min(u."newest_rollout") FROM "unserved_moves" u WHERE u."cluster" = c."name")))))::json
WHERE c."held" IS NOT NULL;--> statement-breakpoint
UPDATE "clusters" SET "served_tag" = left("served_digest", 16) WHERE "served_tag" IS NULL;--> statement-breakpoint
-- A procedure names its rollout, and keeps its place between two steps.
UPDATE "clusters" c SET
  "procedure" = ((c."procedure"::jsonb - 'pausedBy') || jsonb_strip_nulls(jsonb_build_object('rollout', (
    SELECT m."rollout_id" FROM "rollout_members" m JOIN "rollouts" r ON r."id" = m."rollout_id"
    WHERE m."cluster" = c."name" AND r."policy" IS NOT NULL
      AND (c."procedure"->>'firstRevision')::integer <= coalesce(m."back_revision", m."revision")
    ORDER BY r."sequence" LIMIT 1))))::json,
  "disruption" = CASE WHEN (c."procedure"->>'firstRevision')::integer <= c."served_revision" THEN coalesce(c."disruption",
    json_build_object('revision', c."served_revision", 'reboots', true, 'labels', json_build_array())) ELSE c."disruption" END
WHERE c."procedure" IS NOT NULL;--> statement-breakpoint
UPDATE "clusters" SET "disruption" = ("disruption"::jsonb || jsonb_build_object(
  'since', to_char(now() AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"')))::json
WHERE "disruption" IS NOT NULL;--> statement-breakpoint
UPDATE "clusters" c SET "awaits_report" = true, "awaits_poll" = true FROM "uptime" u WHERE coalesce(c."reported_at", c."created_at") < u."restored_at";--> statement-breakpoint
DROP INDEX "clusters_held";--> statement-breakpoint
DROP INDEX "reports_unread";--> statement-breakpoint
DROP INDEX "rollouts_one_open";--> statement-breakpoint
ALTER TABLE "clusters"
  ALTER COLUMN "served_tag" SET NOT NULL,
  DROP COLUMN "pins", DROP COLUMN "held", DROP COLUMN "held_message", DROP COLUMN "held_until",
  DROP COLUMN "held_until_window", DROP COLUMN "hold";--> statement-breakpoint
ALTER TABLE "profiles" DROP COLUMN "goes_back";--> statement-breakpoint
ALTER TABLE "rollouts"
  ALTER COLUMN "profiles" SET NOT NULL,
  DROP COLUMN "profile_revision", DROP COLUMN "waiting_for";--> statement-breakpoint
ALTER TABLE "rollout_members" DROP COLUMN "from_profile_revision", DROP COLUMN "postponed";--> statement-breakpoint
ALTER TABLE "uptime" DROP COLUMN "restored_at";--> statement-breakpoint
CREATE INDEX "clusters_waiting" ON "clusters" USING btree ("name") WHERE "clusters"."candidate" is not null;--> statement-breakpoint
CREATE INDEX "rollout_members_due" ON "rollout_members" USING btree ("rollout_id","look_at") WHERE "rollout_members"."look_at" is not null;--> statement-breakpoint
INSERT INTO "wakeups" ("subject")
SELECT "id" FROM "rollouts" WHERE "state" IN ('running', 'rolling-back')
UNION SELECT 'held' FROM "clusters" WHERE "candidate" IS NOT NULL;--> statement-breakpoint
DROP INDEX "rollout_members_state";--> statement-breakpoint
CREATE INDEX "rollout_members_state" ON "rollout_members" USING btree ("state","rollout_id","wave");--> statement-breakpoint
-- The hub works out the rest in the same transaction: what each member was shown, and the facts of old reports.
INSERT INTO "counters" SELECT 'upgrade', 0 WHERE EXISTS (SELECT FROM "clusters");
