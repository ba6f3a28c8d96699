// What a hosted control plane or a managed service denies or undoes, although OpenShift itself would take it.
import type { ClusterDocument } from '../cluster/document.ts';
import { type Finding, type Findings, findingFactory, ruleTable } from '../findings/finding.ts';
import { type JsonObject, mergePatch, objectAt, objectsAt, present, sameJson, textAt } from '../json/value.ts';
import { writableSpec } from '../kinds/infrastructure/writable.ts';
import { hostedMigration, isHosted } from '../kinds/network/review.ts';
import { migrationOf } from '../kinds/network/spec.ts';
import type { Observed } from '../model/objects.ts';

export const MANAGED_SERVICE_RULES = ruleTable({
  change: {
    'hosted-denied': 'A hosted control plane denies or ignores this change.',
  },
  hazard: {
    'hazard-aro-cloud-config': 'ARO would keep rewriting this file, and rebooting every node.',
    'hazard-managed-migration': 'ROSA and OpenShift Dedicated deny `spec.migration`.',
  },
});

const finding = findingFactory(MANAGED_SERVICE_RULES);

/** The specs that HyperShift keeps for the HostedCluster, as the agent would write them. */
const HOSTED_SPECS: Record<string, (document: ClusterDocument) => JsonObject | undefined> = {
  network: (document) => objectAt(document, 'network', 'spec'),
  infrastructure: writableSpec,
  proxy: (document) => objectAt(document, 'proxy', 'spec'),
};

interface Input {
  document: ClusterDocument;
  previous?: ClusterDocument;
  live?: Observed;
}

function isUnder(status: JsonObject | undefined, domain: string): boolean {
  const url = textAt(status, 'apiServerURL') ?? '';
  return URL.canParse(url) && new URL(url).hostname.endsWith(`.${domain}`);
}

function isRosaOrDedicated(status: JsonObject | undefined): boolean {
  const tags = objectsAt(status, 'platformStatus', 'aws', 'resourceTags');
  return (
    isUnder(status, 'openshiftapps.com') || tags.some(({ key, value }) => key === 'red-hat-managed' && value === 'true')
  );
}

function checkHosted({ document, previous, live }: Input): Findings {
  // Only a newly enforced value is an error, so that a cluster that is already stuck on one can still be written.
  const isNew = (value: unknown, before: unknown): boolean =>
    document.mode !== 'observe' && !(previous?.mode !== 'observe' && sameJson(value, before));
  const findings: Findings = { errors: [], warnings: [] };
  const wayOut = 'Make the change in the HostedCluster';
  for (const [part, specOf] of Object.entries(HOSTED_SPECS)) {
    const spec = present(specOf(document) ?? {});
    const reported = objectAt(live, part, 'spec');
    if (!spec || (reported && sameJson(mergePatch(reported, spec), reported))) continue;
    const before = previous && specOf(previous);
    const message = reported
      ? `This differs from the cluster's, and a hosted control plane denies any change to it. ${wayOut}, and leave it out here.`
      : `A hosted control plane denies any change to this, so it must be what the cluster has. ${wayOut}.`;
    findings[isNew(spec, before) && (reported || before) ? 'errors' : 'warnings'].push(
      finding('hosted-denied', `${part}.spec`, message),
    );
  }
  const migration = migrationOf(document);
  if (migration) findings[isNew(migration, migrationOf(previous)) ? 'errors' : 'warnings'].push(hostedMigration());
  if (document.cloudConfig?.data || document.cloudConfig?.binaryData) {
    const message = `A hosted control plane makes its own cloud config, and does not read this one. ${wayOut}.`;
    findings.warnings.push(finding('hosted-denied', 'cloudConfig', message));
  }
  return findings;
}

function hazardsOf(document: ClusterDocument, status: JsonObject | undefined, live: Observed | undefined): Finding[] {
  const hazards: Finding[] = [];
  const [migration, running] = [document, live].map((source) =>
    objectAt(source, 'operatorNetwork', 'spec', 'migration'),
  );
  if (migration && !sameJson(migration, running) && isRosaOrDedicated(status)) {
    const message =
      "ROSA and OpenShift Dedicated deny a migration to all but Red Hat's own engineers, cluster admins included, so the whole revision would be rejected. Leave it out, and ask Red Hat's support.";
    hazards.push(finding('hazard-managed-migration', 'operatorNetwork.spec.migration', message));
  }
  const files = Object.values(document.cloudConfig?.data ?? {});
  if (
    files.length > 0 &&
    isUnder(status, 'aroapp.io') &&
    !files.some((file) => /"?disableOutboundSNAT"?\s*:\s*true/.test(file))
  ) {
    const message =
      'ARO rewrites a cloud config in which disableOutboundSNAT is not true, and each rewrite reboots every node. Set it to true, or leave the file to the cluster.';
    hazards.push(finding('hazard-aro-cloud-config', 'cloudConfig.data', message));
  }
  return hazards;
}

/** Infrastructure's status tells the sort of cluster. The reported status counts first, and then the documents'. */
export function checkManagedService(input: Input): Findings & { hadHazard(hazard: Finding): boolean } {
  const { document, previous, live } = input;
  const status = Object.assign(
    {},
    ...[previous, document, live].map((each) => objectAt(each, 'infrastructure', 'status')),
  );
  const hosted = isHosted(status) ? checkHosted(input) : { errors: [], warnings: [] };
  return {
    errors: [...hosted.errors, ...hazardsOf(document, status, live)],
    warnings: hosted.warnings,
    hadHazard: ({ key }) => previous !== undefined && hazardsOf(previous, status, live).some((old) => old.key === key),
  };
}
