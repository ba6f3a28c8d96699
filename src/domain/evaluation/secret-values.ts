// Finds the values of a cluster's `vars` wherever they ended up. Any variable may be a credential, whatever field a
// profile puts it in. The search goes by value, because agents' reports and error messages hold these values too, and
// the hub cannot record the places in those.

import { mayBeSecret, REDACTED, redactRanges, SHORTEST_SECRET, type TextRange } from '../cloud-conf/secrets.ts';
import { ESCAPES, escapeForDataUrl } from '../formats/fill/escapes.ts';
import { fieldsOf, mapTexts, type Path, valueAt } from '../json/value.ts';
import { shapeAt } from './document-schema.ts';

/** This many of a secret's first characters give it away in a quotation that was cut short. */
const REVEALING_PREFIX = 6;
const QUOTATION = /"((?:[^"\\]|\\.)*?)(…?)"/g;

/** A value in each form that the hub can give it: as it is, escaped, in a data URL, and as the entries of a list. */
function formsOf(value: string): string[] {
  const inText = [...new Set([value, ...Object.values(ESCAPES).map((escaped) => escaped(value))])];
  // Rendering takes `noProxy` apart at its commas.
  const entries = value.split(/\s*,\s*/).filter(mayBeSecret);
  return [...new Set([...inText, ...inText.map(escapeForDataUrl), ...entries])];
}

/** The values of the document's variables that could be a credential. */
const secretVars = (document: unknown): string[] =>
  Object.values(fieldsOf(valueAt(document, ['vars']))).filter(mayBeSecret);

/** Every form of each variable of these documents that could be a credential. */
export function variablesOf(...documents: unknown[]): string[] {
  return [...new Set(documents.flatMap(secretVars).flatMap(formsOf))];
}

/** Whether a profile could have put a variable in the field. */
const takesVars = (_: string, path: Path): boolean => path[0] !== 'labels' && path[0] !== 'vars';

/** The name of an object, or of a node's file or unit, stands in every path and report, so it cannot be hidden. */
const namesSomething = (path: Path): boolean =>
  path[0] === 'objects' &&
  /^(?:apiVersion|kind|metadata\.name(?:space)?|spec\.config\.(?:storage\.files\.\d+\.path|systemd\.units\.\d+\.(?:dropins\.\d+\.)?name))$/.test(
    path.slice(2).join('.'),
  );

/** Whether a document's field holds text of the user's choosing, and not a label or one of a fixed list of words. */
export function isFreeText(text: string, path: Path): boolean {
  if (!takesVars(text, path) || path[0] === 'maintenanceWindow' || namesSomething(path)) return false;
  const ruleBrokenBy = (value: string): string | undefined => shapeAt(path)?.checkScalar(value, () => '')?.rule;
  return ruleBrokenBy(REDACTED) !== 'schema-enum' || ruleBrokenBy(text) !== undefined;
}

/** Every form of each variable that the document holds as free text. */
export const secretsIn = (document: unknown): string[] => variablesIn(document, isFreeText);

/** As `secretsIn`, for a document that may be invalid, so that any field can hold any text. */
export const secretsAnywhereIn = (document: unknown): string[] => variablesIn(document, takesVars);

/** Every form of each variable that appears, in any form, in a field that `counts`. */
function variablesIn(document: unknown, counts: typeof takesVars): string[] {
  const variables = secretVars(document).map(formsOf);
  if (variables.length === 0) return [];
  const texts: string[] = [];
  mapTexts(document, (text, path) => counts(text, path) && texts.push(text));
  const all = texts.join('\0');
  return [...new Set(variables.filter((forms) => forms.some((form) => all.includes(form))).flat())];
}

export function hideInText(text: string, secrets: readonly string[]): string {
  const ranges: TextRange[] = [];
  for (const secret of secrets) {
    for (let at = text.indexOf(secret); at >= 0; at = text.indexOf(secret, at + secret.length))
      ranges.push({ start: at, end: at + secret.length });
  }
  return redactRanges(text, ranges);
}

export const withoutQuotations = (message: string): string => message.replace(QUOTATION, `"${REDACTED}"`);

/** Hides secrets in the messages of findings, reasons and conditions, which may quote only a piece of a value. */
export function hideInMessages<T>(value: T, secrets: readonly string[]): T {
  if (secrets.length === 0) return value;
  const revealsSecret = (piece: string, isCut: boolean): boolean =>
    piece.length >= SHORTEST_SECRET &&
    secrets.some((secret) => secret.includes(piece) || (isCut && piece.includes(secret.slice(0, REVEALING_PREFIX))));
  return mapTexts(value, (text, path) => {
    if (path.at(-1) !== 'message' && path.at(-1) !== 'key') return text;
    return hideInText(text, secrets).replace(QUOTATION, (quoted, piece, cut) =>
      revealsSecret(piece, cut !== '') ? `"${REDACTED}"` : quoted,
    );
  });
}
