import { z } from 'zod';

const httpUrl = z.url({ protocol: /^https?$/ }).max(2048);
const word = z.string().regex(/^[!-~]+$/, 'must be printable ASCII without spaces');

export const manifestOptionsSchema = z.strictObject({
  image: word
    .max(512)
    .optional()
    .describe("The agent's image. Default: fleetconf/fleetconf in the cluster's registry."),
  hubUrl: httpUrl.optional().describe('Where the cluster reaches the hub. Default: the URL of this request.'),
  hubCa: z
    .string()
    .max(65_536)
    .includes('-----BEGIN CERTIFICATE-----', { message: 'must be a certificate in PEM form' })
    .refine((text) => !text.includes('PRIVATE KEY-----'), 'must hold certificates only, and this holds a private key')
    .optional()
    .describe("The PEM certificates of a private CA that signs the hub's."),
  httpsProxy: httpUrl.optional().describe('A proxy between the agent and the hub.'),
  noProxy: z.string().max(8192).optional().describe('Hosts reached without the proxy, separated by commas.'),
  allowHttp: z.boolean().optional().describe('Lets the agent use plain HTTP beyond loopback.'),
  clusterOperator: z.boolean().optional().describe("Publishes the agent's conditions as ClusterOperator fleetconf."),
  sourceConfigMap: z
    .string()
    .max(253)
    .regex(/^[a-z0-9][a-z0-9.-]*$/, 'must be the name of a ConfigMap')
    .optional()
    .describe('The ConfigMap in openshift-config that Infrastructure names, where the document does not say.'),
});

export type ManifestOptions = z.infer<typeof manifestOptionsSchema>;
