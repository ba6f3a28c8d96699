// Checks the cluster-wide Proxy and its trust bundle: what the network operator would refuse, and what would not work.

import { asRange, contains, isAddress, parseCidr } from '../../addresses/cidr.ts';
import { CLOUD_RULES } from '../../cloud-conf/rules.ts';
import { REDACTED } from '../../cloud-conf/secrets.ts';
import { sourceNameIn } from '../../cloud-conf/source.ts';
import { dnsSubdomain } from '../../cluster/formats.ts';
import { objectOf, SOURCE_NAMESPACE } from '../../cluster/refs.ts';
import {
  type Finding,
  type Findings,
  findingFactory,
  joinFindings,
  memberOf,
  ruleTable,
} from '../../findings/finding.ts';
import { quote } from '../../findings/wording.ts';
import { hostnameOf, portOf, requestUri } from '../../formats/go-url.ts';
import { readCertificates, unreadCertificate } from '../../formats/pem.ts';
import { type JsonObject, objectsAt, sameJson, textAt, textsAt } from '../../json/value.ts';
import { embeddingFault } from '../../nodes/files.ts';
import { SPEC } from '../../platforms/platform.ts';
import { renderTarget } from '../cloud-config/objects.ts';
import type { CheckInput, CheckResult } from '../kind.ts';
import { BUNDLE_PATH, bundleNameIn, bundleObjects, certificatesIn, PROXY, URL_FIELDS } from './objects.ts';
import {
  clusterRanges,
  installedEntries,
  type ProxyStatus,
  proxySpecAfter,
  proxyStatusOf,
  rangesPath,
} from './status.ts';

export const PROXY_RULES = ruleTable({
  operator: {
    'proxy-url': 'The network operator refuses this URL.',
    'proxy-url-host': 'The URL has no host.',
    'proxy-redacted': 'The URL is a redacted copy.',
    'proxy-no-proxy': '`noProxy` has a malformed entry, or there is no proxy.',
    'proxy-no-proxy-ineffective': 'An entry is accepted, but may match nothing.',
    'proxy-platform-server': 'A vCenter or Prism Central would be reached through the proxy.',
    'proxy-trusted-ca': '`trustedCA` may name a ConfigMap that is missing.',
    'proxy-unknown': 'The Proxy is not reported, and behind one this change reboots nodes.',
    'trust-bundle-name': '`trustedCA` names no ConfigMap that can hold the trust bundle.',
    'trust-bundle-pem': 'The trust bundle holds more than PEM certificates.',
    'trust-bundle-expired': 'A certificate has expired.',
  },
  hazard: {
    'hazard-proxy-host': 'Something else in a proxy URL would be taken for its host.',
  },
});

const proxyFinding = findingFactory({
  ...PROXY_RULES,
  'hazard-unread-certificate': CLOUD_RULES['hazard-unread-certificate'],
  'hazard-unrenderable': CLOUD_RULES['hazard-unrenderable'],
});

/** Runs every check of the two parts, and works out the Proxy's status where its spec is known. */
export function checkProxy(input: CheckInput): CheckResult<'noProxy'> {
  const { document, live, applied, previous } = input;
  const [wanted, whole] = [document.proxy?.spec, proxySpecAfter(document, [applied, previous], live)];
  const status = whole && proxyStatusOf(whole, [...installedEntries(document, live), ...clusterRanges(document, live)]);
  return {
    ...joinFindings(
      wanted && whole ? checkProxySpec(wanted, whole) : {},
      checkTrustBundle(input),
      status ? { warnings: checkPlatformServers(status, input) } : checkUnreportedProxy(input),
    ),
    hadHazard(hazard) {
      const earlier = [previous, applied, live];
      if (hazard.rule !== 'hazard-proxy-host')
        return memberOf(earlier.flatMap((each) => bundleHazards(each?.trustBundle)))(hazard);
      // A finding's key cannot hold the URL, which may have a password in it, so the URLs themselves are compared.
      const path = hazard.path.split('.');
      return earlier.some((each) => textAt(each, ...path) === textAt(document, ...path));
    },
    // The network operator is Degraded while the Proxy names a ConfigMap that does not exist.
    prerequisites: bundleObjects(document),
    objects: document.proxy?.spec ? [objectOf(PROXY, { spec: document.proxy.spec })] : [],
    rendered: status ? { noProxy: status.noProxy } : {},
  };
}

const NO_PROXY = 'proxy.spec.noProxy';
const SCHEMES = { httpProxy: ['http'], httpsProxy: ['http', 'https'] };

/** Explains a typo that makes Go take another part of the URL for the host, which ends at the first "/" or "?". */
function mistakenHost(text: string, host: string): string | undefined {
  if (/^https?$/i.test(hostnameOf(host)))
    return 'The scheme is there twice, so the second is taken for the host. Remove one.';
  if (!/^[^/]*\/\/[^/?]*[/?].*@/s.test(text)) return undefined;
  return 'A "/" or "?" comes before the "@", so a part of the login is taken for the host. Percent-encode it.';
}

