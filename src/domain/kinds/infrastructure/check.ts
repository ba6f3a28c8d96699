import { overlaps } from '../../addresses/cidr.ts';
import type { ClusterDocument } from '../../cluster/document.ts';
import type { Finding } from '../../findings/finding.ts';
import { quote } from '../../findings/wording.ts';
import { formatPath, listAt, sameJson, textAt, valueAt } from '../../json/value.ts';
import { type CloudProvider, type RenderContext, SPEC, STATUS } from '../../platforms/platform.ts';
import { PLATFORMS } from '../../platforms/registry.ts';
import { checkFacts, installFacts, platformOf } from '../../platforms/traits.ts';
import { virtualAddresses } from '../network/subnets.ts';

const COPIED_LISTS = PLATFORMS.flatMap(({ key, copiedLists = [] }) => copiedLists.map((list) => [key as string, list]));

/** Runs the checks of Infrastructure that do not depend on the source ConfigMap's contents. */
export function checkInfrastructure(provider: CloudProvider | undefined, context: RenderContext): void {
  checkPlatformType(provider, context);
  checkUnwritten(context);
  checkSharedAddress(context);
  provider?.checkInfrastructure?.(context);
}

function checkPlatformType(provider: CloudProvider | undefined, { document, source, report }: RenderContext): void {
  const name = platformOf(document.infrastructure);
  const typePath = [...STATUS, 'type'];
  if (!textAt(document, ...typePath)) {
    const wayOut = "Copy status.platformStatus from the cluster's Infrastructure.";
    if (provider && textAt(document, 'infrastructure', 'status', 'platform')) {
      const message = `On ${name} the operators fail with only the deprecated status.platform. ${wayOut}`;
      report.refuse('cloud-platform-status', formatPath(typePath), message);
    } else if (provider || (source.managed && !name)) {
      const assumption = name ? `as for ${name}, with its defaults` : 'with no checks';
      const message = `The status gives no platform, so cloud.conf is rendered ${assumption}. ${wayOut}`;
      report.warn('cloud-platform-status', formatPath(typePath), message);
    }
  }
  const wanted = textAt(document, ...SPEC, 'type');
  if (wanted && wanted !== name) {
    const rule = provider?.typeMismatchRule ?? 'hazard-platform-mismatch';
    const message = `The spec gives the platform as ${quote(wanted)}, but the status as ${quote(String(name))}. Make them agree.`;
    report.refuse(rule, formatPath([...SPEC, 'type']), message, `${wanted} ${name}`);
  }
}

/** The API and ingress may share an address only on a single node, or behind the user's own load balancer. */
function checkSharedAddress({ document, report }: RenderContext): void {
  if (textAt(document.infrastructure, 'status', 'controlPlaneTopology') === 'SingleReplica') return;
  const addresses = virtualAddresses(document).filter(({ isOnNodes }) => isOnNodes);
  const ofApi = addresses.filter(({ path }) => path.includes('apiServerInternalIP'));
  for (const { path, text, cidr } of addresses.filter((each) => !ofApi.includes(each))) {
    if (!ofApi.some((api) => overlaps(api.cidr, cidr))) continue;
    const message = `${quote(text)} is the address of both the API and ingress, so two nodes would claim it. Give each its own, or set loadBalancer.type to UserManaged if your load balancer holds it.`;
    report.refuse('hazard-shared-address', path, message, text);
  }
}

function checkUnwritten({ document, report }: RenderContext): void {
  for (const field of COPIED_LISTS) {
    const wanted = listAt(document, ...SPEC, ...field) ?? [];
    if (wanted.length === 0 || sameJson(wanted, valueAt(document, [...STATUS, ...field]))) continue;
    const message =
      'The agent does not write this field, and the status does not show it in force. Set it in the cluster.';
    report.warn('infrastructure-not-written', formatPath([...SPEC, ...field]), message);
  }
}

/** Refuses changes to what is fixed at installation. A field that either side leaves out is not compared. */
export function checkInstallFacts(before: ClusterDocument, after: ClusterDocument): Finding[] {
  return [
    ...checkFacts(installFacts(after.infrastructure), installFacts(before.infrastructure)),
    ...PLATFORMS.flatMap(({ changeRules = [] }) => changeRules.flatMap((rule) => rule(before, after))),
  ];
}
