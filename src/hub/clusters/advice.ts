// What a cluster's state means and what to do about it. The web page and `describe` both print this.
import type { Advice, ClusterStatus } from '../../contract/index.ts';
import type { Condition } from '../../contract/protocol.ts';
import { ownValue } from '../../domain/json/value.ts';
import { type Hold, MAX_PAUSE_MS, POOLS_PAUSED } from '../../domain/model/constants.ts';

type AdvisedCluster = Omit<ClusterStatus, 'advice'> & { name: string; revision: number };
type Step = [next: string, command?: string];

const AGENT_LOG = 'oc -n fleetconf logs deployment/fleetconf-agent';
const enrol = (name: string): string => `fleetconf enroll ${name} | oc apply -f -`;

/** What to do about a fault, by the reason of the condition that reports it. */
function stepsFor(name: string): Record<string, Step> {
  const rollback = `fleetconf rollback ${name}`;
  const adopt = `fleetconf adopt ${name} --drift`;
  const correct: Step = ['The revision does not fit the cluster. Correct the document, or roll it back.', rollback];
  const operator: Step = [
    'Look at the operator in the cluster. If a change caused the fault, roll that change back.',
    'oc get clusteroperators',
  ];
  return {
    UnsafeChange: correct,
    InstallFactsMismatch: correct,
    Rejected: correct,
    OperatorDegraded: operator,
    OperatorUnavailable: operator,
    NetworkNotRolledOut: operator,
    CloudConfMismatch: operator,
    ProxyNotAccepted: operator,
    PoolDegraded: ['Look at the pool and its degraded nodes.', 'oc get machineconfigpools'],
    ClusterUnreachable: ["The agent reaches the hub, but not its own API server. Check the cluster's control plane."],
    MissingPermission: ['Give the agent a new manifest.', enrol(name)],
    UnsupportedBundle: ['Install a newer agent.', enrol(name)],
    UntrustedBundle: ["Check that the agent's verify key belongs to the hub's signing key."],
    ObjectFailed: correct,
    ObjectMissing: ['Create the object in the cluster, or take it out of the document.'],
    RevertedCutOff: [
      'The change cut the agent off from the hub, so the agent took it back. Correct the document, or roll it back.',
      rollback,
    ],
    FieldsContested: ['Stop the other controller from writing these fields, or take them out of the document.'],
    FieldsKept: ['Set the value that you want in the document, or remove the field by hand.'],
    AwaitingMaintenanceWindow: ['The agent undoes this in the next window. To keep it, put it in the document.', adopt],
    AwaitingNodes: ['The agent undoes this once the nodes are done. To keep it, put it in the document.', adopt],
    UnsafeToUndo: [
      'The agent will not undo this. Put the live value in the document, or change it back by hand.',
      adopt,
    ],
    ObjectsDiffer: [KEEP_OR_UNDO, adopt],
  };
}

const KEEP_OR_UNDO =
  'To keep the live value, put it in the document. Otherwise change it back, or let the agent enforce the document.';

const FAULTS: [type: string, status: Condition['status'], title: string, otherwise: Step][] = [
  ['Available', 'False', 'The cluster is unavailable', ["Read the agent's log.", AGENT_LOG]],
  ['Degraded', 'True', 'The cluster is degraded', ["Read the agent's log.", AGENT_LOG]],
  ['Drifted', 'True', 'The cluster differs from its revision', [KEEP_OR_UNDO]],
];

const WHILE_HELD: Record<Exclude<Hold, 'emergency-hold'>, string> = {
  paused: 'Take `paused` out of the document or its profile.',
  'maintenance-window':
    'It goes out when the window opens. To send it sooner, change the window. An admin can send a rollback at once, with --now.',
  'disruption-limit': 'It goes out in its turn. If another cluster never finishes, accept its failure.',
  freeze:
    'It goes out once no freeze holds it, and its window is open if it needs one. In an emergency, an admin can apply it with --break-glass.',
  wave: 'It goes out when its rollout reaches it. If that was aborted or rolled back, apply with --restart, or revert the edit.',
  unreviewed: 'Review what the rollout would now bring, with `fleetconf rollout resume --replan`.',
  'cluster-busy':
    'It goes out when the nodes are done. If they are stuck, a rollback or an edit of the cluster goes out at once.',
  'agent-outdated': 'Enrol the cluster again, and apply the new manifest.',
  restore: 'It goes out once the agent has reported. If that shows a lost revision, apply the cluster again.',
};

type About = Pick<Advice, 'severity' | 'title'> & Partial<Pick<Advice, 'message' | 'since' | 'until'>>;

function advice({ message = null, since = null, until = null, ...about }: About, [next, command]: Step): Advice {
  return { ...about, message, since, until, next, command: command ?? null };
}

function aboutContact({ name, state, lastSeen, appliedRevision, revision }: AdvisedCluster): Advice[] {
  if (!lastSeen) {
    return [advice({ severity: 'warning', title: 'No agent has reported yet' }, ['Install the agent.', enrol(name)])];
  }
  if (state === 'silent') {
    const next = 'The cluster keeps its config. Check that the agent runs, reaches the hub and has a valid token.';
    return [advice({ severity: 'fault', title: 'The agent is silent', since: lastSeen }, [next, AGENT_LOG])];
  }
  if (state !== 'ahead') return [];
  const title = `The cluster runs revision ${appliedRevision}, and the hub's newest is ${revision}`;
  const next = 'This follows a restore of the hub. Apply the document that the cluster should have, to move it on.';
  return [advice({ severity: 'warning', title }, [next])];
}

