import { formatPath, sameJson, valueAt } from '../json.ts';
import { listAt, textAt } from '../read.ts';
import { quote } from '../wording.ts';
import { platformOf } from './facts.ts';
import { type Context, type Platform, SPEC, STATUS } from './platforms/platform.ts';

const ON_PREMISES_LISTS = ['apiServerInternalIPs', 'ingressIPs', 'machineNetworks'];

/** Lists that an admin may edit in the spec and that operators copy to the status. The agent does not write them. */
const COPIED_LISTS = [
  ...['baremetal', 'openstack', 'vsphere'].flatMap((platform) => ON_PREMISES_LISTS.map((list) => [platform, list])),
  ['ibmcloud', 'serviceEndpoints'],
  ['powervs', 'serviceEndpoints'],
];

/** What holds whether or not the document has the source ConfigMap. */
export function checkInfrastructure(platform: Platform, context: Context): void {
  checkPlatformType(platform, context);
  checkUnwritten(context);
  platform.checkInfrastructure?.(context);
}

function checkPlatformType(platform: Platform, { document, source, report }: Context): void {
  const name = platformOf(document.infrastructure);
  const typePath = [...STATUS, 'type'];
  if (!textAt(document, ...typePath)) {
    const wayOut = "Copy status.platformStatus from the cluster's Infrastructure.";
    if (platform.stage2 && textAt(document, 'infrastructure', 'status', 'platform')) {
      const message = `On ${name} the operators fail with only the deprecated status.platform. ${wayOut}`;
      report.refuse('cloud-platform-status', formatPath(typePath), message);
    } else if (platform.stage2 || (source.managed && !name)) {
      const assumption = name ? `as for ${name}, with its defaults` : 'with no checks';
      const message = `The status gives no platform, so cloud.conf is rendered ${assumption}. ${wayOut}`;
      report.warn('cloud-platform-status', formatPath(typePath), message);
    }
  }
  const wanted = textAt(document, ...SPEC, 'type');
  if (wanted && wanted !== name) {
    report.refuse(
      name === 'AWS' ? 'aws-platform-type' : 'hazard-platform-mismatch',
      formatPath([...SPEC, 'type']),
      `The spec gives the platform as ${quote(wanted)}, but the status as ${quote(String(name))}. Make them agree.`,
    );
  }
}

function checkUnwritten({ document, report }: Context): void {
  for (const field of COPIED_LISTS) {
    const wanted = listAt(document, ...SPEC, ...field) ?? [];
    if (wanted.length === 0 || sameJson(wanted, valueAt(document, [...STATUS, ...field]))) continue;
    const message =
      'The agent does not write this field, and the status does not show it in force. Set it in the cluster.';
    report.warn('infrastructure-not-written', formatPath([...SPEC, ...field]), message);
  }
}
