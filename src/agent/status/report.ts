import type { Condition, Permit, StatusReport } from '../../contract/protocol.ts';
import { present } from '../../domain/json/value.ts';
import type { Cause } from '../../domain/kinds/agent-kind.ts';
import { AGENT_KINDS, INPUTS } from '../../domain/kinds/agent-registry.ts';
import { POOLS_PAUSED } from '../../domain/model/constants.ts';
import { pauseCondition, pausedByOthers } from '../apply/pause.ts';
import { isDone } from '../apply/step.ts';
import type { Snapshot } from '../kube/snapshot.ts';
import { observedIn, originalIn } from '../observe.ts';
import { objectsObserved } from '../observe-objects.ts';
import type { Outcome } from '../pass.ts';
import type { State } from '../state.ts';
import { busyCondition } from './busy.ts';
import type { Conditions } from './conditions.ts';
import { controlPlaneProgress } from './control-plane.ts';
import { objectStatus } from './objects.ts';
import { nodesAreDone, operatorHealth, operatorsOf } from './operators.ts';
import { disruptedNodes } from './own-rollout.ts';
import { countNodes, poolsIn } from './pools.ts';
import { objectHealth } from './settling.ts';

/** The version in package.json, which the bundled agent runs without. */
export const AGENT_VERSION = '0.2.0';

/** What a report says of the agent itself, and what it keeps between passes. */
export interface Reporting {
  conditions: Conditions;
  settleMs: number;
  suspended?: Condition;
  awaitsPermit?: Permit['wait'];
  unusableRevision?: number;
  mayPausePools: boolean;
  features: string[];
}

function standingOf({ applied, pending }: State): Cause {
  const bundle = pending ?? applied;
  if (bundle?.mode === 'observe') return { reason: 'Observing', message: 'The agent reports and changes nothing.' };
  if (!bundle?.objects.length) return { reason: 'NothingConfigured', message: 'The document manages nothing here.' };
  return { reason: 'AsExpected', message: applied ? `Revision ${applied.revision} is applied.` : '' };
}

export function reportOf(state: State, snapshot: Snapshot, outcome: Outcome, agent: Reporting): StatusReport {
  const { steps, problems, waiting, driftHeld = [] } = outcome;
  const { applied, pending, appliedAt, marks = {}, lastWriteAt, busy } = state;
  const now = Date.now();
  const observed = observedIn(snapshot);
  const objects = steps.map((step) => objectStatus(step, snapshot, pending ? undefined : state.former));
  const holdsApplied = applied && !pending && steps.every(isDone);
  const settledBefore = now - agent.settleMs;
  const confirmed = holdsApplied
    ? AGENT_KINDS.flatMap((kind) => kind.confirms?.(applied, observed, snapshot.object) ?? [])
    : [];
  const nodes = countNodes(poolsIn(snapshot.object));
  const operators = operatorHealth(snapshot.object, marks, settledBefore, confirmed, operatorsOf(pending, applied));
  const ofObjects = objectHealth(steps, snapshot, (lastWriteAt ?? 0) > settledBefore);
  const paused = pauseCondition(snapshot);
  const awaited = [
    ...steps.flatMap(({ awaits }) => awaits ?? []),
    ...paused.map(({ message = '' }) => ({ reason: POOLS_PAUSED, message })),
    ...(busy?.reason === 'AwaitingProxy' ? [busy] : []),
  ];
  const evidence = {
    standing: standingOf(state),
    problems,
    waiting: [...(waiting ? [waiting] : []), ...awaited],
    lagging: holdsApplied
      ? AGENT_KINDS.flatMap((kind) => kind.lagging?.(applied, observed, snapshot.object) ?? [])
      : [],
    // A revision that is yet to be enforced is pending, not drift.
    drift: pending?.mode === 'enforce' ? [] : [...driftHeld, ...objects.flatMap(({ drift }) => drift ?? [])],
    operators: {
      ...operators,
      degraded: [...operators.degraded, ...ofObjects.degraded],
      progressing: [...operators.progressing, ...ofObjects.progressing, ...controlPlaneProgress(snapshot.object)],
    },
    lastWriteAt,
  };
  // The hub checks later writes against what is observed, so it gets all of it or none.
  const sawAll =
    snapshot.readings.size > 0 &&
    snapshot.problems(INPUTS).length === 0 &&
    [...snapshot.readings.values()].every(({ problem }) => !problem || problem.lasting);
  return {
    appliedRevision: applied?.revision ?? 0,
    appliedDigest: applied?.digest,
    appliedAt: applied && appliedAt,
    attemptedRevision: agent.unusableRevision ?? state.reverted?.revision ?? (waiting ? undefined : pending?.revision),
    conditions: agent.conditions.update(evidence, now).concat(agent.suspended ?? [], paused, busyCondition(busy)),
    objects: objects.map(({ report }) => report),
    observed: sawAll
      ? {
          ...observed,
          original: originalIn(snapshot, state),
          ...objectsObserved(snapshot, state, steps),
          pausedPools: pausedByOthers(snapshot),
          mayPausePools: agent.mayPausePools,
        }
      : undefined,
    nodes: nodes && {
      ...nodes,
      done: paused.length === 0 && nodesAreDone(snapshot.object, marks, settledBefore),
      disrupted: applied && appliedAt ? disruptedNodes(state.own, applied.revision) : undefined,
    },
    permit: present({ grantedAt: state.permittedAt, wait: agent.awaitsPermit }),
    undone: state.undone,
    agent: { version: AGENT_VERSION, features: agent.features },
  };
}
