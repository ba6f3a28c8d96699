// The string formats that kube-apiserver checks, in OpenAPI schemas and in CEL rules.
import { type Cidr, isAddress, parseCidr } from '../addresses/cidr.ts';
import { isRequestUri } from './go-url.ts';

/** Parses a range as CEL's `isCIDR` does: no padded numbers, and no IPv4 written as IPv6. Host bits may be set. */
export function celCidr(text: string): Cidr | undefined {
  const cidr = /\/0\d/.test(text) ? undefined : parseCidr(text);
  const mapped = cidr && (cidr.mapped || (cidr.family === 6 && cidr.address >> 32n === 0xffffn));
  return mapped ? undefined : cidr;
}

/** Parses an address as CEL's `isIP` does, into a range of that one address. */
export function celIp(text: string): Cidr | undefined {
  return celCidr(`${text}/${text.includes(':') ? 128 : 32}`);
}

export function celIpFamily(text: string): 4 | 6 | undefined {
  return celIp(text)?.family;
}

/** The OpenAPI formats `cidr` and `ipv4` keep an old Go parser, which lets any number start with zeros. */
function unpadded(text: string): string {
  return text.replace(/(?<![\da-f])0+(?=[\da-f])/gi, '');
}

export function isCidrFormat(text: string): boolean {
  return parseCidr(unpadded(text)) !== undefined;
}

const HOST_CHARACTER = String.raw`[\d\p{S}\p{L}]`;
const SINGLE_LABEL = new RegExp(`^${HOST_CHARACTER}-?${HOST_CHARACTER}*$`, 'u');
const INNER_LABEL = new RegExp(`^(?!-)(?:${HOST_CHARACTER}|-)+(?<!-)$`, 'u');
const LAST_LABEL = /^\p{L}{2,}$/u;

/** The format `hostname`. A name with no dot may have a hyphen only as its second character. */
function isHostname(text: string): boolean {
  const labels = text.split('.');
  if (Buffer.byteLength(text) > 255 || labels.some((label) => Buffer.byteLength(label) > 63)) return false;
  const last = labels.pop() ?? '';
  if (labels.length === 0) return SINGLE_LABEL.test(last);
  return LAST_LABEL.test(last) && labels.every((label) => INNER_LABEL.test(label));
}

/** Whether the text has any of the formats `hostname`, `ipv4` and `ipv6`. */
export function isHostOrAddress(text: string): boolean {
  return isHostname(text) || isAddress(text.includes('.') ? unpadded(text) : text);
}

type Formats = Readonly<Record<string, (text: string) => boolean>>;

const isLabel = (text: string): boolean => /^(?!-)[a-z\d-]+(?<!-)$/.test(text);
const isSubdomain = (text: string): boolean => text.length <= 253 && text.split('.').every(isLabel);
const isLabelValue = (text: string): boolean => /^(?![_.-])[\w.-]{0,63}(?<![_.-])$/.test(text);
const isUuid = (text: string): boolean => /^[\da-f]{8}(?:-?[\da-f]{4}){3}-?[\da-f]{12}$/i.test(text);
const isDateTime = (text: string): boolean =>
  /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:\d\d)$/i.test(text) && !Number.isNaN(Date.parse(text));

/** The formats of CEL's `format` library. */
export const NAMED_FORMATS: Formats = {
  dns1123Label: (text) => text.length <= 63 && isLabel(text),
  dns1035Label: (text) => text.length <= 63 && isLabel(text) && /^[a-z]/.test(text),
  dns1123Subdomain: isSubdomain,
  labelValue: isLabelValue,
  qualifiedName(text) {
    const [name = '', prefix, ...more] = text.split('/').reverse();
    return name !== '' && isLabelValue(name) && (prefix === undefined || isSubdomain(prefix)) && more.length === 0;
  },
  uri: isRequestUri,
  uuid: isUuid,
  datetime: isDateTime,
};

/** The values of an OpenAPI schema's `format`. */
export const OPENAPI_FORMATS: Formats = {
  cidr: isCidrFormat,
  hostname: isHostname,
  ipv4: (text) => text.includes('.') && isAddress(unpadded(text)),
  ipv6: (text) => text.includes(':') && isAddress(text),
  uri: isRequestUri,
  uuid: isUuid,
  'date-time': isDateTime,
};
