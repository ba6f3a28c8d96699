import type { Child, FC } from 'hono/jsx';
import { z } from 'zod';
import { PLAN_STATES, type Plan, type PlanHeader, type Staleness } from '../../contract/index.ts';
import { getPlans } from '../../hub/plans/read.ts';
import { MAX_STALE_RESOURCES } from '../../hub/plans/stale.ts';
import { offer } from '../actions/action.tsx';
import { PLAN_ACTIONS } from '../actions/plan.tsx';
import { inWords, plural } from '../format.ts';
import { respond } from '../layout.tsx';
import { PLANS, planLink } from '../links.ts';
import { Card, Empty, Facts, Heading, Pager, Some, Table, Time } from '../parts/blocks.tsx';
import { FilterForm, Select } from '../parts/forms.tsx';
import { PlanCards } from '../parts/preview.tsx';
import { AdviceBox, approvalsText, lacksApprovals } from '../parts/status.tsx';
import { PAGE_SIZE, queryNumber, readQuery, type UiContext } from '../request.ts';

const MOST_RESOURCES = 12;
const AS_PLANNED = 'The waits and warnings are those of when the plan was made. A confirmation shows those of today.';

const PlanBadge: FC<PlanHeader> = ({ state, stale, approvals }) => {
  if (stale) return <span class="badge bad">Stale</span>;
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
      Plan: ({ id, reason, author, stale }) => [
        <a href={planLink(id)}>{reason || id}</a>,
        <small class="below">
          by <bdi>{author}</bdi>
        </small>,
        stale && <small class="below">{stale.message}</small>,
      ],
      State: (plan) => <PlanBadge {...plan} />,
      Changes: ({ counts }) => [
        plural(counts.clusters, 'cluster'),
        counts.rebooting > 0 && [' ', <span class="badge bad">{counts.rebooting} disrupted</span>],
        counts.delete > 0 && [' ', <span class="badge bad">{plural(counts.delete, 'deletion')}</span>],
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
  const { state, cursor } = readQuery(c, { state: z.enum(PLAN_STATES), cursor: queryNumber });
  const { items, next } = await getPlans(c.env.hub, c.var.visitor.caller, { state, cursor, limit: PAGE_SIZE });
  return respond(
    c,
    { title: 'Plans', section: 'Plans', live: 'slow' },
    <>
      <Heading title="Plans">Sets of changes that are reviewed before they are applied, newest first.</Heading>
      <div class="card">
        <FilterForm label="Filters">
          <Select label="State" name="state" value={state} options={PLAN_STATES} wording={inWords} />
        </FilterForm>
        {items.length > 0 ? (
          <PlanTable plans={items} />
        ) : (
          <Empty title="No plans here" command="fleetconf plan fleet/" />
        )}
        <Pager next={next} />
      </div>
    </>,
  );
}

const Stale: FC<Staleness> = ({ message, resources }) => (
  <>
    <AdviceBox
      severity="fault"
      title="The plan is stale"
      message={`${message}.`}
      next="Make a new one, and review that."
    />
    {resources.length > 1 && (
      <Card
        id="stale"
        title="Changed since it was made"
        aside={resources.length === MAX_STALE_RESOURCES && `The first ${resources.length}`}
      >
        <p class="pad chips">
          <Some items={resources} most={MOST_RESOURCES} each={(resource) => <span class="chip">{resource}</span>} />
        </p>
      </Card>
    )}
  </>
);

function stateNotice({ state, stale, approvals, createdAt, expiresAt }: Plan): Child {
  if (stale) return <Stale {...stale} />;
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
  return respond(
    c,
    { title: `Plan ${plan.id}`, section: 'Plans', live: plan.state === 'pending' ? 'slow' : undefined },
    <>
      <Heading title={`Plan ${plan.id}`} parent={['Plans', PLANS]} badges={<PlanBadge {...plan} />}>
        {plan.reason && <bdi>{plan.reason}</bdi>}
      </Heading>
      {stateNotice(plan)}
      {!plan.stale && (await offer(c, PLAN_ACTIONS, plan))}
      <div id="review" class="with-aside broad">
        <div class="stack">
          <PlanCards plan={plan} absent={plan.absent} lead={plan.state === 'pending' && !plan.stale && AS_PLANNED} />
        </div>
        <Details plan={plan} />
      </div>
    </>,
  );
}
