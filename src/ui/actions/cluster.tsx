import type { Child } from 'hono/jsx';
import type { Cluster, ClusterStatus } from '../../contract/index.ts';
import type { Caller } from '../../hub/access/caller.ts';
import { rollBackCluster } from '../../hub/clusters/edit.ts';
import { continueProcedure, holdCluster, unholdCluster } from '../../hub/clusters/hold.ts';
import { findLastChange } from '../../hub/clusters/last-change.ts';
import { getCluster, getStatus } from '../../hub/clusters/read.ts';
import { HubError } from '../../hub/core/error.ts';
import type { UiContext } from '../context.ts';
import { clusterLink } from '../links.ts';
import { Card } from '../parts/blocks.tsx';
import { Drift, Findings, ImpactReasons } from '../parts/changes.tsx';
import { dryRunOf, OutstandingMoves } from '../parts/preview.tsx';
import { ImpactBadges } from '../parts/status.tsx';
import { readName, readQuery, wholeNumber } from '../query.ts';
import type { Deeds } from './action.tsx';

export interface TendedCluster extends Pick<Cluster, 'name' | 'revision'> {
  status: ClusterStatus;
  /** The revision that a rollback returns to. */
  earlier: number | undefined;
}

async function releasing({ name, status }: TendedCluster, c: UiContext, actor: Caller): Promise<Child> {
  const lead = 'The agent enforces the document again, which undoes any fix by hand that the document lacks.';
  return [
    dryRunOf(await unholdCluster(c.env.hub, actor, name, { dryRun: true }), lead),
    <Drift title="What the agent will undo" fields={status.drift} />,
  ];
}

async function continuing({ name, status: { procedure } }: TendedCluster, c: UiContext, actor: Caller): Promise<Child> {
  const lead = `At step ${procedure?.step} of ${procedure?.of}, the migration waits for ${procedure?.waitingFor}. The hub cannot check that.`;
  return dryRunOf(await continueProcedure(c.env.hub, actor, name, true), lead);
}

async function rollingBack(
  { name, revision, earlier = 0 }: TendedCluster,
  c: UiContext,
  caller: Caller,
): Promise<Child> {
  const { changed, impact, warnings, outstanding } = await rollBackCluster(
    c.env.hub,
    { name, caller, dryRun: true },
    earlier,
  );
  if (!changed) {
    const cause = `The cluster's own document is that of revision ${earlier} already`;
    throw new HubError('conflict', `${cause}. If a profile made the change, roll its rollout back`);
  }
  return [
    <Card title="What happens" aside={<ImpactBadges impact={impact} />}>
      <p class="pad">
        A new revision gives {name} its own document of revision {earlier}, under today's profiles.{' '}
        <a href={clusterLink(name, 'diff', { from: revision, to: earlier })}>Compare the two</a>. Revert the change in
        git too, or the next apply brings it back.
      </p>
      <ImpactReasons {...impact} />
    </Card>,
    <OutstandingMoves outstanding={outstanding?.map((move) => ({ ...move, clusters: [name] }))} />,
    <Findings title="Warnings" findings={warnings} />,
  ];
}

export const CLUSTER_ACTIONS: Deeds<TendedCluster> = {
  section: 'Fleet',
  async load(c) {
    const [{ hub }, { caller }, name] = [c.env, c.var.visitor, readName(c, 'cluster')];
    const [{ revision }, status, last] = await Promise.all([
      getCluster(hub, caller, name),
      getStatus(hub, caller, name),
      findLastChange(hub.store.db, name),
    ]);
    const previous = last?.isRollback ? undefined : last?.to;
    return { name, revision, status, earlier: readQuery(c, { revision: wholeNumber }).revision ?? previous };
  },
  title: ({ name }) => name,
  link: ({ name }) => clusterLink(name),
  byVerb: {
    continue: {
      label: 'Confirm the step',
      permission: 'continueProcedure',
      isOffered: ({ status }) => status.procedure?.needsConfirmation ?? false,
      command: ({ name }) => `fleetconf continue ${name}`,
      basis: ({ revision }) => revision,
      impact: continuing,
      run: ({ name }, c, actor) => continueProcedure(c.env.hub, actor, name),
    },
    hold: {
      label: 'Hold the cluster',
      permission: 'holdCluster',
      isOffered: ({ status }) => !status.hold,
      command: ({ name }) => `fleetconf hold ${name} --reason TEXT`,
      impact: ({ name }) => (
        <Card title="What happens">
          <p class="pad">
            Until someone releases it, {name} is served nothing new and its agent only observes, so a fix by hand stays.
            Rollouts wait for it. A reboot that has begun goes on.
          </p>
        </Card>
      ),
      run: ({ name }, c, actor) => holdCluster(c.env.hub, actor, name, actor.reason),
    },
    release: {
      label: 'Release the hold',
      permission: 'unholdCluster',
      isOffered: ({ status }) => status.hold !== null || status.held === 'restore',
      command: ({ name }) => `fleetconf unhold ${name}`,
      basis: ({ revision, status }) => [revision, status.hold, status.drift.map(({ path }) => path)],
      impact: releasing,
      run: ({ name }, c, actor) => unholdCluster(c.env.hub, actor, name, { reason: actor.reason }),
    },
    'roll-back': {
      label: 'Roll back',
      permission: 'rollBackCluster',
      grave: true,
      isOffered: ({ earlier }) => earlier !== undefined,
      command: ({ name, earlier }) => `fleetconf rollback ${name} --to-revision ${earlier}`,
      basis: ({ revision }) => revision,
      impact: rollingBack,
      run: ({ name, revision, earlier = 0 }, c, caller) =>
        rollBackCluster(c.env.hub, { name, caller, ifMatch: String(revision) }, earlier),
    },
  },
};