/** While a pool is paused, its nodes get no config at all, not even an upgrade's. */
function aboutPause({ state, conditions, lastReport }: AdvisedCluster, now: Date): Advice[] {
  const paused = (lastReport?.conditions ?? conditions).find(({ type }) => type === POOLS_PAUSED);
  const since = paused?.lastTransitionTime;
  if (!paused || (state !== 'silent' && now.getTime() - Date.parse(since ?? '') < MAX_PAUSE_MS)) return [];
  const next =
    'No node gets any new config meanwhile. The agent lifts its pause once it runs and has written the whole change, so get it running, or correct or roll back the change.';
  const about = { title: 'The agent has left the pools paused', message: paused.message, since };
  return [advice({ severity: 'fault', ...about }, [next, 'oc get machineconfigpools'])];
}

function aboutFaults({ name, conditions }: AdvisedCluster): Advice[] {
  return FAULTS.flatMap(([type, status, title, otherwise]) => {
    const found = conditions.find((each) => each.type === type && each.status === status);
    if (!found) return [];
    const { reason = '', message, lastTransitionTime: since } = found;
    const severity = type === 'Drifted' ? 'warning' : 'fault';
    const about = { title: reason === 'RevertedCutOff' ? 'The cluster reverted itself' : title, message, since };
    return advice({ severity, ...about }, ownValue(stepsFor(name), reason) ?? otherwise);
  });
}

function aboutHolds(cluster: AdvisedCluster): Advice[] {
  const { name, revision, hold, held, heldMessage, heldUntil, suspended, servedRevision } = cluster;
  const found: Advice[] = [];
  if (suspended) {
    const about = { title: 'The agent is suspended', message: suspended.reason, since: suspended.since };
    const next =
      'It writes nothing until that is lifted in the cluster. Put any fix by hand in the document first, with `fleetconf adopt --drift`.';
    found.push(advice({ severity: 'warning', ...about }, [next, 'oc -n fleetconf delete configmap fleetconf-suspend']));
  }
  if (hold) {
    const about = { title: `The cluster is held by ${hold.by}`, message: hold.reason, since: hold.since };
    const next =
      'The hold lasts until someone releases it. Put any fix by hand in the document first, with `fleetconf adopt --drift`.';
    found.push(advice({ severity: 'warning', ...about }, [next, `fleetconf unhold ${name}`]));
  } else if (held && held !== 'emergency-hold') {
    const title = `${revision > servedRevision ? `Revision ${revision}` : 'A change'} is held back`;
    found.push(advice({ severity: 'note', title, message: heldMessage, until: heldUntil }, [WHILE_HELD[held]]));
  }
  return found;
}

/** The reasons of Progressing with which an agent says that it has written nothing yet, and what ends each wait. */
const WHILE_UNWRITTEN: Record<string, string> = {
  AwaitingMaintenanceWindow: 'The agent applies it when the window opens. To have it sooner, change the window.',
  AwaitingPermit: 'The agent applies it once the hub permits that.',
  AwaitingHub: 'The agent applies it once it reaches the hub.',
  AwaitingNodes: 'The agent applies it once the nodes are done.',
  ClusterBusy: 'The agent applies it once the nodes are done.',
};

function aboutProgress(cluster: AdvisedCluster): Advice[] {
  const { conditions, state, appliedRevision, servedRevision, lastSeen, suspended, hold, held, revision } = cluster;
  if (suspended || hold) return [];
  const busy = conditions.find(({ type, status }) => type === 'Progressing' && status === 'True');
  if (busy) {
    const note = (title: string, step: Step): Advice[] => [
      advice({ severity: 'note', title, message: busy.message, since: busy.lastTransitionTime }, step),
    ];
    if (busy.reason === 'PoolPaused')
      return note('A change waits for a paused pool', [
        'Unpause the pool when its nodes may reboot.',
        'oc get machineconfigpools',
      ]);
    const next = ownValue(WHILE_UNWRITTEN, busy.reason ?? '');
    if (!next) return note('A change is under way', ['Wait. The agent reports a fault if it meets one.']);
    // The advice on what is held back has told of this wait already.
    if (held && held !== 'wave' && revision === servedRevision) return [];
    return note(
      appliedRevision === servedRevision ? 'A change waits' : `Revision ${servedRevision} is served, and waits`,
      [next],
    );
  }
  if (state !== 'pending' || !lastSeen || appliedRevision === servedRevision) return [];
  const title = `Revision ${servedRevision} is served, and not applied yet`;
  return [advice({ severity: 'note', title }, ['An agent that enforces its document takes it at the next poll.'])];
}

function aboutProcedure({ name, procedure }: AdvisedCluster): Advice[] {
  if (!procedure) return [];
  const { step, of, description, waitingFor, needsConfirmation } = procedure;
  const about = { title: `An MTU migration is at step ${step} of ${of}`, message: description };
  const next: Step = needsConfirmation
    ? [`Do this step, and give ${waitingFor}.`, `fleetconf continue ${name}`]
    : [`The hub goes on by itself. It waits for ${waitingFor}.`];
  return [advice({ severity: needsConfirmation ? 'warning' : 'note', ...about }, next)];
}

function aboutAgent({ name, agentNeeds }: AdvisedCluster): Advice[] {
  if (!agentNeeds) return [];
  const [title, next] =
    agentNeeds === 'upgrade'
      ? ['The agent is outdated', 'It lacks features of this hub. Install a newer image.']
      : ["The agent's manifest is outdated", 'It lacks permissions. Apply a new manifest.'];
  return [advice({ severity: 'note', title }, [next, enrol(name)])];
}

/** The worst first. */
export function adviceFor(cluster: AdvisedCluster, now = new Date()): Advice[] {
  return [aboutContact, aboutPause, aboutFaults, aboutHolds, aboutProcedure, aboutProgress, aboutAgent].flatMap(
    (about) => about(cluster, now),
  );
}
