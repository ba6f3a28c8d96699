import type { Plan } from '../../contract/index.ts';
import { applyPlan } from '../../hub/plans/apply.ts';
import { approvePlan } from '../../hub/plans/approve.ts';
import { getPlan } from '../../hub/plans/read.ts';
import { planLink } from '../links.ts';
import { DryRun, factsOf } from '../parts/preview.tsx';
import { lacksApprovals } from '../parts/status.tsx';
import { readName } from '../query.ts';
import type { Actions } from './action.tsx';

export const PLAN_ACTIONS: Actions<Plan, Plan> = {
  section: 'Plans',
  load: (c) => getPlan(c.env.hub, c.var.visitor.caller, readName(c, 'plan')),
  title: ({ id }) => `Plan ${id}`,
  link: ({ id }) => planLink(id),
  auditNames: ({ id }) => [id],
  review(plan, _, { lead }) {
    const preview = { ...plan, rebooting: plan.rebooting.length, waves: [] };
    return { view: <DryRun lead={lead(plan)} preview={preview} />, facts: factsOf(preview) };
  },
  byVerb: {
    approve: {
      label: 'Approve the plan',
      permission: 'approvePlan',
      applies: ({ state }) => state === 'pending',
      done: ({ approvals }) => !lacksApprovals(approvals) && 'The plan has the approvals that it needs',
      lead: () => 'You vouch for exactly this plan. Nothing changes until someone applies it.',
      command: ({ id }) => `fleetconf approve ${id}`,
      run: async (plan, hub, actor, dryRun) => (dryRun ? plan : approvePlan(hub, actor, plan.id)),
    },
    apply: {
      label: 'Apply the plan',
      permission: 'applyPlan',
      applies: ({ state, approvals }) => state === 'pending' && !lacksApprovals(approvals),
      done: ({ state }) => state === 'applied' && 'The plan is applied',
      lead: () => 'All of it is applied, or nothing if the fleet has changed under it.',
      command: ({ id }) => `fleetconf apply --plan ${id}`,
      run: async (plan, hub, actor, dryRun) => (dryRun ? plan : applyPlan(hub, actor, plan.id)),
    },
  },
};
