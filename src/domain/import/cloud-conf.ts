import { DEFAULT_AZURE_CLOUD } from '../cloud/facts.ts';
import { isObject, type JsonObject } from '../json.ts';

/** Where the installer puts cloud.conf. */
export const INSTALLER_SOURCE = { name: 'cloud-provider-config', key: 'config' };

const CONF_NAME = /\.(?:conf|ini)$/i;
const INI_SECTION = /^\[\s*[A-Za-z][\w-]*(?:\s+"[^"]*")?\s*\]\s*(?:[#;].*)?$/;
/** cloud.conf may spell these in any case, Infrastructure in only one. */
const AZURE_CLOUDS = ['Public', 'USGovernment', 'China', 'German', 'Stack'].map((name) => `Azure${name}Cloud`);
const AZURE_KEYS = ['cloud', 'tenantId', 'subscriptionId', 'resourceGroup', 'location', 'vnetName'];

/** By its name, or because it opens with an INI section. */
export function isConfFile(name: string | undefined, text: string): boolean {
  const firstLine = /^[^\S\r\n]*[^\s#;].*/m.exec(text)?.[0] ?? '';
  return CONF_NAME.test(name ?? '') || INI_SECTION.test(firstLine.trim());
}

/** The platform status that the keys of a JSON or YAML cloud.conf give away. */
export function platformOfKeys(conf: unknown): JsonObject | undefined {
  if (!isObject(conf) || 'kind' in conf) return undefined;
  if ('prismCentral' in conf) return { type: 'Nutanix' };
  if ('vcenter' in conf || 'global' in conf) return { type: 'VSphere' };
  if (!AZURE_KEYS.some((key) => key in conf)) return undefined;
  const cloud = typeof conf.cloud === 'string' && conf.cloud ? conf.cloud : DEFAULT_AZURE_CLOUD;
  const cloudName = AZURE_CLOUDS.find((name) => name.toLowerCase() === cloud.toLowerCase()) ?? cloud;
  return { type: 'Azure', azure: { cloudName } };
}
