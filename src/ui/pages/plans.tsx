import type { Child, FC } from 'hono/jsx';
import { z } from 'zod';
import { PLAN_STATES, type Plan, type PlanChange, type PlanHeader } from '../../contract/index.ts';
import { disruptionWords } from '../../domain/text/disruption.ts';
import { getPlans } from '../../hub/plans/read.ts';
import { offer } from '../actions/action.tsx';
import { PLAN_ACTIONS } from '../actions/plan.tsx';
import type { UiContext } from '../context.ts';
import { inWords, plural } from '../format.ts';
import { respond } from '../layout.tsx';
import { PLANS, planLink, rolloutLink, withQuery } from '../links.ts';
import { AdviceBox } from '../parts/advice.tsx';
import { Card, Empty, Entry, Facts, Heading, Pager, Select, Table, Time } from '../parts/blocks.tsx';
import { Changes, ClusterNames, Reach } from '../parts/changes.tsx';
import { Groups, OutstandingMoves, Waits, Warnings } from '../parts/preview.tsx';
import { approvalsText, ImpactBadges, lacksApprovals } from '../parts/status.tsx';
import { readQuery, wholeNumber } from '../query.ts';

const PAGE_SIZE = 50;
const MOST_DOCUMENTS = 50;

const PlanBadge: FC<PlanHeader> = ({ state, approvals }) => {
  if (state !== 'pending')
    return <span class={`badge ${state === 'applied' ? 'good' : 'idle'}`}>{inWords(state)}</span>;
  return lacksApprovals(approvals) ? (
    <span class="badge warn">Awaits approval</span>
  ) : (
    <span class="badge busy">Not applied</span>
  );
};

const PlanTable: FC<{ plans: PlanHeader[] }> = ({ plans }) => (
  <Table
    rows={plans}
    columns={{
      Plan: ({ id, reason, author }) => [
        <a href={planLink(id)}>{reason || id}</a>,
        <small class="below">
          by <bdi>{author}</bdi>
        </small>,
      ],
      State: (plan) => <PlanBadge {...plan} />,
      Changes: ({ counts }) => [
        plural(counts.clusters, 'cluster'),
        counts.rebooting > 0 && [' ', <span class="badge bad">{counts.rebooting} disrupted</span>],
      ],
      Made: ({ createdAt }) => <Time at={createdAt} />,
    }}
    classes={{ Plan: 'fill', Made: 'muted' }}
    rowHeader="Plan"
    idOf={({ id }) => `plan-${id}`}
    stacked
  />
);

export async function plansPage(c: UiContext): Promise<Response> {
  const { state, cursor } = readQuery(c, { state: z.enum(PLAN_STATES), cursor: wholeNumber });
  const { items, next } = await getPlans(c.env.hub, c.var.visitor.caller, { state, cursor, limit: PAGE_SIZE });
  return respond(
    c,
    { title: 'Plans', section: 'Plans', live: 'slow' },
    <>
      <Heading title="Plans">Sets of changes that are reviewed before they are applied, newest first.</Heading>
      <div class="card">
        <form class="filters" action={PLANS} aria-label="Filters">
          <Select label="State" name="state" value={state} options={PLAN_STATES} wording={inWords} />
          <button type="submit">Filter</button>
        </form>
        {items.length > 0 ? (
          <PlanTable plans={items} />
        ) : (
          <Empty title="No plans here" command="fleetconf plan fleet/" />
        )}
        <Pager paged={!!cursor} next={next} link={(at) => withQuery(PLANS, { state, cursor: at })} />
      </div>
    </>,
  );
}

function standingOf({ state, approvals, createdAt, expiresAt }: Plan): Child {
  if (state === 'applied') return null;
  if (state === 'expired') {
    return <AdviceBox severity="warning" title="The plan has expired" since={expiresAt} next="Make a new one." />;
  }
  const missing = approvals.required - approvals.given.length;
  const [title, next] =
    missing > 0
      ? [`The plan needs ${plural(missing, 'more approval')}`, 'Someone other than its author reads and approves it.']
      : ['The plan is not applied yet', 'Apply it before it expires.'];
  return <AdviceBox severity={missing > 0 ? 'warning' : 'note'} title={title} since={createdAt} next={next} />;
}

