// The credentials that no declaration names, since they may stand in any text of any kind. They show by their key or form.
import { findCredentials, secretName } from '../../cloud-conf/credentials.ts';
import { REDACTED, redactRanges } from '../../cloud-conf/secrets.ts';
import { bytesOfDataUrl, textOfBytes } from '../../nodes/ignition.ts';

/** In a manifest these name an account, a Secret or a key of one. */
const NAMES_ONLY = ['user', 'secret', 'secretkey'];
const OTHER_KEYS = /(?:psk|token-secret\.value)$/i;
/** A script's variable, or an operator's template. */
const PLACEHOLDER = /^["']?(?:\$[{(]|\$[A-Z_]+["']?$|\{\{)/;
const PASSWORD_HASH = /\$(?:[156y]|2[aby]|apr1)\$[\w./$=,]{12,}/g;
const BASE64 = /^[A-Za-z0-9+/\n]{16,}={0,2}\n?$/;
const MOST_REMEMBERED = 8 * 2 ** 20;

export function isSecretField(key: unknown, text: string): boolean {
  const name = secretName(String(key));
  const namesSecret = name ? !NAMES_ONLY.includes(name) : OTHER_KEYS.test(String(key));
  return namesSecret && text !== '' && !PLACEHOLDER.test(text);
}

function hideInPlainText(text: string): string {
  const named = findCredentials(text).filter(
    ({ name, start, end }) => !NAMES_ONLY.includes(name) && !PLACEHOLDER.test(text.slice(start, end)),
  );
  const hashes = Array.from(text.matchAll(PASSWORD_HASH), ({ index, 0: hash }) => ({
    start: index,
    end: index + hash.length,
  }));
  return redactRanges(text, [...named, ...hashes]);
}

function hide(text: string): string {
  const file = bytesOfDataUrl(text);
  const encoded = file ?? (BASE64.test(text) ? Buffer.from(text, 'base64') : undefined);
  const decoded = encoded && textOfBytes(encoded);
  if (decoded === undefined) return hideInPlainText(text);
  const shown = hideInPlainText(decoded);
  if (shown === decoded) return text;
  // A reviewer can still read the rest of a node's file.
  return file ? `data:,${encodeURIComponent(shown.toWellFormed())}` : REDACTED;
}

/** A profile gives the same texts to many clusters in a row. */
const remembered = { texts: new Map<string, string>(), characters: 0 };

export function withoutCredentials(text: string): string {
  const known = remembered.texts.get(text);
  if (known !== undefined) return known;
  if (remembered.characters > MOST_REMEMBERED) Object.assign(remembered, { texts: new Map(), characters: 0 });
  const shown = hide(text);
  remembered.texts.set(text, shown);
  // An entry costs more than its text.
  remembered.characters += text.length + 100;
  return shown;
}
