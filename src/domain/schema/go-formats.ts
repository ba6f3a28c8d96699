import { type Cidr, isAddress, parseCidr } from '../network/cidr.ts';

/** What CEL's `isCIDR` takes: no padded numbers, and no IPv4 range written as IPv6. Host bits may be set. */
export function celCidr(text: string): Cidr | undefined {
  const cidr = /\/0\d/.test(text) ? undefined : parseCidr(text);
  const mapped = cidr && (cidr.mapped || (cidr.family === 6 && cidr.address >> 32n === 0xffffn));
  return mapped ? undefined : cidr;
}

/** The family of what CEL's `isIP` takes. */
export function celIpFamily(text: string): 4 | 6 | undefined {
  return celCidr(`${text}/${text.includes(':') ? 128 : 32}`)?.family;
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

export function utf8Length(text: string): number {
  return new TextEncoder().encode(text).length;
}

/** The format `hostname`. A name with no dot may have a hyphen only as its second character. */
function isHostname(text: string): boolean {
  const labels = text.split('.');
  if (utf8Length(text) > 255 || labels.some((label) => utf8Length(label) > 63)) return false;
  const last = labels.pop() ?? '';
  if (labels.length === 0) return SINGLE_LABEL.test(last);
  return LAST_LABEL.test(last) && labels.every((label) => INNER_LABEL.test(label));
}

/** Any of the formats `hostname`, `ipv4` and `ipv6`. */
export function isHostOrAddress(text: string): boolean {
  return isHostname(text) || isAddress(text.includes('.') ? unpadded(text) : text);
}
