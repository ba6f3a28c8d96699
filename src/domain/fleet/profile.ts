import { z } from 'zod';
import type { Finding } from '../finding.ts';
import { type JsonObject, mergePatch, omit } from '../json.ts';
import type { ProfileSpec } from '../resources.ts';
import { checkSchema } from '../schema/check.ts';
import { withoutPasted } from '../schema/tidy.ts';
import { fields, selectorText } from './fields.ts';
import { fleetFinding } from './rules.ts';
import { inspectTemplates } from './template.ts';

const MAX_WAVES = 100;
const MAX_COUNT = 1_000_000_000;
const MAX_SECONDS = 30 * 86_400;

const word = z.string().regex(/^[\w./-]*$/, 'letters, digits, "-", "_", "." and "/"');
const OPERATORS = { In: 'in', NotIn: 'notin', Exists: '', DoesNotExist: '!' } as const;

const expression = z
  .strictObject({
    key: word.min(1),
    operator: z.enum(['In', 'NotIn', 'Exists', 'DoesNotExist']),
    values: z.array(word).optional(),
  })
  .refine(({ operator, values = [] }) => operator.endsWith('In') === values.length > 0)
  .transform(({ key, operator, values = [] }) =>
    values.length > 0 ? `${key} ${OPERATORS[operator]} (${values.join(',')})` : OPERATORS[operator] + key,
  );

const equalities = z
  .record(word, word)
  .transform((labels) => Object.entries(labels).map(([key, value]) => `${key}=${value}`));

/** Kubernetes' two object forms are taken too, and kept as text. */
const selector = z
  .union(
    [
      z.string(),
      z
        .strictObject({ matchLabels: equalities.optional(), matchExpressions: z.array(expression).optional() })
        .transform(({ matchLabels = [], matchExpressions = [] }) => [...matchLabels, ...matchExpressions].join(',')),
      equalities.transform((requirements) => requirements.join(',')),
    ],
    'Write a label selector such as "env=prod", or matchLabels and matchExpressions with text values',
  )
  .pipe(selectorText);

const wave = fields({
  selector: selector.optional().describe('Absent, the wave takes every cluster that no earlier one took.'),
  maxConcurrent: z.int().min(1).max(MAX_COUNT).optional().describe('How many of its clusters may be unproven at once.'),
});

const rollout = fields({
  waves: z.array(wave).max(MAX_WAVES).default([]).describe('Clusters that match no wave come last.'),
  soakSeconds: z.int().min(0).max(MAX_SECONDS).default(300).describe('How long a cluster must stay healthy.'),
  deadlineSeconds: z.int().min(1).max(MAX_SECONDS).default(7200).describe('How long it has to become healthy.'),
  maxFailures: z
    .int()
    .min(0)
    .max(MAX_COUNT)
    .default(0)
    .describe('How many clusters may fail before `onFailure` applies.'),
  onFailure: z.enum(['pause', 'rollback']).default('pause'),
});

export const profileSpecSchema: z.ZodType<ProfileSpec> = fields({
  selector: selector.describe('The clusters that it applies to. "" selects all.'),
  priority: z
    .int()
    .min(-MAX_COUNT)
    .max(MAX_COUNT)
    .default(0)
    .describe('Where profiles set the same field, the highest wins.'),
  config: z
    .record(z.string(), z.unknown())
    .transform(withoutPasted)
    .describe('Part of a cluster document. A null removes what a lower profile set.'),
  rollout: rollout.optional().describe('Absent, every cluster gets a change at once.'),
});

/** They decide which profiles apply and how, so they are the cluster's own. */
const OWN_FIELDS = ['labels', 'vars', 'paused'];
/** Other faults depend on the release and the other layers, and show in the plan. */
const WRONG_ANYWHERE = ['schema-unknown-field', 'schema-type', 'schema-limit', 'schema-release'];

/** What is wrong with a profile whichever clusters it selects. */
export function checkProfileConfig(config: JsonObject): Finding[] {
  const templates = inspectTemplates(config);
  const own = OWN_FIELDS.filter((key) => Object.hasOwn(config, key)).map((key) =>
    fleetFinding('request-field', key, `A profile cannot set ${key}. Set it in each cluster's own document`),
  );
  const schema = checkSchema(mergePatch({}, omit(config, OWN_FIELDS))).errors.filter(
    ({ rule, path }) => WRONG_ANYWHERE.includes(rule) && !(rule === 'schema-release' && templates.paths.has(path)),
  );
  return [...own, ...templates.errors, ...schema].map((finding) => ({ ...finding, path: `config.${finding.path}` }));
}
