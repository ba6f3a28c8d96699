-- What a cluster had applied before this column existed counts as enforced, so it gets no made-up time of applying.
UPDATE "reports" r SET "enforced_revision" = least(coalesce(c."applied_revision", 0), c."revision")
FROM "clusters" c WHERE c."name" = r."cluster" AND r."enforced_revision" IS NULL;--> statement-breakpoint
ALTER TABLE "reports" ALTER COLUMN "enforced_revision" SET NOT NULL;
