// `proxy` and `trustBundle`: their schemas, the redaction of their secrets, and their import.

import { z } from 'zod';
import { REDACTED } from '../../cloud-conf/secrets.ts';
import type { ClusterDocument } from '../../cluster/document.ts';
import { textUpTo } from '../../cluster/formats.ts';
import { isOfKind, KINDS, SOURCE_NAMESPACE } from '../../cluster/refs.ts';
import { type JsonObject, MAX_CONFIG_MAP_BYTES, mapTexts, present, sameJson, textAt } from '../../json/value.ts';
import type { Rendered } from '../../model/verdict.ts';
import { optional, required, text, texts } from '../../schema/define.ts';
import type { ImportedObject, InstallConfig, ManagedKind, ManifestReaders } from '../kind.ts';
import { checkProxy, PROXY_RULES } from './check.ts';
import { proxyImpact } from './impact.ts';
import { BUNDLE_KEY, bundleNameIn, bundleRef, INSTALLER_BUNDLE_NAME, isConfigured, URL_FIELDS } from './objects.ts';

/** Linux refuses to start a program with an environment variable longer than this. */
const MAX_NO_PROXY = 128 * 1024;

const trustedCA = z.strictObject({ name: optional(text, "The ConfigMap's name.") });

const spec = z.strictObject({
  httpProxy: optional(text, 'The URL of the proxy for HTTP. Empty means none.'),
  httpsProxy: optional(text, 'The URL of the proxy for HTTPS. Empty means none.'),
  noProxy: optional(textUpTo(MAX_NO_PROXY), 'The names, addresses and ranges to reach directly, separated by commas.', {
    typeHint: 'Write one text, with commas between the entries.',
  }),
  readinessEndpoints: optional(texts, 'URLs that must answer through the proxy before the operator accepts it.'),
  trustedCA: optional(trustedCA, 'The ConfigMap in openshift-config with further certificates to trust.'),
});

const proxy = z.strictObject({ spec: optional(spec, 'Only the fields that you want to set.') });

const files = z.strictObject({ [BUNDLE_KEY]: required(textUpTo(MAX_CONFIG_MAP_BYTES), 'The certificates, as PEM.') });

const trustBundle = z.strictObject({ data: optional(files, "The ConfigMap's one file.") });

export const proxyKind: ManagedKind<'proxy' | 'trustBundle', 'noProxy'> = {
  schemas: {
    proxy: optional(proxy, 'Proxy.config.openshift.io: the cluster-wide proxy.', { confidential: true }),
    trustBundle: optional(trustBundle, 'The ConfigMap in openshift-config that trustedCA names.', {
      confidential: true,
    }),
  },
  ratchets: false,
  pasted: { proxy: ['status'], trustBundle: [] },
  rules: PROXY_RULES,
  ruleOfSchemaError: () => undefined,
  check: checkProxy,
  managedParts: ({ proxy, trustBundle }) => [
    ...(proxy?.spec ? (['proxy'] as const) : []),
    ...(trustBundle?.data ? (['trustBundle'] as const) : []),
  ],
  impact: proxyImpact,
  redact,
  redactRendered,
  adopt: ({ proxy, trustBundle }) => ({ proxy: isConfigured(proxy) ? { spec: proxy?.spec } : undefined, trustBundle }),
  manifestReaders,
  fromInstallConfig,
  trimImport,
  referenced: ({ proxy }) => [bundleRef(bundleNameIn(proxy))],
};

type Parts = Pick<ClusterDocument, 'proxy' | 'trustBundle'>;

/** Hides all up to the last "@", so that a malformed URL is covered too. A user with no password may be a token. */
const withoutPassword = (text: string): string => text.replace(/^(\w+:\/\/)?([^:@]*:)?.*@/s, `$1$2${REDACTED}@`);

const withoutKeys = (text: string): string => (text.includes('PRIVATE KEY') ? REDACTED : text);

/** Redacts every string, since a report has the URLs in `status` too, and a pasted object has them in an annotation. */
function redact({ proxy, trustBundle }: Parts): Parts {
  return {
    ...(proxy && { proxy: mapTexts(proxy, withoutPassword) }),
    ...(trustBundle && { trustBundle: mapTexts(trustBundle, withoutKeys) }),
  };
}

function redactRendered(rendered: Rendered): Rendered {
  const objects = rendered.objects.map((each) =>
    isOfKind(each, KINDS.proxy) ? mapTexts(each, withoutPassword) : each,
  );
  return { ...rendered, objects };
}

function manifestReaders(objects: unknown[]): ManifestReaders {
  const bundleName = bundleNameIn(objects.find((each) => textAt(each, 'kind') === 'Proxy')) ?? INSTALLER_BUNDLE_NAME;
  return {
    'Proxy.config.openshift.io': ({ spec }) =>
      isConfigured({ spec })
        ? { parts: { proxy: { spec } } }
        : { omitted: [{ path: '', reason: 'it names no proxy and no certificates' }] },
    ConfigMap({ metadata, data }) {
      const [name, namespace = SOURCE_NAMESPACE] = [textAt(metadata, 'name'), textAt(metadata, 'namespace')];
      return name === bundleName && namespace === SOURCE_NAMESPACE ? { parts: { trustBundle: { data } } } : {};
    },
  };
}

/** The installer names the certificates in the Proxy only if there is a proxy, or their policy is Always. */
function fromInstallConfig({ config }: InstallConfig): JsonObject {
  const spec = config.at('proxy').pick(...URL_FIELDS, 'noProxy');
  const isNamed = config.take('additionalTrustBundlePolicy') === 'Always' || present(spec);
  const certificates = config.take('additionalTrustBundle');
  if (certificates && isNamed) spec.trustedCA = { name: INSTALLER_BUNDLE_NAME };
  return { proxy: present(spec) && { spec }, trustBundle: certificates && { data: { [BUNDLE_KEY]: certificates } } };
}

/** Replaces passwords with a marker, so that the document is refused until they are put back. */
function trimImport(parts: JsonObject): ImportedObject {
  const kept = redact(parts);
  const omitted = Object.entries(kept)
    .filter(([part, shown]) => !sameJson(shown, parts[part]))
    .map(([path]) => ({ path, reason: `credentials and keys are never kept; see ${REDACTED}` }));
  if (!parts.trustBundle || bundleNameIn(parts.proxy)) return { parts: kept, omitted };
  const unnamed = { path: 'trustBundle', reason: 'no Proxy names these certificates in trustedCA' };
  return { parts: { ...kept, trustBundle: undefined }, omitted: [...omitted, unnamed] };
}
