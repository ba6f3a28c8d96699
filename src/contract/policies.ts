import { z } from 'zod';
import { CannotRun } from '../domain/cel/budget.ts';
import { PolicySpec, Requirement } from '../domain/model/policies.ts';
import { Preview } from '../domain/model/profiles.ts';
import { Change } from '../domain/model/verdict.ts';
import { compileRule } from '../domain/policies/require.ts';
import { fields } from '../domain/requests/fields.ts';
import { holdReason } from './parameters.ts';
import { anySelector } from './profiles.ts';

export { EmergencyHold, PolicySpec } from '../domain/model/policies.ts';

const MAX_ENTRIES = 100;

const instant = z.iso.datetime({ offset: true, error: 'Write a time with its zone, such as 2027-03-30T00:00:00Z' });
const freeze = fields({ from: instant, to: instant, reason: holdReason }).refine(
  ({ from, to }) => !(Date.parse(from) >= Date.parse(to)),
  { path: ['to'], error: 'It must be later than from' },
);

const rule = Requirement.shape.rule.superRefine((text, context) => {
  try {
    compileRule(text);
  } catch (error) {
    if (!(error instanceof CannotRun)) throw error;
    context.addIssue(`It is not a rule that can run: ${error.message}`);
  }
});
const requirement = fields({
  name: z.string().regex(/^\w[\w.-]{0,62}$/, 'up to 63 letters, digits and "._-"'),
  rule,
  message: holdReason.optional(),
});

export const PolicyRequest = fields({
  ...PolicySpec.shape,
  selector: anySelector.describe('The clusters that it applies to, before or after a write. "" selects all.'),
  freezes: z.array(freeze).max(MAX_ENTRIES).optional(),
  require: z
    .array(requirement)
    .max(MAX_ENTRIES)
    .refine((rules) => new Set(rules.map(({ name }) => name)).size === rules.length, 'Two rules have the same name')
    .optional(),
});

export type Policy = z.infer<typeof Policy>;
export const Policy = PolicySpec.extend({
  name: z.string(),
  revision: z.int(),
  status: z.object({
    disrupted: z.array(z.string()).describe('Its clusters that were served a reboot, and have not reported it done.'),
    violations: z
      .array(z.object({ cluster: z.string(), rules: z.array(z.string()) }))
      .optional()
      .describe('Its clusters that break a rule of `require`. A list of policies leaves this out.'),
  }),
}).meta({ id: 'Policy' });

export type WrittenPolicy = z.infer<typeof WrittenPolicy>;
export const WrittenPolicy = Policy.extend({
  dryRun: z.boolean(),
  changed: z.boolean(),
  diff: z.array(Change),
  preview: Preview.describe('The changes that it no longer holds back.'),
}).meta({
  id: 'WrittenPolicy',
});

export const HoldRequest = fields({ reason: holdReason.describe('Shown wherever the hold is.') });
