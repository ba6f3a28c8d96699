import { z } from 'zod';
import { type KeyType, keysProblem } from '../signing/keys.ts';

const httpUrl = z.url({ protocol: /^https?$/ }).max(2048);
const word = z.string().regex(/^[!-~]+$/, 'must be printable ASCII without spaces');

const objectName = (kind: string): z.ZodString =>
  z
    .string()
    .max(253)
    .regex(/^[a-z0-9][a-z0-9.-]*$/, `must be the name of a ${kind}`);

export const imageName = word.max(512);

export function keyList(type: KeyType): z.ZodString {
  return z
    .string()
    .max(1024)
    .refine((text) => !keysProblem(text, type), { error: ({ input }) => keysProblem(String(input), type) });
}

export const manifestOptionsSchema = z.strictObject({
  image: imageName
    .optional()
    .describe("The agent's image. Default: the hub's, else fleetconf/fleetconf in the cluster's registry."),
  imagePullPolicy: z
    .enum(['Always', 'IfNotPresent', 'Never'])
    .optional()
    .describe('Default: IfNotPresent, but Always for an image with the tag latest or with none.'),
  imagePullSecret: objectName('Secret').optional().describe('A pull Secret that you keep in namespace fleetconf.'),
  hostNetwork: z.boolean().optional().describe("Runs the agent on its node's network, to outlive the pod network."),
  apiServerUrl: z
    .url({ protocol: /^https$/ })
    .max(2048)
    .optional()
    .describe("Where the agent dials the API server. Default with hostNetwork: Infrastructure's apiServerInternalURI."),
  verifyKey: keyList('public')
    .optional()
    .describe("The public keys of which one must have signed a bundle. Default: that of the hub's first signing key."),
  hubUrl: httpUrl.optional().describe('Where the cluster reaches the hub. Default: the URL of this request.'),
  hubCa: z
    .string()
    .max(65_536)
    .includes('-----BEGIN CERTIFICATE-----', { message: 'must be a certificate in PEM form' })
    .refine((text) => !text.includes('PRIVATE KEY-----'), 'must hold certificates only, and this holds a private key')
    .optional()
    .describe("The PEM certificates of a private CA that signs the hub's."),
  httpsProxy: httpUrl.optional().describe("A proxy between the agent and the hub, in place of the cluster's own."),
  noProxy: z.string().max(8192).optional().describe('Hosts reached without the proxy, separated by commas.'),
  allowHttp: z.boolean().optional().describe('Lets the agent use plain HTTP beyond loopback.'),
  clusterOperator: z.boolean().optional().describe("Publishes the agent's conditions as ClusterOperator fleetconf."),
  grant: z
    .array(z.string().max(316))
    .max(100)
    .optional()
    .describe('Kinds to grant ahead of their use: a known one such as MachineConfig, or any as RESOURCE.GROUP.'),
  sourceConfigMap: objectName('ConfigMap')
    .optional()
    .describe('The ConfigMap in openshift-config that Infrastructure names, where the document does not say.'),
});

export type ManifestOptions = z.infer<typeof manifestOptionsSchema>;
