// The writes of `rollback`, `adopt` and `delete`, which store no plan. Each is sent twice: first as a dry run, which is
// shown, and then for real, on condition that the resource is still at the revision that the dry run saw.

import type { Change, FleetconfClient, Preview, WriteOptions, WrittenCluster } from '../client/index.ts';
import { DEREGISTRATION, worstOf } from '../domain/changes/summary.ts';
import { repeatsWait } from '../domain/delivery/progress.ts';
import { someOf } from '../domain/findings/wording.ts';
import { checkAllowed, getConsent, isRisky } from './consent.ts';
import { type PlacedFinding, printFindings, withSubject } from './errors.ts';
import { ifExists } from './hub.ts';
import type { ManifestKind } from './input/manifests.ts';
import type { WriteFlags } from './options.ts';
import {
  type ClusterEffects,
  printChangeOf,
  printOutstanding,
  printWaits,
  rolloutRemark,
  type WaitList,
  warningsBesideWaits,
} from './output/changes.ts';
import { note, say } from './terminal.ts';

type AuditFields = Pick<WriteOptions, 'reason' | 'commit'>;

/** What the dry run of a write found, and how to send the write itself. */
export interface PlannedWrite extends Partial<Pick<Preview, 'impact' | 'outstanding' | 'waiting'>> {
  /** The resource, such as `cluster/prod-1`. */
  id: string;
  action: 'created' | 'configured' | 'deleted' | 'unchanged';
  diff?: Change[];
  warnings?: PlacedFinding[];
  /** What happens to the clusters of a profile or a policy. */
  effects?: ClusterEffects;
  /** The write deletes a policy, and `effects` are changes that the policy held back. */
  releasesHeld?: boolean;
  /** Explains an action of `unchanged`. */
  remark?: string;
  /** Fails with 412 if the resource has changed since the dry run. The remark is printed after the action. */
  send(audit: AuditFields): Promise<{ remark?: string; waiting?: WaitList } | undefined>;
}

export const isChange = ({ action }: PlannedWrite): boolean => action !== 'unchanged';

/** Whether the write needs consent, or does more than its command says. */
const isShownFirst = (write: PlannedWrite): boolean =>
  isChange(write) && (isRisky(write) || Boolean(write.releasesHeld ?? write.outstanding));

function printWrite({ id, action, diff = [], impact, effects, releasesHeld, ...write }: PlannedWrite): void {
  printChangeOf(
    `${id} would be ${action}${releasesHeld ? ', which releases held changes' : ''}`,
    diff,
    impact,
    effects,
  );
  printOutstanding(write.outstanding);
  printWaits(write.waiting ?? []);
}

async function send(write: PlannedWrite, { reason, commit }: WriteFlags): Promise<void> {
  const sent = isChange(write) ? await withSubject(write.id, write.send({ reason, commit })) : { remark: write.remark };
  say(`${write.id} ${write.action}`, sent?.remark ? ` (${sent.remark})` : '');
  printWaits(sent?.waiting ?? [], isShownFirst(write) ? write.waiting : []);
}

/** Shows the writes, asks once for consent to all of them, and sends them. With --dry-run it only shows them. */
export async function applyWrites(writes: PlannedWrite[], options: WriteFlags): Promise<void> {
  for (const write of writes) printFindings(write, note);
  if (options.dryRun) {
    for (const write of writes) await (isChange(write) ? printWrite(write) : send(write, options));
    for (const write of writes) checkAllowed(write, options);
    return;
  }
  for (const write of writes.filter(isShownFirst)) printWrite(write);
  const risky = writes.filter(isChange).filter(isRisky);
  const impacts = risky.flatMap(({ impact }) => impact ?? []);
  await getConsent(`The change to ${someOf(risky.map(({ id }) => id))}`, impacts, options);
  for (const write of writes) await send(write, options);
}

/** `base` is the revision that the write builds on, which is 0 for a resource that does not exist. */
function actionOf(changed: boolean, base: number): PlannedWrite['action'] {
  if (!changed) return 'unchanged';
  return base === 0 ? 'created' : 'configured';
}

