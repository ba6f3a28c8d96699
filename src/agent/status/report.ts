// Makes the report that the agent sends to the hub after a pass.
import type { Condition, ObjectReport, Permit, StatusReport } from '../../contract/protocol.ts';
import { describeRef } from '../../domain/cluster/refs.ts';
import { isWithinPath, ownValue, present } from '../../domain/json/value.ts';
import type { Cause } from '../../domain/kinds/agent-kind.ts';
import { AGENT_KINDS, INPUTS } from '../../domain/kinds/agent-registry.ts';
import { MAX_REPORTED_PATHS, POOLS_PAUSED } from '../../domain/model/constants.ts';
import { lingeringFields } from '../apply/compare.ts';
import { formatField, has, otherManagers } from '../apply/fields.ts';
import { pauseCondition, pausedByOthers } from '../apply/pause.ts';
import { type ApplyStep, isDone } from '../apply/step.ts';
import { shorten, shortenAll } from '../diagnostics.ts';
import type { Snapshot } from '../kube/snapshot.ts';
import { objectsObserved, observedIn, originalIn } from '../observe.ts';
import type { Outcome } from '../pass.ts';
import type { State } from '../state.ts';
import type { Conditions } from './conditions.ts';
import { nodesAreDone, operatorHealth, operatorsOf } from './operators.ts';
import { controlPlaneProgress, countNodes, poolsIn } from './pools.ts';
import { busyCondition, disruptedNodes } from './rollouts.ts';
import { objectHealth } from './settling.ts';

interface ObjectStatus {
  report: ObjectReport;
  /** Present while the object is not as the document has it. */
  drift?: Cause;
}

const listed = (paths: string[]): string[] => shortenAll(paths, MAX_REPORTED_PATHS);

/** What to report of the fields that have left the document and still hold their value in the cluster. */
function droppedFields(step: ApplyStep, snapshot: Snapshot, former: State['former']): Partial<ObjectReport> {
  const [previous, live] = [ownValue(former, describeRef(step.ref)), snapshot.object(step.ref)];
  if (!previous || !live) return {};
  const released = step.originals?.settled.released;
  const fields = lingeringFields(previous, step.wanted, live).map((path) => {
    const text = formatField(path);
    // A released field holds its original value again, which may equal the value that was dropped.
    const retained = step.retained.some((start) => isWithinPath(text, start)) || has(released, path);
    return { text, retained, managers: otherManagers(live, path) };
  });
  const kept = fields.filter(({ retained, managers }) => !retained && managers.length > 0);
  if (kept.length > 0) {
    const managers = [...new Set(kept.flatMap((field) => field.managers))].join(', ');
    const message = `Removed from the document, but kept by ${managers}. Set the value you want, or remove it by hand.`;
    return { state: 'Differs', paths: listed(kept.map(({ text }) => text)), message: shorten(message) };
  }
  const left = listed(fields.filter(({ retained }) => retained).map(({ text }) => text));
  return left.length > 0 ? { message: shorten(`No longer managed, and left as they are: ${left.join(', ')}.`) } : {};
}

function objectStatus(step: ApplyStep, snapshot: Snapshot, former: State['former']): ObjectStatus {
  const { ref, state, paths, problem, awaits, deletes } = step;
  const matches = isDone(step);
  const absent = !matches && !problem && !snapshot.object(ref);
  const deletion = deletes ? (matches ? 'It was deleted.' : 'It is to be deleted.') : undefined;
  const report: ObjectReport = {
    apiVersion: ref.kind.apiVersion,
    kind: ref.kind.kind,
    namespace: ref.namespace,
    name: ref.name,
    state,
    paths: paths.length > 0 ? listed(paths) : undefined,
    message: awaits?.message ?? problem?.message ?? (absent ? 'It does not exist.' : deletion),
    ...(matches && droppedFields(step, snapshot, former)),
  };
  // An object that could not be read is not known to differ.
  if ((matches && report.state !== 'Differs') || awaits || snapshot.problems([ref]).length > 0) return { report };
  const ofWhole = deletes ? ' has left the document.' : ' is missing.';
  const where = report.paths ? ` differs at ${report.paths.join(', ')}.` : ofWhole;
  const message = `${describeRef(ref)}${where}${matches ? ` ${report.message}` : ''}`;
  return { report, drift: { reason: matches ? 'FieldsKept' : 'ObjectsDiffer', message } };
}

/** The version in package.json, which the bundled agent runs without. */
export const AGENT_VERSION = '0.3.0';

/** What a report says of the agent itself, and what it keeps between passes. */
interface AgentFacts {
  conditions: Conditions;
  settleMs: number;
  suspended?: Condition;
  awaitsPermit?: Permit['wait'];
  unusableRevision?: number;
  mayPausePools: boolean;
  features: string[];
}

function availabilityOf({ applied, pending }: State): Cause {
  const bundle = pending ?? applied;
  if (bundle?.mode === 'observe') return { reason: 'Observing', message: 'The agent reports and changes nothing.' };
  if (!bundle?.objects.length) return { reason: 'NothingConfigured', message: 'The document manages nothing here.' };
  return { reason: 'AsExpected', message: applied ? `Revision ${applied.revision} is applied.` : '' };
}

export function reportOf(state: State, snapshot: Snapshot, outcome: Outcome, agent: AgentFacts): StatusReport {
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
    standing: availabilityOf(state),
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
