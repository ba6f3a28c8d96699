// The writes of `rollback`, `adopt` and `delete`: a dry run, and the same request again on the same revision.

import type {
  FleetconfClient,
  Preview,
  Profile,
  ProfilePlan,
  WriteOptions,
  WrittenCluster,
} from '../../client/index.ts';
import { DEREGISTRATION, worstOf } from '../../domain/changes/summary.ts';
import { repeatsWait } from '../../domain/delivery/progress.ts';
import { ifExists } from '../hub.ts';
import { warningsBesideWaits } from '../output/preview.ts';
import { actionOf, type PlannedWrite, type Why } from './planned-write.ts';

export async function planClusterWrite<Reply extends WrittenCluster>(
  client: FleetconfClient,
  name: string,
  request: (options: WriteOptions) => Promise<Reply>,
): Promise<PlannedWrite & { reply: Reply }> {
  const base = (await ifExists(client.getCluster(name)))?.revision ?? 0;
  const reply = await request({ ifRevision: base, dryRun: true });
  const { changed, diff, warnings } = reply;
  const outstanding = reply.outstanding?.map((move) => ({ ...move, clusters: [name] }));
  // The write also accepts the moves that are still to come, as a plan does.
  const coming = (outstanding ?? []).filter(({ direction }) => direction === 'forward');
  const impact = coming.map((move) => move.impact).reduce(worstOf, reply.impact);
  return {
    ...{ id: `cluster/${name}`, action: actionOf(changed, base), base, diff, impact, warnings, outstanding, reply },
    async send(why) {
      const { revision, status } = await request({ ...why, ifRevision: base });
      if (!status?.held) return { remark: `revision ${revision}` };
      const waiting = [{ held: status.held, message: status.heldMessage ?? undefined, clusters: [name] }];
      const wasWarnedOf = warnings.some((warning) => repeatsWait(warning, waiting));
      return { remark: `revision ${revision}, held: ${status.held}`, waiting: wasWarnedOf ? [] : waiting };
    },
  };
}

function fromPreview(preview: Preview): Pick<PlannedWrite, 'impact' | 'warnings' | 'outstanding' | 'waiting'> {
  const { impact, outstanding, waiting } = preview;
  return { impact, outstanding, waiting, warnings: warningsBesideWaits(preview) };
}

function fromProfilePlan(name: string, plan: ProfilePlan): Omit<PlannedWrite, 'action' | 'base' | 'send'> {
  return { ...fromPreview(plan), id: `profile/${name}`, diff: plan.diff, clusters: plan };
}

export function rolloutRemark(
  name: string,
  { rollout }: Partial<Pick<Profile['status'], 'rollout'>>,
): string | undefined {
  if (rollout?.state === 'running') return `follow it with: fleetconf rollout status ${name} --watch`;
  return rollout ? `rollout ${rollout.state}` : undefined;
}

/** Without `asked` it names no revision, since only then does the hub undo the rest of the newest rollout too. */
export async function planProfileRollback(
  client: FleetconfClient,
  name: string,
  asked?: number,
): Promise<PlannedWrite> {
  const base = (await ifExists(client.getProfile(name)))?.revision ?? 0;
  const plan = await client.rollBackProfile(name, asked, { ifRevision: base, dryRun: true });
  return {
    ...fromProfilePlan(name, plan),
    action: plan.changed && plan.to === 0 ? 'deleted' : actionOf(plan.changed, base),
    base,
    remark: asked === undefined ? 'it is rolled back already' : `it is as revision ${plan.to} was`,
    async send(why) {
      const { revision, status, waiting } = await client.rollBackProfile(name, asked, { ...why, ifRevision: base });
      return { remark: [`revision ${revision}`, rolloutRemark(name, status)].filter(Boolean).join(', '), waiting };
    },
  };
}

export const DELETIONS = {
  async cluster(client: FleetconfClient, name: string): Promise<PlannedWrite> {
    const base = (await client.getCluster(name)).revision;
    await client.deleteCluster(name, { dryRun: true });
    const send = async (why: Why): Promise<undefined> =>
      void (await client.deleteCluster(name, { ...why, ifRevision: base }));
    return { id: `cluster/${name}`, action: 'deleted', base, diff: [], impact: DEREGISTRATION, warnings: [], send };
  },

  async profile(client: FleetconfClient, name: string): Promise<PlannedWrite> {
    const base = (await client.getProfile(name)).revision;
    const plan = await client.deleteProfile(name, { ifRevision: base, dryRun: true });
    return {
      ...fromProfilePlan(name, plan),
      action: plan.changed ? 'deleted' : 'unchanged',
      base,
      diff: [],
      remark: 'its deletion is rolling out already',
      async send(why) {
        const { status, waiting } = await client.deleteProfile(name, { ...why, ifRevision: base });
        return { remark: rolloutRemark(name, status), waiting };
      },
    };
  },

  async policy(client: FleetconfClient, name: string): Promise<PlannedWrite> {
    const base = (await client.getPolicy(name)).revision;
    const preview = await client.deletePolicy(name, { dryRun: true });
    const release = preview && preview.clusters.length > 0 && { ...fromPreview(preview), released: preview };
    const send = async (why: Why): Promise<undefined> =>
      void (await client.deletePolicy(name, { ...why, ifRevision: base }));
    return { id: `policy/${name}`, action: 'deleted', base, diff: [], warnings: [], ...release, send };
  },

  async pool(client: FleetconfClient, name: string): Promise<PlannedWrite> {
    await client.deletePool(name, { dryRun: true });
    const send = async (why: Why): Promise<undefined> => void (await client.deletePool(name, why));
    return { id: `pool/${name}`, action: 'deleted', base: 1, diff: [], warnings: [], send };
  },
};
