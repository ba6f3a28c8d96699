import type { Child } from 'hono/jsx';
import type { Plan } from '../../contract/index.ts';
import { applyPlan } from '../../hub/plans/apply.ts';
import { approvePlan } from '../../hub/plans/approve.ts';
import { getPlan } from '../../hub/plans/read.ts';
import { planLink } from '../links.ts';
import { Card } from '../parts/blocks.tsx';
import { Reach } from '../parts/changes.tsx';
import { lacksApprovals } from '../parts/status.tsx';
import { readName } from '../query.ts';
import type { Deeds } from './action.tsx';

const outcome = (plan: Plan, text: string): Child => (
  <Card title="What happens">
    <p class="pad">{text}</p>
    <Reach {...plan} rebooting={plan.rebooting.length} />
  </Card>
);

export const PLAN_ACTIONS: Deeds<Plan> = {
  section: 'Plans',
  load: (c) => getPlan(c.env.hub, c.var.visitor.caller, readName(c, 'plan')),
  title: ({ id }) => `Plan ${id}`,
  link: ({ id }) => planLink(id),
  byVerb: {
    approve: {
      label: 'Approve the plan',
      permission: 'approvePlan',
      isOffered: ({ state, approvals }) => state === 'pending' && lacksApprovals(approvals),
      command: ({ id }) => `fleetconf approve ${id}`,
      impact: (plan) => outcome(plan, 'You vouch for exactly this plan. Nothing changes until someone applies it.'),
      run: ({ id }, c, actor) => approvePlan(c.env.hub, actor, id),
    },
    apply: {
      label: 'Apply the plan',
      permission: 'applyPlan',
      isOffered: ({ state, approvals }) => state === 'pending' && !lacksApprovals(approvals),
      command: ({ id }) => `fleetconf apply --plan ${id}`,
      impact: (plan) => outcome(plan, 'All of it is applied, or nothing if the fleet has changed under it.'),
      run: ({ id }, c, actor) => applyPlan(c.env.hub, actor, id),
    },
  },
};
