// The agent asks the hub for a permit just before it disrupts the nodes or undoes drift. Only the hub knows of freezes,
// of the other clusters, and of a newer document that has adopted a fix by hand.
import type { Bundle, Permit, PermitRequest } from '../contract/protocol.ts';
import { identityOf } from '../domain/cluster/object-list.ts';
import { busyWait } from '../domain/delivery/conditions.ts';
import { isObject } from '../domain/json/value.ts';
import type { Cause } from '../domain/kinds/agent-kind.ts';
import type { ApplyStep } from './apply/step.ts';
import { messageOf, shorten } from './diagnostics.ts';
import type { Credentials } from './hub/credentials.ts';
import type { AskHub, PassContext } from './pass.ts';

/** This is short, since the pass's snapshot grows old during the wait. */
const TIMEOUT_MS = 5000;
const MAX_PATHS = 50;

export function askingHub(credentials: Credentials): AskHub {
  return async (body) => {
    const timeout = new Promise<never>((_, reject) => {
      setTimeout(() => reject(new Error(`The hub did not answer within ${TIMEOUT_MS / 1000} s`)), TIMEOUT_MS).unref();
    });
    const reply = await Promise.race([credentials.call({ method: 'POST', path: 'permit', body }), timeout]);
    if (!isObject(reply.body) || !(reply.body.kept || reply.body.wait)) throw new Error('The answer is not a permit');
    return reply.body as Permit;
  };
}

export interface IntendedWrite {
  bundle: Bundle;
  /** The revision itself may disrupt the nodes. */
  disrupts: boolean;
  /** The steps that undo someone else's change. */
  repairs: readonly ApplyStep[];
}

/** Why a write must wait. `step` is one of the repairs, and absent for the revision itself. */
type Refusals = (step?: ApplyStep) => Cause | undefined;

function requestOf({ state }: PassContext, { bundle, disrupts, repairs }: IntendedWrite): PermitRequest {
  return {
    revision: bundle.revision,
    digest: bundle.digest,
    appliedRevision: state.applied?.revision ?? 0,
    disrupts,
    repairs: repairs.map(({ wanted, paths, reboots = false }) => ({
      object: identityOf(wanted),
      paths: paths.length > MAX_PATHS ? [] : paths,
      disrupts: reboots,
    })),
    busy: state.busy && { reason: state.busy.reason, message: state.busy.message },
  };
}

/** While the hub is out of reach, only what disrupts nothing goes ahead, and no repair that may undo a fix by hand. */
export async function askForPermit(context: PassContext, write: IntendedWrite): Promise<Refusals> {
  const { state, askHub } = context;
  const disrupts = (step?: ApplyStep): boolean => (step ? Boolean(step.reboots) : write.disrupts);
  if (!write.disrupts && write.repairs.length === 0) return () => undefined;
  let permit: Permit;
  try {
    // Whoever applies a bundle from a file has chosen the time, but may not know of an upgrade.
    permit = askHub ? await askHub(requestOf(context, write)) : { wait: busyWait(state.busy, true) };
  } catch (error) {
    const cause = { reason: 'AwaitingHub', message: shorten(`It waits for the hub's permit. ${messageOf(error)}`) };
    context.awaitsPermit = { endsBy: 'itself', message: cause.message };
    return (step) => (disrupts(step) || (step && state.keepsDrift) ? cause : undefined);
  }
  const { kept = [], wait, grantedAt } = permit;
  if (grantedAt) state.permittedAt = grantedAt;
  const superseded = 'A newer document, which the cluster is not served yet, differs there';
  if (wait || kept.length > 0) {
    state.keepsDrift = true;
    context.awaitsPermit = wait ?? { endsBy: 'person', message: superseded };
  }
  return (step) => {
    if (step && kept.includes(identityOf(step.wanted))) return { reason: 'NewerDocument', message: `${superseded}.` };
    if (!wait || !(disrupts(step) || wait.held === 'emergency-hold')) return undefined;
    return {
      reason: wait.held === 'cluster-busy' ? 'ClusterBusy' : 'AwaitingPermit',
      message: shorten(`${wait.message}.`),
    };
  };
}