const Document: FC<{ change: PlanChange }> = ({ change: { kind, name, action, diff = [], impact, rollout } }) => (
  <Card
    title={`${inWords(action)} ${kind.toLowerCase()} ${name}`}
    aside={rollout ? <a href={rolloutLink(rollout.id)}>Its rollout</a> : impact && <ImpactBadges impact={impact} />}
  >
    <Changes diff={diff} />
  </Card>
);

const Details: FC<{ plan: Plan }> = ({ plan }) => (
  <Card title="Details">
    <Facts
      facts={Object.entries({
        Author: <bdi>{plan.author}</bdi>,
        Made: <Time at={plan.createdAt} />,
        Owner: plan.owner ?? undefined,
        Commit: plan.source ? `${plan.source.commit}${plan.source.dirty ? ', with uncommitted edits' : ''}` : undefined,
        Approvals: approvalsText(plan.approvals),
        ...(plan.appliedAt
          ? { Applied: <Time at={plan.appliedAt} />, 'Applied by': <bdi>{plan.appliedBy}</bdi> }
          : { Expiry: <Time at={plan.expiresAt} /> }),
        Unchanged: plan.counts.none > 0 ? plural(plan.counts.none, 'document') : undefined,
      })}
    />
  </Card>
);

export async function planPage(c: UiContext): Promise<Response> {
  const plan = await PLAN_ACTIONS.load(c);
  const changes = plan.changes.filter(({ action }) => action !== 'none');
  const absentAfter = plan.state === 'applied' ? 'delete' : 'create';
  const unborn = new Set(
    changes.filter(({ kind, action }) => kind === 'Cluster' && action === absentAfter).map(({ name }) => name),
  );
  const names = (title: Child, clusters: string[]): Child =>
    clusters.length > 0 && (
      <Entry line={[<strong>{title}</strong>, <ClusterNames names={clusters} unborn={unborn} />]} />
    );
  // A cluster's own document shows its diff already.
  const shown = changes.slice(0, MOST_DOCUMENTS);
  const withOwn = new Set(shown.filter(({ kind, diff }) => kind === 'Cluster' && diff).map(({ name }) => name));
  const groups = plan.groups
    .map((group) => ({ ...group, clusters: group.clusters.filter((name) => !withOwn.has(name)) }))
    .filter(({ clusters, diff }) => clusters.length > 0 && diff.length > 0);
  return respond(
    c,
    { title: `Plan ${plan.id}`, section: 'Plans', live: plan.state === 'pending' ? 'slow' : undefined },
    <>
      <Heading title={`Plan ${plan.id}`} parent={['Plans', PLANS]} badges={<PlanBadge {...plan} />}>
        {plan.reason && <bdi>{plan.reason}</bdi>}
      </Heading>
      {standingOf(plan)}
      {await offer(c, PLAN_ACTIONS, plan)}
      <div id="review" class="with-aside broad">
        <div class="stack">
          <Card title="Impact">
            <Reach {...plan} rebooting={plan.rebooting.length} />
            {names(inWords(disruptionWords(plan.impact.effect).verb), plan.rebooting)}
            {names('Cannot be undone', plan.irreversible)}
            <Waits waiting={plan.waiting} impact={plan.impact} unborn={unborn} />
            {plan.allocations.map(({ cidr, pool, cluster }) => (
              <Entry line={[<strong>Allocates</strong>, <code>{cidr}</code>, `from pool ${pool} to ${cluster}`]} />
            ))}
          </Card>
          <Warnings warnings={plan.warnings} waiting={plan.waiting} unborn={unborn} />
          {shown.map((change) => (
            <Document change={change} />
          ))}
          {groups.length + plan.ungrouped > 0 && (
            <Card id="groups" title="What the clusters get">
              <Groups clusters={plan.clusters} groups={groups} ungrouped={plan.ungrouped} unborn={unborn} />
            </Card>
          )}
          <OutstandingMoves outstanding={plan.outstanding} unborn={unborn} />
          {changes.length > shown.length && (
            <p class="notice warn">
              This page shows only a part of the plan's diffs. <code>GET /v1/plans/{plan.id}</code> has the rest.
            </p>
          )}
        </div>
        <Details plan={plan} />
      </div>
    </>,
  );
}
