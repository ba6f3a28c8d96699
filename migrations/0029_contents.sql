CREATE TABLE "contents" (
	"digest" text COLLATE "C" PRIMARY KEY NOT NULL,
	"text" text NOT NULL,
	"uses" text[] COLLATE "C"
);--> statement-breakpoint
DROP INDEX "audit_large";--> statement-breakpoint
DROP INDEX "revisions_large";--> statement-breakpoint
ALTER TABLE "audit" ADD COLUMN "uses" text[] COLLATE "C";--> statement-breakpoint
ALTER TABLE "reports" ADD COLUMN "uses" text[] COLLATE "C";--> statement-breakpoint
ALTER TABLE "reports" ADD COLUMN "bytes" integer DEFAULT 0 NOT NULL;--> statement-breakpoint
ALTER TABLE "revisions" ADD COLUMN "uses" text[] COLLATE "C";--> statement-breakpoint
ALTER TABLE "revisions" ADD COLUMN "bytes" integer DEFAULT 0 NOT NULL;--> statement-breakpoint
ALTER TABLE "revisions" ADD COLUMN "document_bytes" integer DEFAULT 0 NOT NULL;--> statement-breakpoint
ALTER TABLE "profile_revisions" ADD COLUMN "uses" text[] COLLATE "C";--> statement-breakpoint
-- A reference keeps its text and its digest, so every stored byte stays as it is. Unlike jsonb, json keeps the keys' order.
INSERT INTO contents (digest, text) SELECT hash, value FROM large_values;--> statement-breakpoint
UPDATE revisions SET
  document = coalesce(packed->'document', document),
  layered = CASE WHEN json_typeof(packed->'layered') = 'object' THEN packed->'layered' ELSE layered END,
  rendered = coalesce(packed->'rendered', rendered),
  uses = (SELECT array_agg(key) FROM jsonb_each_text(large)),
  bytes = octet_length(concat(document, layered, rendered, packed))
    + (SELECT coalesce(sum(value::integer), 0) FROM jsonb_each_text(large)),
  document_bytes = octet_length(concat(document, packed->'document'))
    + (SELECT coalesce(sum(value::integer), 0) FROM jsonb_each_text(large) WHERE strpos(packed->>'document', key) > 0),
  packed = NULL, large = NULL;--> statement-breakpoint
UPDATE audit SET diffs = packed->'diffs', uses = (SELECT array_agg(key) FROM jsonb_each_text(large)), packed = NULL, large = NULL
WHERE packed IS NOT NULL;--> statement-breakpoint
UPDATE reports SET bytes = octet_length(observed::text) WHERE observed IS NOT NULL;--> statement-breakpoint
DROP TABLE "large_values";--> statement-breakpoint
ALTER TABLE "revisions" ALTER COLUMN "document" SET NOT NULL;--> statement-breakpoint
ALTER TABLE "revisions" ALTER COLUMN "rendered" SET NOT NULL;--> statement-breakpoint
ALTER TABLE "audit" DROP COLUMN "packed";--> statement-breakpoint
ALTER TABLE "audit" DROP COLUMN "large";--> statement-breakpoint
ALTER TABLE "revisions" DROP COLUMN "packed";--> statement-breakpoint
ALTER TABLE "revisions" DROP COLUMN "large";--> statement-breakpoint
CREATE INDEX "contents_uses" ON "contents" USING gin ("uses") WITH (fastupdate=false) WHERE "contents"."uses" is not null;--> statement-breakpoint
CREATE INDEX "audit_uses" ON "audit" USING gin ("uses") WITH (fastupdate=false) WHERE "audit"."uses" is not null;--> statement-breakpoint
CREATE INDEX "reports_uses" ON "reports" USING gin ("uses") WITH (fastupdate=false) WHERE "reports"."uses" is not null;--> statement-breakpoint
CREATE INDEX "revisions_uses" ON "revisions" USING gin ("uses") WITH (fastupdate=false) WHERE "revisions"."uses" is not null;--> statement-breakpoint
CREATE INDEX "profile_revisions_uses" ON "profile_revisions" USING gin ("uses") WITH (fastupdate=false) WHERE "profile_revisions"."uses" is not null;
