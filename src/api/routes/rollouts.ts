import * as Api from '../../contract/index.ts';
import { approveRollout } from '../../hub/rollouts/approve.ts';
import { abortRollout, pauseRollout, resumeRollout } from '../../hub/rollouts/control.ts';
import { getRolloutChange } from '../../hub/rollouts/preview.ts';
import { getRollout, getRolloutMembers, getRollouts } from '../../hub/rollouts/read.ts';
import { route } from '../http/route.ts';

const [reason, dryRun] = [Api.auditReason, Api.dryRun];
const replies = { 200: { description: 'The rollout.', schema: Api.Rollout } };

export const rolloutRoutes = [
  route('listRollouts', 'GET /v1/rollouts', {
    summary: 'List rollouts, newest first',
    query: Api.RolloutFilter,
    replies: { 200: { description: 'A page of rollouts.', schema: Api.pageOf(Api.Rollout) } },
    handle: ({ hub, caller, query }) => getRollouts(hub, caller, query),
  }),
  route('getRollout', 'GET /v1/rollouts/{id}', {
    summary: 'Read a rollout, wave by wave',
    replies,
    handle: ({ hub, caller, params }) => getRollout(hub, caller, params.id),
  }),
  route('getRolloutChange', 'GET /v1/rollouts/{id}/change', {
    summary: "Read what a rollout's clusters get from it",
    replies: { 200: { description: 'Their diffs and impact, grouped.', schema: Api.Preview } },
    handle: ({ hub, caller, params }) => getRolloutChange(hub, caller, params.id),
  }),
  route('listRolloutMembers', 'GET /v1/rollouts/{id}/clusters', {
    summary: "List a rollout's clusters",
    query: Api.MemberFilter,
    replies: { 200: { description: 'A page of clusters.', schema: Api.pageOf(Api.RolloutMember) } },
    handle: ({ hub, caller, params, query }) => getRolloutMembers(hub, caller, params.id, query),
  }),
  route('pauseRollout', 'POST /v1/rollouts/{id}/pause', {
    summary: 'Give the change to no further cluster',
    query: { reason },
    replies,
    handle: ({ hub, caller, params }) => pauseRollout(hub, caller, params.id),
  }),
  route('resumeRollout', 'POST /v1/rollouts/{id}/resume', {
    summary: 'Go on with a paused rollout',
    description: 'Failed clusters are judged again, with a new deadline.',
    query: {
      reason,
      dryRun,
      skipFailed: Api.flag(
        'Accepts the failed clusters as they are, which frees their places. The rollout need not be paused.',
      ),
    },
    replies,
    handle: ({ hub, caller, params, query }) => resumeRollout(hub, caller, params.id, query),
  }),
  route('approveRollout', 'POST /v1/rollouts/{id}/approve', {
    summary: 'Approve the wave that waits for it',
    description: 'It fails with 403 for whoever planned or applied the change.',
    query: { wave: Api.approvedWave, reason, dryRun },
    replies,
    handle: ({ hub, caller, params, query }) => approveRollout(hub, caller, params.id, query),
  }),
  route('abortRollout', 'POST /v1/rollouts/{id}/abort', {
    summary: 'End a rollout',
    description:
      'Every cluster keeps what it has. `rollback` also works after an abort. It undoes a completed rollout by a new one, which is then the reply. Asking again changes nothing.',
    query: {
      reason,
      dryRun,
      rollback: Api.flag('Moves the clusters that have the change back, wave by wave and failed ones first.'),
      allAtOnce: Api.flag('With `rollback`: waits for no wave or soak. Holds, windows and policies still apply.'),
    },
    replies,
    handle: ({ hub, caller, params, query }) =>
      abortRollout(hub, caller, params.id, {
        rollback: query.rollback,
        allAtOnce: query.allAtOnce,
        dryRun: query.dryRun,
      }),
  }),
];