/** Makes the dry run of `request`. The result also has the hub's reply, and the cluster's revision before it. */
export async function planClusterWrite<Reply extends WrittenCluster>(
  client: FleetconfClient,
  name: string,
  request: (options: WriteOptions) => Promise<Reply>,
): Promise<PlannedWrite & { reply: Reply; base: number }> {
  const base = (await ifExists(client.getCluster(name)))?.revision ?? 0;
  const reply = await request({ ifRevision: base, dryRun: true });
  const { changed, diff, warnings } = reply;
  const outstanding = reply.outstanding?.map((pending) => ({ ...pending, clusters: [name] }));
  // As with a plan, consent also covers what unfinished rollouts will bring after this write.
  const coming = (outstanding ?? []).filter(({ direction }) => direction === 'forward');
  const impact = coming.map((pending) => pending.impact).reduce(worstOf, reply.impact);
  const send: PlannedWrite['send'] = async (audit) => {
    const { revision, status } = await request({ ...audit, ifRevision: base });
    if (!status?.held) return { remark: `revision ${revision}` };
    const waiting = [{ held: status.held, message: status.heldMessage ?? undefined, clusters: [name] }];
    const wasWarnedOf = warnings.some((warning) => repeatsWait(warning, waiting));
    return { remark: `revision ${revision}, held: ${status.held}`, waiting: wasWarnedOf ? [] : waiting };
  };
  const action = actionOf(changed, base);
  return { id: `cluster/${name}`, action, diff, impact, warnings, outstanding, send, reply, base };
}

function fromPreview(preview: Preview): Partial<PlannedWrite> {
  const { impact, outstanding, waiting } = preview;
  return { impact, outstanding, waiting, warnings: warningsBesideWaits(preview), effects: preview };
}

/** Without `to` the request names no revision, since only then does the hub undo the whole of the newest rollout. */
export async function planProfileRollback(client: FleetconfClient, name: string, to?: number): Promise<PlannedWrite> {
  const base = (await ifExists(client.getProfile(name)))?.revision ?? 0;
  const plan = await client.rollBackProfile(name, to, { ifRevision: base, dryRun: true });
  return {
    ...fromPreview(plan),
    id: `profile/${name}`,
    action: plan.changed && plan.to === 0 ? 'deleted' : actionOf(plan.changed, base),
    diff: plan.diff,
    remark: to === undefined ? 'it is rolled back already' : `it is as revision ${plan.to} was`,
    async send(audit) {
      const { revision, status, waiting } = await client.rollBackProfile(name, to, { ...audit, ifRevision: base });
      const remarks = [`revision ${revision}`, rolloutRemark(name, status.rollout)];
      return { remark: remarks.filter(Boolean).join(', '), waiting };
    },
  };
}

export async function planDeletion(client: FleetconfClient, kind: ManifestKind, name: string): Promise<PlannedWrite> {
  const deletion = { id: `${kind}/${name}`, action: 'deleted' } as const;
  switch (kind) {
    case 'cluster': {
      const ifRevision = (await client.getCluster(name)).revision;
      await client.deleteCluster(name, { dryRun: true });
      const send = async (audit: AuditFields): Promise<undefined> =>
        void (await client.deleteCluster(name, { ...audit, ifRevision }));
      return { ...deletion, impact: DEREGISTRATION, send };
    }
    case 'profile': {
      const ifRevision = (await client.getProfile(name)).revision;
      const plan = await client.deleteProfile(name, { ifRevision, dryRun: true });
      const send: PlannedWrite['send'] = async (audit) => {
        const { status, waiting } = await client.deleteProfile(name, { ...audit, ifRevision });
        return { remark: rolloutRemark(name, status.rollout), waiting };
      };
      const action = plan.changed ? 'deleted' : 'unchanged';
      return { ...fromPreview(plan), ...deletion, action, remark: 'its deletion is rolling out already', send };
    }
    case 'policy': {
      const ifRevision = (await client.getPolicy(name)).revision;
      const preview = await client.deletePolicy(name, { dryRun: true });
      const released = preview && preview.clusters.length > 0 && { ...fromPreview(preview), releasesHeld: true };
      const send = async (audit: AuditFields): Promise<undefined> =>
        void (await client.deletePolicy(name, { ...audit, ifRevision }));
      return { ...released, ...deletion, send };
    }
    case 'pool':
      await client.deletePool(name, { dryRun: true });
      return { ...deletion, send: async (audit) => void (await client.deletePool(name, audit)) };
  }
}
