// An Ed25519 key has one length and one DER header, so its base64 can be told from anything else without decoding it.
import { sortedKeys } from '../json/value.ts';

const FORMS = {
  private: /^MC4CAQAwBQYDK2VwBCIEI[A-Za-z0-9+/]{43}$/,
  public: /^MCowBQYDK2VwAyEA[A-Za-z0-9+/]{43}=$/,
};

export type KeyType = keyof typeof FORMS;

/** The base64 of each key in a setting. A key may be in PEM form, and commas or white space separate several. */
export function keysIn(text: string): string[] {
  return text.split(/(?:-----(?:BEGIN|END) [A-Z ]+-----|\\n|[\s,])+/).filter(Boolean);
}

/** What is wrong with a setting that should hold keys of this type. It never quotes the text. */
export function keysProblem(text: string, type: KeyType): string | undefined {
  const keys = keysIn(text);
  if (keys.length > 0 && keys.every((key) => FORMS[type].test(key))) return undefined;
  const other = type === 'public' ? 'private' : 'public';
  return keys.some((key) => FORMS[other].test(key))
    ? `holds a ${other} key, and needs the ${type} one of the pair`
    : `must hold Ed25519 ${type} keys, as \`fleetconf keygen\` prints them or in PEM form`;
}

/**
 * The text that a bundle's signatures cover: all of it but the signatures, unknown fields included. Keys are sorted, so
 * that an exported bundle may be reformatted. The prefix keeps a signature from being valid for any other use of the
 * key.
 */
export function signedText(bundle: object, signedAt: string): string {
  return `fleetconf-bundle-v1\n${JSON.stringify(sortedKeys({ ...bundle, signature: { signedAt } }))}`;
}
