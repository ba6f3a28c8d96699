import { z } from 'zod';
import { ReportedHosts } from './nodes.ts';

export const anyObject = z.record(z.string(), z.unknown());

export type KubeObject = z.infer<typeof KubeObject>;
export const KubeObject = z.looseObject({
  apiVersion: z.string(),
  kind: z.string(),
  metadata: z.looseObject({ name: z.string(), namespace: z.string().optional() }),
});

export type Handling = z.infer<typeof Handling>;
export const Handling = z
  .object({
    kind: z.string().describe('With its group, as in `IPAddressPool.metallb.io`.'),
    names: z.array(z.string()).describe('Each is `NAME` or `NAMESPACE/NAME`.'),
    operators: z.array(z.string()).optional().describe('The ClusterOperators that react to a write.'),
    reachesNodes: z.boolean().optional().describe('The pools are paused while several such objects are written.'),
    disrupts: z
      .array(z.string())
      .optional()
      .describe('The fields whose repair may disrupt nodes, and so waits for the window. `""` is any field.'),
    confidential: z.boolean().optional().describe('No message may quote its values.'),
    enactedOnHosts: z
      .boolean()
      .optional()
      .describe("It is an NMState policy. The agent follows each node's enactment, and undoes what leaves it."),
    references: z
      .array(z.object({ kind: z.enum(['Secret', 'ConfigMap']), namespace: z.string(), name: z.string() }))
      .optional()
      .describe('It is not written while the agent sees that one of these is missing.'),
    settles: z
      .object({
        condition: z.union([z.string(), z.array(z.string())]).describe('These conditions must be True.'),
        absent: z.array(z.string()).describe('These conditions must not be True.'),
        failure: z.string().describe('While this is the newest condition and True, the object has failed.'),
        equal: z.array(z.string()).describe('These counts, or the lengths of these lists, must be equal.'),
        each: z
          .object({
            apiVersion: z.string(),
            kind: z.string(),
            resource: z.string(),
            field: z.string(),
            done: z.string(),
            failed: z.string().optional(),
            message: z.string().optional().describe('The field that says why one has failed.'),
            anyOf: z
              .object({ field: z.string(), equals: z.string() })
              .optional()
              .describe(
                'Only those count whose `field` equals this field of the object, and one that is done is enough.',
              ),
          })
          .describe('Every object of this kind, one for each node, must have the value `done` in `field`.'),
      })
      .partial()
      .optional()
      .describe('What its controller shows when it is done, beside the generation that it has observed.'),
    existing: z
      .object({ below: z.array(z.string()), removable: z.array(z.string()) })
      .optional()
      .describe('It is never created or deleted. Of the fields `below` this path, only the `removable` are removed.'),
  })
  .meta({ id: 'Handling', description: 'How the agent treats some objects of one kind.' });

/** These are Kubernetes' limits for a condition's type and message. */
export const shortText = z.string().max(316);
export const longText = z.string().max(32_768);

export type Condition = z.infer<typeof Condition>;
export const Condition = z
  .object({
    type: shortText.min(1).describe('The hub reads Available, Progressing, Degraded and Drifted.'),
    status: z.enum(['True', 'False', 'Unknown']),
    reason: z.string().max(1024).optional(),
    message: longText.optional(),
    lastTransitionTime: z.iso.datetime({ offset: true }).optional(),
  })
  .meta({ id: 'Condition' });

export type InstallFacts = z.infer<typeof InstallFacts>;
export const InstallFacts = z
  .object({ platform: z.string(), azureCloud: z.string(), awsRegion: z.string() })
  .partial()
  .describe('What the cluster must have been installed with.');

export type AgentInfo = z.infer<typeof AgentInfo>;
export const AgentInfo = z
  .object({
    version: shortText,
    features: z.array(shortText).max(500).describe('What it can do, with the permissions it has.'),
  })
  .meta({ id: 'AgentInfo' });

const count = z.int().min(0);

/** A live object's fields are not checked, since a newer OpenShift release may extend them. */
const liveObject = z.object({ spec: anyObject, status: anyObject }).partial();
const entries = z.record(z.string(), z.string());

const managedObject = z
  .object({
    exists: z.boolean(),
    origin: z.enum(['created', 'found']).describe('Absent until the agent enforces it.'),
    restores: z.boolean().describe('Giving a found object its earlier values back would change it.'),
    matches: z.string().min(16).max(64).describe("Where the cluster holds the bundle's object: its SHA-256's start."),
    undoable: z.array(z.string()).describe('Of an NMState policy: the settings that the agent can take off the hosts.'),
    live: anyObject.describe('The object as it is, while it may hold a change by hand. Never that of a Secret.'),
  })
  .partial();

export type Observed = z.infer<typeof Observed>;
export const Observed = z
  .object({
    release: shortText,
    featureSet: shortText,
    featureGates: z.record(z.string(), z.boolean()),
    schemaDigest: shortText.describe("Of the API server's schemas, which are sent apart."),
    network: liveObject,
    operatorNetwork: liveObject,
    appliedOperatorNetwork: liveObject.describe("The network operator's record of what it last applied."),
    original: z
      .object({
        network: liveObject,
        operatorNetwork: liveObject,
        infrastructure: liveObject,
        proxyFields: z
          .array(shortText)
          .describe("Those of the Proxy's spec that would change. A value may hold a password."),
      })
      .partial()
      .describe('The objects as they would be if the agent put back every field that it has set.'),
    controlPlaneDomains: z
      .array(z.string())
      .describe('The failure domains that an Active ControlPlaneMachineSet uses. Absent where that is not known.'),
    nodeCount: count,
    pools: z.record(shortText, count).describe('The number of nodes in each MachineConfigPool.'),
    pausedPools: z.array(shortText).describe('Those that someone other than the agent has paused.'),
    mayPausePools: z.boolean(),
    nodeInputs: z
      .array(KubeObject)
      .describe(
        'The pools, the disruption policy, Image, APIServer and the mirror sets, as they are without fleetconf.',
      ),
    managedObjects: z.record(z.string(), managedObject).describe('The entries of `objects`, by `KIND.GROUP/NAME`.'),
    hosts: ReportedHosts,
    missing: z
      .array(z.string())
      .describe('What entries of `objects` refer to and the cluster lacks, by `KIND/NAMESPACE/NAME` or `KIND/NAME`.'),
    infrastructure: liveObject,
    cloudConfig: z.object({ data: entries, binaryData: entries }).partial().describe('The source ConfigMap.'),
    proxy: liveObject,
    trustBundle: z.object({ data: entries }).partial().describe('The ConfigMap that the Proxy names.'),
  })
  .partial()
  .meta({ id: 'Observed', description: 'What the agent saw in its cluster.' });
