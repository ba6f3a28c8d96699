import { checkFacts, installFacts } from '../../domain/cloud/facts.ts';
import type { ClusterDocument, Observed } from '../../domain/document.ts';
import { isWindowOpen } from '../../domain/fleet/window.ts';
import { KINDS, type Kind, refOf } from '../../domain/install/kinds.ts';
import { isObject, type JsonObject } from '../../domain/json.ts';
import { checkAgainstLive } from '../../domain/network/live.ts';
import type { Bundle } from '../../domain/protocol.ts';
import { type Problem, shorten } from '../problem.ts';

export function specIn(bundle: Bundle, kind: Kind): { spec: JsonObject } | undefined {
  const spec = bundle.objects.find((object) => refOf(object)?.kind === kind)?.spec;
  return isObject(spec) ? { spec } : undefined;
}

/** A bare cluster Network brings an operator object too, which must not read as one with every setting removed. */
function networksIn(bundle: Bundle): Pick<ClusterDocument, 'network' | 'operatorNetwork'> {
  const operatorNetwork = bundle.parts.includes('operatorNetwork') ? specIn(bundle, KINDS.operatorNetwork) : undefined;
  return { network: specIn(bundle, KINDS.network), operatorNetwork };
}

/** The last check before a new revision: the hub judged it by a report that may be old, or of another cluster. */
export function refusals(bundle: Bundle, live: Observed, applied: Bundle | undefined): Problem[] {
  const wanted = { ...networksIn(bundle), waive: bundle.waive, release: bundle.release };
  const found = {
    InstallFactsMismatch: checkFacts(bundle.facts, installFacts(live.infrastructure)),
    UnsafeChange: checkAgainstLive(wanted, live, applied && networksIn(applied)),
  };
  return Object.entries(found).flatMap(([reason, findings]) =>
    findings.map(({ rule, path, message }) => ({
      reason,
      message: shorten(`Revision ${bundle.revision} is not applied: ${rule} at ${path}: ${message}`),
      lasting: true,
    })),
  );
}

export function mustWaitForWindow(bundle: Bundle, applied: Bundle | undefined, now: Date): boolean {
  if (!bundle.maintenanceWindow) return false;
  // After a restore the hub has counted reboots from an older revision than the one that this cluster runs.
  const confChanges = Boolean(applied?.cloudConf && bundle.cloudConf) && applied?.cloudConf !== bundle.cloudConf;
  const reboots = confChanges || bundle.rebootRevision > Math.min(applied?.revision ?? 0, bundle.revision - 1);
  return reboots && !isWindowOpen(bundle.maintenanceWindow, now);
}
