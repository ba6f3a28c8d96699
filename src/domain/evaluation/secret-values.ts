// Follows the values of `vars` to wherever they ended up. Any of them may be a credential, whatever key it lands under.
// Values are followed rather than places recorded, so that this holds for any stored revision and for agents' reports.
import type { TextRange } from '../cloud-conf/credential-value.ts';
import { mayBeSecret, SHORTEST_SECRET } from '../cloud-conf/credentials.ts';
import { REDACTED, redactRanges } from '../cloud-conf/secrets.ts';
import { doubleQuoted } from '../formats/yaml-write.ts';
import { fieldsOf, mapTexts, type Path, valueAt } from '../json/value.ts';
import { shapeAt } from './field-shape.ts';

/** How much of a secret's start gives it away in a quotation that was cut short. */
const TELLING_START = 6;
const QUOTATION = /"((?:[^"\\]|\\.)*?)(…?)"/g;

/** As it is, as a template or a stage escapes it for JSON, YAML, INI and a data URL, and as `noProxy` takes a list apart. */
function spellings(value: string): string[] {
  const json = JSON.stringify(value).slice(1, -1);
  const goJson = json.replace(/[<>&]/g, (mark) => `\\u00${mark.charCodeAt(0).toString(16)}`);
  return [
    value,
    json,
    goJson,
    doubleQuoted(value).slice(1, -1),
    value.replaceAll("'", "''"),
    encodeURIComponent(value.toWellFormed()),
    value.replace(/["\\]/g, '\\$&'),
    ...value.split(/\s*,\s*/).filter(mayBeSecret),
  ];
}

/** Every spelling of those of the documents' variables that could be a credential. */
export function variablesOf(...documents: unknown[]): string[] {
  const values = documents.flatMap((document) => Object.values(fieldsOf(valueAt(document, ['vars']))));
  return [...new Set(values.filter(mayBeSecret).flatMap(spellings))];
}

/** Whether a profile could have put a variable there. */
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

/** Those of the document's variables that it holds as free text. */
export const secretsIn = (document: unknown): string[] => variablesIn(document, isFreeText);

/** For a document that may be invalid, where any field can hold any text. */
export const secretsAnywhereIn = (document: unknown): string[] => variablesIn(document, takesVars);

function variablesIn(document: unknown, counts: typeof takesVars): string[] {
  const variables = variablesOf(document);
  if (variables.length === 0) return [];
  const texts: string[] = [];
  mapTexts(document, (text, path) => counts(text, path) && texts.push(text));
  const all = texts.join('\0');
  const vars = Object.values(fieldsOf(valueAt(document, ['vars']))).filter(mayBeSecret);
  return [
    ...new Set(
      vars
        .map(spellings)
        .filter((forms) => forms.some((form) => all.includes(form)))
        .flat(),
    ),
  ];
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

/** For findings, reasons and conditions, whose messages may quote only a piece of a value. */
export function hideInMessages<T>(value: T, secrets: readonly string[]): T {
  if (secrets.length === 0) return value;
  const tells = (piece: string, isCut: boolean): boolean =>
    piece.length >= SHORTEST_SECRET &&
    secrets.some((secret) => secret.includes(piece) || (isCut && piece.includes(secret.slice(0, TELLING_START))));
  return mapTexts(value, (text, path) => {
    if (path.at(-1) !== 'message' && path.at(-1) !== 'key') return text;
    return hideInText(text, secrets).replace(QUOTATION, (quoted, piece, cut) =>
      tells(piece, cut !== '') ? `"${REDACTED}"` : quoted,
    );
  });
}
