import { INSTALLER_SOURCE, OBSERVED, objectOf } from '../../cluster/refs.ts';
import { quote } from '../../findings/wording.ts';
import { formatPath, objectAt, present, sameJson, textAt } from '../../json/value.ts';
import { SPEC } from '../../platforms/platform.ts';
import { optional } from '../../schema/define.ts';
import { type ImpactInput, type KindImpact, type ManagedKind, reason } from '../kind.ts';
import { layOver } from '../network/merge.ts';
import { checkInstallFacts } from './check.ts';
import { infrastructure } from './schema.ts';
import { type Domains, disruptedDomains, domainsIn, FAILURE_DOMAINS, platformKeyIn, writableSpec } from './writable.ts';

/** The operators read Infrastructure to make cloud.conf, so `cloud-config/` runs most of its checks and its impact. */
export const infrastructureKind: ManagedKind<'infrastructure'> = {
  schemas: {
    infrastructure: optional(infrastructure, 'Infrastructure.config.openshift.io: the platform and its install facts.'),
  },
  ratchets: true,
  pasted: { infrastructure: [] },
  rules: {},
  ruleOfSchemaError: () => undefined,
  check({ document, live, applied, previous }) {
    const reported = { infrastructure: objectAt(live, 'infrastructure') };
    const baseline = [reported, applied, previous].find((source) => source?.infrastructure);
    const spec = writableSpec(document);
    return {
      errors: baseline ? checkInstallFacts(baseline, document) : [],
      warnings: [],
      prerequisites: [],
      objects: spec ? [objectOf(OBSERVED.infrastructure, { spec })] : [],
      rendered: {},
    };
  },
  managedParts: (document) => (document.infrastructure ? ['infrastructure'] : []),
  impact: infrastructureImpact,
  redact: () => ({}),
  redactRendered: (rendered) => rendered,
  adopt: ({ infrastructure }) => ({ infrastructure }),
  manifestReaders: () => ({
    'Infrastructure.config.openshift.io': ({ spec, status }) => ({
      parts: { infrastructure: { spec, status } },
      name: /^https:\/\/api\.([^.]+)\./.exec(textAt(status, 'apiServerURL') ?? '')?.[1],
    }),
  }),
  fromInstallConfig({ platform, topology, installed: { spec, status } }) {
    if (!platform) return present(topology) ? { infrastructure: { status: topology } } : {};
    const { type, key, cloudProvider } = platform;
    const platformSpec = { type, ...(key && { [key]: spec }) };
    return {
      infrastructure: {
        spec: { cloudConfig: cloudProvider ? INSTALLER_SOURCE : undefined, platformSpec },
        status: { ...topology, platformStatus: { type, ...(key && { [key]: status }) } },
      },
    };
  },
  trimImport: () => ({}),
  referenced: () => [],
};

/** The API server merges the list by name, and each domain field by field. */
function mergeDomains(onto: Domains, domains: Domains): Domains {
  const merged = [...domains].map(([name, domain]) => [name, layOver(onto.get(name) ?? {}, domain)] as const);
  return new Map([...onto, ...merged]);
}

/** Returns the cluster's failure domains before the change and after it. */
function domainsAround({ before, after, live }: ImpactInput): [Domains, Domains] {
  const [had, wanted] = [domainsIn(before?.document.infrastructure), domainsIn(after.document.infrastructure)];
  // Without a report, the cluster may already have the newly listed domains, with any values.
  if (before && had.size === 0 && !live?.infrastructure)
    return [new Map([...wanted.keys()].map((name) => [name, {}])), wanted];
  const present = mergeDomains(domainsIn(live?.infrastructure), had);
  const original = live?.original?.infrastructure;
  // A domain that leaves the document goes back to its original. Where the agent reports none, it counts as removed.
  const next = mergeDomains(
    original ? domainsIn(original) : new Map([...present].filter(([name]) => !had.has(name))),
    wanted,
  );
  for (const [name, domain] of present)
    if (had.has(name) && sameJson(had.get(name), wanted.get(name))) next.set(name, domain);
  return [present, next];
}

/** Predicts which control-plane machines are replaced because their failure domain changes. */
function infrastructureImpact(input: ImpactInput): KindImpact {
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
