import { z } from 'zod';
import { withoutPasted } from '../domain/evaluation/tidy.ts';
import { ProfileClusters, ProfilePlan, ProfileSpec, RolloutPolicy, Wave } from '../domain/model/profiles.ts';
import { Provenance } from '../domain/model/provenance.ts';
import { Change } from '../domain/model/verdict.ts';
import { fields, selectorText } from '../domain/requests/fields.ts';
import { time } from './common.ts';
import { ROLLOUT_STATES } from './constants.ts';
import { flag, MAX_REVISION, writeQuery } from './parameters.ts';

const MAX_WAVES = 100;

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
export const anySelector = z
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
  ...Wave.shape,
  selector: anySelector.optional().describe('Absent, the wave takes every cluster that no earlier one took.'),
});

const [policy, spec] = [RolloutPolicy.shape, ProfileSpec.shape];

const rollout = fields({
  waves: z.array(wave).max(MAX_WAVES).default([]).describe('Clusters that match no wave come last.'),
  soakSeconds: policy.soakSeconds.default(300),
  deadlineSeconds: policy.deadlineSeconds.default(7200),
  maxFailures: policy.maxFailures.default(0),
  onFailure: policy.onFailure.default('pause'),
});

/** A spec as the client sends it, with its selectors as text. The hub fills in the defaults. */
export type ProfileRequest = Omit<z.input<typeof ProfileRequest>, 'selector' | 'rollout'> & {
  selector: string;
  rollout?: Partial<RolloutPolicy>;
};
export const ProfileRequest = fields({
  selector: anySelector.describe('The clusters that it applies to. "" selects all.'),
  priority: spec.priority.default(0),
  config: spec.config.transform(withoutPasted),
  rollout: rollout.optional().describe('Absent, every cluster gets a change at once.'),
});

export const profileWriteQuery = {
  ...writeQuery,
  restart: flag('Starts a new rollout although the profile is unchanged, as after an abort.'),
};

const rolloutOfRevision = z.object({ id: z.string(), state: z.enum(ROLLOUT_STATES) }).nullable();

const identity = {
  name: z.string(),
  status: z.object({
    deleting: z.boolean().describe('Its deletion has not reached every cluster.'),
    stableRevision: z.int().describe('The last revision that reached every cluster, or 0.'),
    rollout: rolloutOfRevision,
    clusters: ProfileClusters.optional().describe('Only where one profile is read.'),
  }),
};

export type Profile = z.infer<typeof Profile>;
export const Profile = ProfileSpec.extend({ ...identity, revision: z.int() }).meta({ id: 'Profile' });

export type WrittenProfile = z.infer<typeof WrittenProfile>;
export const WrittenProfile = Profile.extend(ProfilePlan.shape).meta({ id: 'WrittenProfile' });

export type DeletedProfile = z.infer<typeof DeletedProfile>;
export const DeletedProfile = ProfilePlan.extend(identity).meta({ id: 'DeletedProfile' });

export type ProfileRevisionSummary = z.infer<typeof ProfileRevisionSummary>;
export const ProfileRevisionSummary = z
  .object({
    revision: z.int(),
    createdAt: time.nullable(),
    actor: z.string().nullable(),
    cause: z.string().nullable().describe('`put`, `delete` or such as `rollback to 3`.'),
    provenance: Provenance.nullable(),
    rollout: rolloutOfRevision,
  })
  .meta({ id: 'ProfileRevisionSummary', description: 'The oldest revisions have no time, actor or cause.' });

export type ProfileRevision = z.infer<typeof ProfileRevision>;
export const ProfileRevision = ProfileRevisionSummary.extend({
  spec: ProfileSpec.nullable().describe('Null for a deletion.'),
  diff: z.array(Change).describe('From the stored revision before.'),
}).meta({ id: 'ProfileRevision' });

export const ProfileRollbackRequest = fields({
  revision: z
    .int()
    .min(0)
    .max(MAX_REVISION)
    .optional()
    .describe(
      '0 withdraws the profile. By default, all of its newest rollout is undone, unless that is an undo itself.',
    ),
});

export type RolledBackProfile = z.infer<typeof RolledBackProfile>;
export const RolledBackProfile = DeletedProfile.extend({
  revision: z.int(),
  to: z.int().describe('The revision that it returns to.'),
}).meta({ id: 'RolledBackProfile' });
