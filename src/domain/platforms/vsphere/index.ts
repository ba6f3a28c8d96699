// vSphere: its checks of failure domains and vCenters, and its impact. `cloud-conf.ts` has stage 2.

import { cloudFinding } from '../../cloud-conf/rules.ts';
import { sourceOf } from '../../cloud-conf/source.ts';
import type { ClusterDocument } from '../../cluster/document.ts';
import type { Finding } from '../../findings/finding.ts';
import { quote } from '../../findings/wording.ts';
import { formatPath, listAt, objectsAt, sameJson, sortedKeys, textAt, textsAt, valueAt } from '../../json/value.ts';
import { hasFeature, targetOf } from '../../releases/releases.ts';
import { machineNetworks, nodeDNSIP, onPremises, onPremisesStatus } from '../on-premises.ts';
import { type CloudProvider, frozenStatus, type Platform, type RenderContext, type SpecImpact } from '../platform.ts';
import { platformOf, traitsOfPlatform } from '../traits.ts';
import { ccmConfig, DOMAINS, VSPHERE_FILES, VSPHERE_SPEC } from './cloud-conf.ts';
import { fromInstallConfig } from './install-config.ts';
import { vCenterTransitions, vSphereSpec } from './schema.ts';

const { writable = [] } = traitsOfPlatform('VSphere');
const VCENTERS = [...VSPHERE_SPEC, 'vcenters'];

const cloudProvider: CloudProvider = {
  checkInfrastructure: checkDomains,
  ccmConfig,
  nodesNeedFile: true,
  files: VSPHERE_FILES,
  userIsCredential: true,
  dialect:
    /^[ \t]*(?:\[VirtualCenter\b|(?:insecure-flag|default-datastore)[ \t]*=|insecureFlag:|secretName: "?vsphere-)|^vcenter:\s+\S+:\s+(?:server|datacenters):/im,
  recognise: (conf) => ('vcenter' in conf || 'global' in conf ? {} : undefined),
};

export const vSphere: Platform = {
  ...onPremises('vsphere'),
  title: 'vSphere',
  spec: vSphereSpec,
  status: onPremisesStatus({ machineNetworks, nodeDNSIP }),
  specRules: vCenterTransitions,
  specImpact,
  changeRules: [...frozenStatus('vsphere', 'loadBalancer.type'), checkVCenterCount],
  cloudProvider,
  fromInstallConfig,
};

function hasDay2Gate(document: ClusterDocument): boolean {
  return hasFeature(targetOf(document), 'VSphereMultiVCenterDay2');
}

function specImpact(before: ClusterDocument, after: ClusterDocument): SpecImpact[] {
  // Where the source is managed, the rendered files show the change.
  if (sourceOf(after).managed || platformOf(after.infrastructure) !== 'VSphere') return [];
  const paths = writable.map((field) => [...VSPHERE_SPEC, field]);
  if (paths.every((path) => sameJson(valueAt(before, path), valueAt(after, path)))) return [];
  const message = 'Stage 2 is made from these fields. If it changes,';
  return [{ effect: hasDay2Gate(after) ? 'nodes-reboot' : 'pods-restart', path: VSPHERE_SPEC, message }];
}

function checkVCenterCount(before: ClusterDocument, after: ClusterDocument): Finding[] {
  const was = (listAt(before, ...VCENTERS) ?? []).length;
  const wanted = (listAt(after, ...VCENTERS) ?? []).length;
  if (was === 0 || wanted === 0 || was === wanted || hasDay2Gate(after)) return [];
  const message = `The number of vCenters would go from ${was} to ${wanted}, which needs the gate VSphereMultiVCenterDay2. Keep it at ${was}.`;
  return [cloudFinding('vsphere-vcenter-count', formatPath(VCENTERS), message)];
}

/** Serialises what decides the hardware of a domain's machines. Host groups divide one compute cluster into zones. */
function placeOf(domain: unknown): string {
  const topology = ['datacenter', 'computeCluster', 'datastore'].map((key) => textAt(domain, 'topology', key));
  const pool = textAt(domain, 'topology', 'resourcePool') ?? `${topology[1]}/Resources`;
  const hosts = sortedKeys(valueAt(domain, ['zoneAffinity', 'hostGroup']));
  const networks = textsAt(domain, 'topology', 'networks').sort();
  return JSON.stringify([textAt(domain, 'server'), topology, pool.replace('//', '/'), networks, hosts]);
}

/** Compares the failure domains with the vCenters and each other. OpenShift does so only during installation. */
function checkDomains({ document, report }: RenderContext): void {
  const vcenters = objectsAt(document, ...VSPHERE_SPEC, 'vcenters');
  const datacenters = new Map(vcenters.map((each) => [textAt(each, 'server') ?? '', textsAt(each, 'datacenters')]));
  const [zones, places] = [new Map<string, string>(), new Map<string, string>()];
  for (const [index, domain] of (listAt(document, ...DOMAINS) ?? []).entries()) {
    const at = (...path: string[]): string => formatPath([...DOMAINS, index, ...path]);
    const [name = '', server = '', region, zone] = ['name', 'server', 'region', 'zone'].map((key) =>
      textAt(domain, key),
    );
    const datacenter = textAt(domain, 'topology', 'datacenter');
    if (!datacenters.has(server)) {
      const message = `${quote(server)} is not in vcenters, which crashes stage 2. Add it there, or correct the server.`;
      report.refuse('vsphere-unknown-vcenter', at('server'), message);
    } else if (datacenter && !datacenters.get(server)?.includes(datacenter)) {
      const message = `The failure domain ${quote(name)} uses the datacenter ${quote(datacenter)}, which the vCenter ${quote(server)} does not list, so volumes may not be found there. Add it to that vCenter's datacenters, or correct it here.`;
      report.warn('failure-domain-topology', at('topology', 'datacenter'), message);
    }
    const [tags, place] = [`region ${quote(region)} and zone ${quote(zone)}`, placeOf(domain)];
    if (zones.has(tags)) {
      const message = `The failure domains ${quote(zones.get(tags))} and ${quote(name)} both have ${tags}, so pods and volumes cannot tell them apart. Give each its own zone.`;
      // The finding points at the list, so that its key stays the same when an earlier entry is removed.
      report.refuse('hazard-vsphere-zone', formatPath(DOMAINS), message, [zones.get(tags), name].sort().join(' '));
    } else zones.set(tags, name);
    if (places.has(place)) {
      const message = `The failure domains ${quote(places.get(place))} and ${quote(name)} have the same topology, so they fail together. Give each its own compute cluster or host group.`;
      report.warn('failure-domain-topology', at('topology'), message);
    } else places.set(place, name);
  }
}
