// TLS profiles and lists of regular expressions. The API server and the routers have both, but accept different ones.

import { invalidPatterns } from '../../../cel/regex.ts';
import type { KubeObject } from '../../../cluster/document.ts';
import { quote, someOf } from '../../../findings/wording.ts';
import { listAt, objectAt, textAt, textsAt } from '../../../json/value.ts';
import type { ReportAt } from '../declaration.ts';

const PROFILE = ['spec', 'tlsSecurityProfile'];
const CIPHERS = [...PROFILE, 'custom', 'ciphers'];
const PROFILE_FIELDS = ['old', 'intermediate', 'modern', 'custom'];
const HTTP2_CIPHERS = ['ECDHE-RSA-AES128-GCM-SHA256', 'ECDHE-ECDSA-AES128-GCM-SHA256'];
const TLS13_CIPHER = /^TLS_(?:AES|CHACHA20)_/;
const CIPHER_NAME = /^!?[A-Za-z][\w+-]+$/;

const needsTls13 = (object: KubeObject): boolean =>
  textAt(object, ...PROFILE, 'custom', 'minTLSVersion') === 'VersionTLS13';

export function checkApiServerProfile(object: KubeObject, refuse: ReportAt): void {
  const field = textAt(object, ...PROFILE, 'type')?.toLowerCase();
  const given = PROFILE_FIELDS.filter((each) => objectAt(object, ...PROFILE, each));
  const ciphers = textsAt(object, ...CIPHERS);
  if (!field) {
    if (given.length > 0) refuse([...PROFILE, 'type'], `The profile has ${given[0]}, but no type. Set the type too.`);
  } else if (!given.includes(field)) {
    const value = field === 'custom' ? 'with its ciphers and minTLSVersion' : 'as {}';
    refuse(PROFILE, `The API server refuses this type without the field ${quote(field)}. Add it, ${value}.`);
  } else if (field === 'custom' && needsTls13(object)) {
    if (ciphers.length > 0) refuse(CIPHERS, 'The API server takes no ciphers with VersionTLS13. Remove them.');
  } else if (field === 'custom' && !ciphers.some((cipher) => HTTP2_CIPHERS.includes(cipher))) {
    refuse(CIPHERS, `The API server refuses ciphers that HTTP/2 cannot use. Add ${HTTP2_CIPHERS.join(' or ')}.`);
  }
}

export function checkRouterProfile(object: KubeObject, refuse: ReportAt): void {
  if (textAt(object, ...PROFILE, 'type') !== 'Custom') return;
  const ciphers = textsAt(object, ...CIPHERS);
  const malformed = ciphers.filter((cipher) => !CIPHER_NAME.test(cipher)).map(quote);
  const ofTls13 = ciphers.filter((cipher) => TLS13_CIPHER.test(cipher));
  if (ciphers.length === 0) refuse(CIPHERS, 'The operator admits no Custom profile without ciphers. List them.');
  else if (malformed.length > 0) refuse(CIPHERS, `No cipher is named ${someOf(malformed)}. Give one name an entry.`);
  else if (needsTls13(object) && ofTls13.length === 0)
    refuse(CIPHERS, 'minTLSVersion is VersionTLS13, but no cipher is for it. Add one, such as TLS_AES_128_GCM_SHA256.');
  else if (!needsTls13(object) && ofTls13.length === ciphers.length)
    refuse(CIPHERS, 'These ciphers are all for TLS 1.3. Add an older one, or set minTLSVersion to VersionTLS13.');
}

export function checkPatterns(object: KubeObject, path: string[], refuse: ReportAt): void {
  const message = "This is no regular expression of Go's, which has no look-around. Correct it; for any text, write .*";
  for (const i of invalidPatterns(listAt(object, ...path) ?? [])) refuse([...path, i], message);
}