/** No message quotes the URL, since it may hold a password. */
function checkUrl(text: string | undefined, path: string, schemes: string[]): Partial<Findings> {
  if (text === undefined) return {};
  if (text.includes(REDACTED)) {
    const message = `${REDACTED} stands for a password that was left out. Put the password in its place.`;
    return { errors: [proxyFinding('proxy-redacted', path, message)] };
  }
  const refuse = (message: string): Partial<Findings> => ({ errors: [proxyFinding('proxy-url', path, message)] });
  if (!schemes.some((scheme) => text.toLowerCase().startsWith(`${scheme}:`))) {
    return refuse(`Start the URL with ${schemes.map((scheme) => `${scheme}://`).join(' or ')}.`);
  }
  const url = requestUri(text);
  if (!url) return refuse('This is not a URL. Look for white space, and percent-encode the signs in a password.');
  const port = Number(portOf(url.host) || 80);
  if (port < 1 || port > 65_535) return refuse('Give a port from 1 to 65535.');
  const mistaken = !path.includes('readinessEndpoints') && mistakenHost(text, url.host);
  if (mistaken)
    return { errors: [proxyFinding('hazard-proxy-host', path, `Nothing could reach the proxy. ${mistaken}`)] };
  const message =
    'The operator accepts this URL, but it names no host, so nothing can connect. Write SCHEME://HOST:PORT.';
  return hostnameOf(url.host) ? {} : { warnings: [proxyFinding('proxy-url-host', path, message)] };
}

function checkNoProxyEntry(written: string): Partial<Findings> {
  const entry = written.trim();
  const shown = entry.includes('@') ? 'An entry' : quote(entry);
  const isRange = isAddress(entry) || parseCidr(entry) !== undefined;
  if (!isRange && !dnsSubdomain.safeParse(entry.replace(/^\.|\.$/g, '')).success) {
    const message = entry
      ? `${shown} is no address, range or lower-case DNS name. Give no port or scheme, and write ".example.com" for a whole domain; "*" can only stand alone.`
      : 'An entry is empty. Remove the extra comma.';
    return { errors: [proxyFinding('proxy-no-proxy', NO_PROXY, message, shown)] };
  }
  const fault =
    (entry !== written && 'has white space around it, which reaches the nodes, where not every program ignores it') ||
    (!isRange && /^[\d.]+$/.test(entry) && 'is no address, and passes only as a name that nothing has');
  if (!fault) return {};
  return { warnings: [proxyFinding('proxy-no-proxy-ineffective', NO_PROXY, `${shown} ${fault}. Correct it.`, shown)] };
}

/** Checks the fields that the document sets. `whole` also has the fields that the cluster keeps. */
function checkProxySpec(spec: JsonObject, whole: JsonObject): Findings {
  const noProxy = textAt(spec, 'noProxy');
  const alone = textAt(whole, 'noProxy') && !URL_FIELDS.some((field) => textAt(whole, field));
  const message = 'The operator refuses noProxy without httpProxy or httpsProxy. Set one, or set noProxy to "".';
  return joinFindings(
    ...URL_FIELDS.map((field) => checkUrl(textAt(spec, field), `proxy.spec.${field}`, SCHEMES[field])),
    ...textsAt(spec, 'readinessEndpoints').map((url, i) =>
      checkUrl(url, `proxy.spec.readinessEndpoints[${i}]`, SCHEMES.httpsProxy),
    ),
    { errors: alone ? [proxyFinding('proxy-no-proxy', NO_PROXY, message)] : [] },
    ...(noProxy && noProxy !== '*' ? [...new Set(noProxy.split(','))].map(checkNoProxyEntry) : []),
  );
}

/** The installer writes this name where it was given no vCenter. */
const NO_VCENTER = 'vcenterplaceholder';

/** Returns the title of each vCenter or Prism Central, by its host. */
function platformServers(source: unknown): Map<string, string> {
  const vcenters = objectsAt(source, ...SPEC, 'vsphere', 'vcenters').map((each) => textAt(each, 'server'));
  const named = [
    ...vcenters.map((host) => [host, 'the vCenter'] as const),
    [textAt(source, ...SPEC, 'nutanix', 'prismCentral', 'address'), 'Prism Central'] as const,
  ];
  return new Map(named.flatMap(([host, title]) => (host && host !== NO_VCENTER ? [[host.toLowerCase(), title]] : [])));
}

/** Matches a noProxy entry as Go does. A name covers its subdomains too, and with a leading dot only those. */
function covers(entry: string, host: string): boolean {
  if (entry === '*') return true;
  if (!isAddress(host)) return entry.startsWith('.') ? host.endsWith(entry) : `.${host}`.endsWith(`.${entry}`);
  const [range, address] = [entry, host].map((text) => parseCidr(asRange(text) ?? ''));
  return Boolean(range && address && contains(range, address));
}

/** Warns of the platform's own servers that noProxy does not cover. The operator does not add them itself. */
function checkPlatformServers({ httpsProxy, noProxy }: ProxyStatus, { document, live }: CheckInput): Finding[] {
  if (!httpsProxy || !document.proxy?.spec) return [];
  const servers = [document, live].map(platformServers).find(({ size }) => size > 0) ?? [];
  const entries = noProxy.split(',').map((entry) => entry.trim().toLowerCase());
  return [...servers]
    .filter(([host]) => !entries.some((entry) => entry && covers(entry, host)))
    .map(([host, title]) => {
      const message = `It does not cover ${title} ${quote(host)}, so requests for machines and volumes go through the proxy. Add it, unless that is meant.`;
      return proxyFinding('proxy-platform-server', 'proxy.spec.noProxy', message, host);
    });
}

/** Warns that new ranges may reboot the nodes, where the Proxy is neither managed nor reported. */
function checkUnreportedProxy({ document, live }: CheckInput): Partial<Findings> {
  const running = clusterRanges(live);
  if (running.length === 0 || sameJson(running.sort(), clusterRanges(document, live).sort())) return {};
  const message = `The agent does not report the Proxy. If the cluster has one, the new ranges change its noProxy, and every node drains and reboots in turn. Renew the agent and its manifest to find out.`;
  return { warnings: [proxyFinding('proxy-unknown', rangesPath(document), message)] };
}

const NAME_PATH = 'proxy.spec.trustedCA.name';

function checkCertificates(pem: string): Findings {
  const blocks = readCertificates(pem);
  const none = 'It holds no PEM certificate. Each starts with a line -----BEGIN CERTIFICATE-----, not indented.';
  const faults = blocks.length > 0 ? blocks.filter((block) => typeof block === 'string') : [none];
  const warnings = blocks.flatMap((block, i) => {
    if (typeof block === 'string' || block.expires.getTime() > Date.now()) return [];
    const message = `Certificate ${i + 1}, ${quote(block.subject)}, expired on ${block.expires.toISOString().slice(0, 10)}, so nothing that it signed is trusted. Replace or remove it.`;
    return proxyFinding('trust-bundle-expired', BUNDLE_PATH, message, block.subject);
  });
  if (faults.length === 0 && !/-----END CERTIFICATE-----[ \t]*(?:\r?\n)?$/.test(pem)) {
    const message = 'Text or an empty line follows the last certificate, which the operator may refuse. Remove it.';
    warnings.push(proxyFinding('trust-bundle-pem', BUNDLE_PATH, message));
  }
  return { errors: faults.slice(0, 1).map((fault) => proxyFinding('trust-bundle-pem', BUNDLE_PATH, fault)), warnings };
}

function bundleHazards(trustBundle: unknown): Finding[] {
  const pem = certificatesIn(trustBundle) ?? '';
  // `checkCertificates` already refuses a bundle in which no block starts its line.
  const [fault, unread] = [embeddingFault(pem), /^-----BEGIN /m.test(pem) && unreadCertificate(pem)];
  return [
    ...(fault ? [proxyFinding('hazard-unrenderable', BUNDLE_PATH, fault.message, fault.sort)] : []),
    ...(unread ? [proxyFinding('hazard-unread-certificate', BUNDLE_PATH, unread)] : []),
  ];
}

function nameFault({ document }: CheckInput, name: string | undefined): string | undefined {
  if (!name) return 'The trust bundle goes to the ConfigMap that this names. Set it, usually to user-ca-bundle.';
  const copy = renderTarget(document);
  const taken = [sourceNameIn(document.infrastructure), copy?.namespace === SOURCE_NAMESPACE && copy.name];
  return taken.includes(name)
    ? `${quote(name)} holds the cloud config. Give the trust bundle another name.`
    : undefined;
}

function checkTrustBundle(input: CheckInput): Partial<Findings> {
  const { document, live } = input;
  const name = bundleNameIn(document.proxy);
  if (name && !dnsSubdomain.safeParse(name).success) {
    return { errors: [proxyFinding('trust-bundle-name', NAME_PATH, `No ConfigMap can be named ${quote(name)}.`)] };
  }
  if (document.trustBundle?.data) {
    const fault = nameFault(input, name);
    const errors = fault ? [proxyFinding('trust-bundle-name', NAME_PATH, fault)] : [];
    return joinFindings({ errors }, checkCertificates(certificatesIn(document.trustBundle) ?? ''), {
      errors: bundleHazards(document.trustBundle),
    });
  }
  if (!name || !live?.proxy || name === bundleNameIn(live.proxy)) return {};
  const message = `The network operator is Degraded unless ConfigMap ${quote(name)} exists in ${SOURCE_NAMESPACE}. Check that it does, or add trustBundle.`;
  return { warnings: [proxyFinding('proxy-trusted-ca', NAME_PATH, message)] };
}
