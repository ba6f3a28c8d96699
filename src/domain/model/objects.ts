import { z } from 'zod';

export const anyObject = z.record(z.string(), z.unknown());

export type KubeObject = z.infer<typeof KubeObject>;
export const KubeObject = z.looseObject({
  apiVersion: z.string(),
  kind: z.string(),
  metadata: z.looseObject({ name: z.string(), namespace: z.string().optional() }),
});

/** As long as Kubernetes lets a condition's type and message be. */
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
    features: z.array(shortText).max(100).describe('What it can do, with the permissions it has.'),
  })
  .meta({ id: 'AgentInfo' });

const count = z.int().min(0);

export type NodeProgress = z.infer<typeof NodeProgress>;
export const NodeProgress = z
  .object({
    total: count,
    updated: count.describe("Those that have their pool's present config."),
    degraded: count,
    done: z.boolean().describe('Every pool is updated, and none waits for the last write to be rendered.'),
  })
  .meta({ id: 'NodeProgress', description: 'The nodes of all MachineConfigPools.' });

/** Its fields are not checked, since a newer release may extend them. */
const liveObject = z.object({ spec: anyObject, status: anyObject }).partial();
const entries = z.record(z.string(), z.string());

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
      .object({ network: liveObject, operatorNetwork: liveObject })
      .partial()
      .describe('The Networks as they would be if the agent put back every field that it has set.'),
    nodeCount: count,
    infrastructure: liveObject,
    cloudConfig: z.object({ data: entries, binaryData: entries }).partial().describe('The source ConfigMap.'),
    proxy: liveObject,
    trustBundle: z.object({ data: entries }).partial().describe('The ConfigMap that the Proxy names.'),
  })
  .partial()
  .meta({ id: 'Observed', description: 'What the agent saw in its cluster.' });
