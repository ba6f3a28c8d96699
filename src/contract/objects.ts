import { z } from 'zod';
import { KubeObject } from '../domain/model/objects.ts';
import { HostTopology } from '../domain/model/topology.ts';
import { findings } from '../domain/model/verdict.ts';
import { ObjectReport } from './agents.ts';
import { time } from './common.ts';

export type ClusterObject = z.infer<typeof ClusterObject>;
export const ClusterObject = ObjectReport.pick({ apiVersion: true, kind: true, namespace: true, name: true })
  .extend({
    id: z.string().describe('`KIND.GROUP/NAME` or `KIND.GROUP/NAMESPACE/NAME`.'),
    path: z.string().nullable().describe('Where the effective document states it: an entry of `objects`, or a part.'),
    report: ObjectReport.pick({ state: true, paths: true, message: true })
      .nullable()
      .describe("Null where the agent's last report does not name it."),
    pending: z
      .object({ revision: z.int(), held: z.boolean().describe('That revision is not served yet.') })
      .nullable()
      .describe('Set where a revision on which the agent has not reported adds, changes or removes it.'),
    removal: z
      .object({
        fate: z
          .enum(['deleted', 'restored', 'stays'])
          .nullable()
          .describe('As planned. Null where the hub cannot tell.'),
        applied: z.boolean().describe('The agent has applied a revision without it.'),
      })
      .nullable()
      .describe('Set where the newest revision no longer has it.'),
    sources: z.array(z.string()).describe('The layers that set its fields, lowest first: `profile/NAME` or `cluster`.'),
    findings: findings.describe('From when the newest revision was made.'),
    manifest: KubeObject.nullable().describe('As the newest revision renders it.'),
  })
  .meta({ id: 'ClusterObject' });

const reported = {
  revision: z.int().describe('The newest revision.'),
  reportedAt: time.nullable().describe('Null until an agent has reported.'),
  silent: z.boolean().describe('The agent is silent, so its report may no longer be true.'),
};

export type ClusterObjects = z.infer<typeof ClusterObjects>;
export const ClusterObjects = z.object({ ...reported, items: z.array(ClusterObject) }).meta({ id: 'ClusterObjects' });

export type ClusterHosts = z.infer<typeof ClusterHosts>;
export const ClusterHosts = z
  .object({
    ...reported,
    omittedNodes: z.int().describe("The nodes that did not fit in the agent's report."),
    ...HostTopology.shape,
  })
  .meta({ id: 'ClusterHosts' });
