import { z } from 'zod';
import { anyObject } from '../domain/model/objects.ts';
import { Change, findings, Impact } from '../domain/model/verdict.ts';
import { isUpgradeTarget, UPGRADE_TARGET_FORM } from '../domain/releases/releases.ts';
import { pagedByName, type QueryOf, selector } from './parameters.ts';

export type SchemaReport = z.infer<typeof SchemaReport>;
export const SchemaReport = z
  .object({
    digest: z
      .string()
      .regex(/^[\da-f]{64}$/)
      .describe('The SHA-256 of `parts`, as JSON with sorted keys and no white space.'),
    parts: z
      .record(z.string(), anyObject)
      .optional()
      .describe('The OpenAPI v3 schema of each part. Needed only where the hub does not have the digest.'),
  })
  .meta({ id: 'SchemaReport' });

export type ReportedSchemas = z.infer<typeof ReportedSchemas>;
export const ReportedSchemas = z
  .object({
    digest: SchemaReport.shape.digest,
    parts: z
      .record(z.string(), anyObject)
      .describe(
        "The schema of each part, and of each kind in use as `APIVERSION/KIND`. `apis` lists the server's kinds.",
      ),
  })
  .meta({ id: 'ReportedSchemas' });

export type UpgradeCheck = z.infer<typeof UpgradeCheck>;
export const UpgradeCheck = z
  .object({
    name: z.string(),
    from: z.string().nullable().describe('What the agent reports, or else the document states. Null if neither does.'),
    errors: findings.describe('What the new release would refuse, and the present one does not.'),
    warnings: findings,
    diff: z.array(Change).describe('The defaults that move, and `rendered.cloudConf` and `rendered.ccmConf`.'),
    impact: Impact.describe("Of that diff, beside the upgrade's own reboots."),
  })
  .meta({ id: 'UpgradeCheck' });

export type UpgradeGroup = z.infer<typeof UpgradeGroup>;
const UpgradeGroup = z.object({
  errors: z.array(z.string()).describe('The rules that would refuse these clusters.'),
  warnings: z.array(z.string()),
  paths: z.array(z.string()).describe('Of the fields that would change.'),
  effect: Impact.shape.effect,
  clusters: z.array(z.string()),
});

export type UpgradeSummary = z.infer<typeof UpgradeSummary>;
export const UpgradeSummary = z
  .object({
    counts: z.object({
      total: z.int(),
      blocked: z.int(),
      affected: z.int().describe('Not blocked, but with a change or a warning.'),
      unaffected: z.int(),
      upgraded: z.int().describe('Already on that release or a later one.'),
    }),
    groups: z.array(UpgradeGroup).describe('The blocked clusters and then the affected ones, the largest group first.'),
  })
  .meta({ id: 'UpgradeSummary' });

export type UpgradeFilter = QueryOf<typeof UpgradeFilter>;
export const UpgradeFilter = {
  to: z.string(UPGRADE_TARGET_FORM).refine(isUpgradeTarget, UPGRADE_TARGET_FORM).describe('The release to go to.'),
  selector,
};

export type UpgradeQuery = QueryOf<typeof UpgradeQuery>;
export const UpgradeQuery = { ...UpgradeFilter, ...pagedByName };
