import type { Plan } from '../../contract/index.ts';
import { applyPlan, approvePlan } from '../../hub/plans/plans.ts';
import { findAbsent, getPlan } from '../../hub/plans/read.ts';
import { planLink } from '../links.ts';
import { factsOf, PlanCards } from '../parts/preview.tsx';
import { lacksApprovals } from '../parts/status.tsx';
import { readName } from '../request.ts';
import type { Actions } from './action.tsx';

export const PLAN_ACTIONS: Actions<Plan & { absent: Set<string> }, Plan> = {
  section: 'Plans',
  async load(c) {
    const [{ hub }, { caller }] = [c.env, c.var.visitor];
    const plan = await getPlan(hub, caller, readName(c, 'plan'));
    return { ...plan, absent: await findAbsent(hub, caller, plan) };
  },
  title: ({ id }) => `Plan ${id}`,
  link: ({ id }) => planLink(id),
  auditNames: ({ id }) => [id],
  review: (plan, subject, { lead }) => ({
    view: [
      <p>
        By <bdi>{plan.author}</bdi>
        {plan.reason && [': ', <bdi>{plan.reason}</bdi>]}
      </p>,
      <PlanCards plan={plan} absent={subject.absent} lead={lead(subject)} />,
    ],
    // The documents never change, and the hub refuses a plan whose diffs have.
    facts: factsOf(plan),
  }),
  byVerb: {
    approve: {
      label: () => 'Approve the plan',
      permission: 'approvePlan',
      applies: ({ state }) => state === 'pending',
      done: ({ approvals }) => !lacksApprovals(approvals) && 'The plan has the approvals that it needs',
      lead: () => 'You vouch for exactly this plan. Nothing changes until someone applies it.',
      command: ({ id }) => `fleetconf approve ${id}`,
      run: ({ id }, hub, actor, dryRun) => approvePlan(hub, actor, id, { dryRun }),
    },
    apply: {
      label: () => 'Apply the plan',
      permission: 'applyPlan',
      applies: ({ state, approvals }) => state === 'pending' && !lacksApprovals(approvals),
      done: ({ state }) => state === 'applied' && 'The plan is applied',
      lead: () => 'All of it is applied, or nothing if the fleet has changed under it.',
      command: ({ id }) => `fleetconf apply --plan ${id}`,
      run: ({ id }, hub, actor, dryRun) => applyPlan(hub, actor, id, { dryRun }),
    },
  },
};
