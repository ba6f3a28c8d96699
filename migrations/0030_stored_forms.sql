-- What a cluster had applied before this column existed counts as enforced, so it gets no made-up time of applying.
UPDATE "reports" r SET "enforced_revision" = least(coalesce(c."applied_revision", 0), c."revision")
FROM "clusters" c WHERE c."name" = r."cluster" AND r."enforced_revision" IS NULL;--> statement-breakpoint
ALTER TABLE "reports" ALTER COLUMN "enforced_revision" SET NOT NULL;--> statement-breakpoint
-- A waiting revision named the proxy's parts among its needs. Agents report the grants for those parts' objects instead.
UPDATE "clusters" SET "candidate" = jsonb_set("candidate"::jsonb, '{needs}', (
  SELECT jsonb_agg(CASE WHEN "need" = 'proxy' THEN 'write:proxies.config.openshift.io/cluster'
    ELSE regexp_replace("need", '^trustBundle:', 'write:configmaps/openshift-config/') END ORDER BY "position")
  FROM json_array_elements_text("candidate"->'needs') WITH ORDINALITY AS "needs" ("need", "position")))::json
WHERE "candidate"->>'needs' ~ '"(proxy"|trustBundle:)';
