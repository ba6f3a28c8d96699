CREATE TABLE "deleted_agents" (
	"hash" text COLLATE "C" PRIMARY KEY NOT NULL,
	"cluster" text COLLATE "C" NOT NULL,
	"uid" text NOT NULL,
	"deleted_at" timestamp with time zone DEFAULT now() NOT NULL
);
--> statement-breakpoint
ALTER TABLE "clusters" ADD COLUMN "busy" json;--> statement-breakpoint
ALTER TABLE "reports" ADD COLUMN "enforced_revision" integer;--> statement-breakpoint
ALTER TABLE "revisions" ADD COLUMN "applied_at" timestamp with time zone;--> statement-breakpoint
ALTER TABLE "revisions" ADD COLUMN "settled_at" timestamp with time zone;--> statement-breakpoint
ALTER TABLE "revisions" ADD COLUMN "disrupted_nodes" integer;--> statement-breakpoint
ALTER TABLE "revisions" ADD COLUMN "carried_by" integer;--> statement-breakpoint
CREATE INDEX "clusters_busy" ON "clusters" USING btree ("name") WHERE "clusters"."busy" is not null;