import type { Change, Cluster, ClusterStatus, Preview } from '../../contract/index.ts';
import { findLastChange, rollBackCluster } from '../../hub/clusters/edit.ts';
import { diffOwnDocuments } from '../../hub/clusters/history.ts';
import { continueProcedure, holdCluster, unholdCluster } from '../../hub/clusters/hold.ts';
import { getCluster, getDriftToUndo, getStatus } from '../../hub/clusters/read.ts';
import { HubError } from '../../hub/core/error.ts';
import { clusterLink } from '../links.ts';
import { Card } from '../parts/blocks.tsx';
import { Changes, Drift } from '../parts/changes.tsx';
import { DryRunCard, factsOf } from '../parts/preview.tsx';
import { queryNumber, readName, readQuery } from '../request.ts';
import type { Actions } from './action.tsx';

interface ClusterSubject extends Pick<Cluster, 'name' | 'revision'> {
  status: ClusterStatus;
  /** The revision that a rollback returns to. */
  to: number | undefined;
  /** The last change of its own document was a rollback to revision `to`. */
  isRolledBack: boolean;
  /** The step of a migration to confirm. */
  step: number;
}

const isHeld = ({ status }: ClusterSubject): boolean => status.hold !== null || status.held === 'restore';

export const CLUSTER_ACTIONS: Actions<
  ClusterSubject,
  { preview?: Preview; undone?: ClusterStatus['drift']; own?: Change[] }
> = {
  section: 'Fleet',
  async load(c) {
    const [{ hub }, { caller }, name] = [c.env, c.var.visitor, readName(c, 'cluster')];
    const [{ revision }, status, last] = await Promise.all([
      getCluster(hub, caller, name),
      getStatus(hub, caller, name),
      findLastChange(hub.store.db, name),
    ]);
    const { revision: to = last?.to, step = Infinity } = readQuery(c, { revision: queryNumber, step: queryNumber });
    return { name, revision, status, step, to, isRolledBack: last?.isRollback === true && last.to === to };
  },
  title: ({ name }) => name,
  link: ({ name }) => clusterLink(name),
  auditNames: ({ name }) => [name],
  review({ preview, undone = [], own }, cluster, { lead }) {
    const { revision, status } = cluster;
    return {
      view: [
        <DryRunCard lead={lead(cluster)} preview={preview} />,
        <Drift title="What the agent will undo" fields={undone} />,
        own && (
          <Card title="Its own document, with the edit that waits for its wave">
            <Changes diff={own} />
          </Card>
        ),
      ],
      // A hold has no preview and so no facts: a write that comes meanwhile must not stop someone from holding the cluster.
      facts: preview && [revision, status.hold, undone, factsOf(preview)],
    };
  },
  byVerb: {
    continue: {
      label: () => 'Confirm the step',
      permission: 'continueProcedure',
      applies: ({ status }) => status.procedure?.needsConfirmation ?? false,
      done: ({ status: { procedure }, step }) =>
        procedure?.needsConfirmation === false && procedure.step >= step && `Step ${step} is confirmed`,
      target: ({ status }) => ({ step: status.procedure?.step }),
      lead: ({ status: { procedure } }) =>
        `At step ${procedure?.step} of ${procedure?.of}, the migration waits for ${procedure?.waitingFor}. The hub cannot check that.`,
      command: ({ name }) => `fleetconf continue ${name}`,
      run: ({ name, revision }, hub, actor, dryRun) =>
        continueProcedure(hub, actor, name, { dryRun, ifMatch: String(revision) }),
    },
    hold: {
      label: () => 'Hold the cluster',
      permission: 'holdCluster',
      applies: () => true,
      done: ({ status: { hold } }) => hold !== null && `The cluster is held by ${hold.by}`,
      lead: ({ name }) =>
        `Until someone releases it, ${name} is served nothing new and its agent only observes, so a fix by hand stays. Rollouts wait for it. A reboot that has begun goes on.`,
      command: ({ name }) => `fleetconf hold ${name} --reason TEXT`,
      run: async ({ name }, hub, actor, dryRun) => (dryRun ? {} : holdCluster(hub, actor, name, actor.reason ?? '')),
    },
    release: {
      label: () => 'Release the hold',
      permission: 'unholdCluster',
      applies: isHeld,
      done: (cluster) => !isHeld(cluster) && 'The cluster is not held',
      lead: ({ status: { hold } }) =>
        `${hold ? `It is held by ${hold.by}: ${hold.reason}. ` : ''}The agent enforces the document again, which undoes any fix by hand that the document lacks.`,
      command: ({ name }) => `fleetconf unhold ${name}`,
      async run({ name, revision }, hub, actor, dryRun) {
        const { preview } = await unholdCluster(hub, actor, name, {
          reason: actor.reason,
          dryRun,
          ifMatch: String(revision),
        });
        const undoes = preview?.warnings.some(({ rule }) => rule === 'drift-undone');
        return { preview, undone: undoes ? await getDriftToUndo(hub, { ...actor, role: 'viewer' }, name) : [] };
      },
    },
    'roll-back': {
      label: () => 'Roll back',
      permission: 'rollBackCluster',
      grave: true,
      applies: ({ to }) => to !== undefined,
      done: ({ isRolledBack, to }) => isRolledBack && `The cluster's document was rolled back to revision ${to}`,
      target: ({ to }) => ({ revision: to }),
      lead: ({ name, to }) =>
        `A new revision gives ${name} its own document of revision ${to}, under today's profiles. Revert the change in git too, or the next apply brings it back.`,
      command: ({ name, to }) => `fleetconf rollback ${name} --to-revision ${to}`,
      async run({ name, revision, to, status }, hub, caller, dryRun) {
        const request = { name, caller, dryRun, hidesVars: true, ifMatch: String(revision) };
        const result = await rollBackCluster(hub, request, to);
        // An edit that waits for its wave has not reached the cluster, so the preview would not show that it is dropped.
        const own =
          dryRun === true && status.held === 'wave' && (await diffOwnDocuments(hub, caller, name, revision, result.to));
        if (result.changed) return { ...result, own: own || undefined };
        const cause = `The cluster's own document is that of revision ${to} already`;
        throw new HubError('conflict', `${cause}. If a profile made the change, roll its rollout back`);
      },
    },
  },
};
