// What a change of Infrastructure does to the control plane. What it does through cloud.conf is the cloud config's.
import { quote } from '../../findings/wording.ts';
import { formatPath, sameJson } from '../../json/value.ts';
import { SPEC } from '../../platforms/platform.ts';
import type { ImpactInput, KindImpact } from '../kind.ts';
import { layOver } from '../network/merge.ts';
import { reason } from '../reasons.ts';
import { type Domains, disruptedDomains, domainsIn, FAILURE_DOMAINS, platformKeyIn } from './failure-domains.ts';
import { writableSpec } from './writable.ts';

/** The API server merges the list by name, and each domain field by field. */
function applied(onto: Domains, domains: Domains): Domains {
  const merged = [...domains].map(([name, domain]) => [name, layOver(onto.get(name) ?? {}, domain)] as const);
  return new Map([...onto, ...merged]);
}

/** The cluster's domains before the change and after it. */
function domainsAround({ before, after, live }: ImpactInput): [Domains, Domains] {
  const [had, wanted] = [domainsIn(before?.document.infrastructure), domainsIn(after.document.infrastructure)];
  // With no report, a list that the document comes to set may have these domains in the cluster, with any values.
  if (before && had.size === 0 && !live?.infrastructure)
    return [new Map([...wanted.keys()].map((name) => [name, {}])), wanted];
  const present = applied(domainsIn(live?.infrastructure), had);
  const original = live?.original?.infrastructure;
  // Until the agent reports what it would put back, whatever leaves the document counts as gone.
  const next = applied(
    original ? domainsIn(original) : new Map([...present].filter(([name]) => !had.has(name))),
    wanted,
  );
  for (const [name, domain] of present)
    if (had.has(name) && sameJson(had.get(name), wanted.get(name))) next.set(name, domain);
  return [present, next];
}

export function infrastructureImpact(input: ImpactInput): KindImpact {
  const { before, after, live } = input;
  const key = [after.document, before?.document, live].map((each) => platformKeyIn(each?.infrastructure)).find(Boolean);
  // Without a writable field the object is no longer managed, and stays as it is.
  if (!key || !writableSpec(after.document)) return { reasons: [] };
  const inUse = live?.controlPlaneDomains;
  const reasons = disruptedDomains(...domainsAround(input), inUse).map((name) => {
    const message = inUse
      ? `The Active ControlPlaneMachineSet uses failure domain ${quote(name)}, so the control-plane machines in it are replaced in turn.`
      : `Failure domain ${quote(name)} may change, and no agent has reported the ControlPlaneMachineSet. If that is Active and uses the domain, the control-plane machines in it are replaced in turn.`;
    return reason('nodes-reboot', formatPath([...SPEC, key, FAILURE_DOMAINS]), message);
  });
  return { reasons, ...(reasons.length > 0 && { onPools: [{ pool: 'master', effect: 'nodes-reboot' }] }) };
}
