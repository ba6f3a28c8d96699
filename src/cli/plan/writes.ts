// The plan of each kind of write: a dry run, and the same request again on the same revision.
import type {
  FleetconfClient,
  PoolSpec,
  Profile,
  ProfilePlan,
  ProfileRequest,
  WriteOptions,
  WrittenCluster,
} from '../../client/index.ts';
import { diffJson } from '../../domain/fleet/diff.ts';
import { NO_IMPACT } from '../../domain/fleet/plan.ts';
import { ifExists } from '../hub.ts';
import { someOf } from '../output/table.ts';
import { actionOf, type Step } from './step.ts';

export async function planClusterWrite<Reply extends WrittenCluster>(
  client: FleetconfClient,
  name: string,
  send: (options: WriteOptions) => Promise<Reply>,
): Promise<Step & { reply: Reply }> {
  const base = (await ifExists(client.getCluster(name)))?.revision ?? 0;
  const reply = await send({ ifRevision: base, dryRun: true });
  const { changed, diff, impact, warnings } = reply;
  return {
    ...{ id: `cluster/${name}`, action: actionOf(changed, base), base, diff, impact, warnings, reply },
    async write() {
      const { revision, status } = await send({ ifRevision: base });
      return `revision ${revision}${status?.held ? `, held: ${status.held}` : ''}`;
    },
  };
}

function fromProfilePlan(
  name: string,
  plan: ProfilePlan,
): Pick<Step, 'id' | 'diff' | 'impact' | 'warnings' | 'clusters'> {
  const warnings = plan.warnings.map(({ clusters, ...finding }) => ({ ...finding, cluster: someOf(clusters) }));
  return { id: `profile/${name}`, diff: plan.diff, impact: plan.impact, warnings, clusters: plan };
}

function rolloutRemark(name: string, { rollout }: Profile['status']): string | undefined {
  if (rollout?.state === 'running') return `follow it with: fleetconf rollout status ${name} --watch`;
  return rollout ? `rollout ${rollout.state}` : undefined;
}

export async function planProfile(
  client: FleetconfClient,
  name: string,
  spec: ProfileRequest,
  options: { restart?: boolean; base?: number },
): Promise<Step> {
  const current = await ifExists(client.getProfile(name));
  const base = options.base ?? current?.revision ?? 0;
  const state = current?.status.rollout?.state;
  const fellShort = state === 'aborted' || state === 'rolled-back';
  const request = { ifRevision: base, restart: (fellShort && options.restart) || undefined };
  const plan = await client.putProfile(name, spec, { ...request, dryRun: true });
  return {
    ...fromProfilePlan(name, plan),
    action: actionOf(plan.changed, base),
    base,
    remark: fellShort ? `its rollout was ${state}; --restart starts it again` : undefined,
    async write() {
      const { revision, status } = await client.putProfile(name, spec, request);
      return [`revision ${revision}`, rolloutRemark(name, status)].filter(Boolean).join(', ');
    },
  };
}

export async function planPool(client: FleetconfClient, name: string, spec: PoolSpec): Promise<Step> {
  const specOf = ({ cidr, domain, reserved }: PoolSpec): PoolSpec => ({ cidr, domain, reserved });
  const current = await ifExists(client.getPool(name));
  const diff = diffJson(current ? specOf(current) : {}, specOf(await client.putPool(name, spec, { dryRun: true })));
  // A pool has no revisions.
  const base = current ? 1 : 0;
  const write = async (): Promise<undefined> => void (await client.putPool(name, spec));
  return { id: `pool/${name}`, action: actionOf(diff.length > 0, base), base, diff, warnings: [], write };
}

const FORGOTTEN = {
  effect: 'none',
  reversible: false,
  path: '',
  message: 'The hub forgets its revisions, agent tokens and addresses. Nothing is removed from the cluster itself.',
} as const;

export const DELETIONS = {
  async cluster(client: FleetconfClient, name: string): Promise<Step> {
    const base = (await client.getCluster(name)).revision;
    await client.deleteCluster(name, { dryRun: true });
    const impact = { ...NO_IMPACT, reversible: false, reasons: [FORGOTTEN] };
    const write = async (): Promise<undefined> => void (await client.deleteCluster(name, { ifRevision: base }));
    return { id: `cluster/${name}`, action: 'deleted', base, diff: [], impact, warnings: [], write };
  },

  async profile(client: FleetconfClient, name: string): Promise<Step> {
    const base = (await client.getProfile(name)).revision;
    const plan = await client.deleteProfile(name, { ifRevision: base, dryRun: true });
    return {
      ...fromProfilePlan(name, plan),
      action: plan.changed ? 'deleted' : 'unchanged',
      base,
      diff: [],
      remark: 'its deletion is rolling out already',
      write: async () => rolloutRemark(name, (await client.deleteProfile(name, { ifRevision: base })).status),
    };
  },

  async pool(client: FleetconfClient, name: string): Promise<Step> {
    await client.deletePool(name, { dryRun: true });
    const write = async (): Promise<undefined> => void (await client.deletePool(name));
    return { id: `pool/${name}`, action: 'deleted', base: 1, diff: [], warnings: [], write };
  },
};
