// Parses one file into entries: its Kubernetes objects, an install-config, or a cloud.conf.

import { isObject, type JsonObject, MAX_LIST_ENTRIES } from '../json/value.ts';
import { PLATFORMS } from '../platforms/registry.ts';
import { type Applied, parseApplied, type Section, sectionsOf } from '../text/applied.ts';
import { TextError, unstorable, type YamlBudget } from '../text/error.ts';
import { parseDocuments } from '../text/parse.ts';
import { type ImportEntry, joinPath, skip, skipPart, tryReading, withFailure } from './entry.ts';
import { correctType, headOf, RELEVANCE, relevanceOfText, withKind } from './recognise.ts';

export interface ImportFile {
  name?: string;
  text: string;
  /** The file was found by listing a folder, so it counts only if it clearly is one of a cluster's files. */
  listed?: boolean;
  /** Why the file could not be read. `text` is then empty or garbled. */
  unreadable?: string;
}

const IS_TEMPLATE = 'it is a template; render it first';

export const TEMPLATE = /\{\{|\{%/;
/** A text with both keys holds manifests, unless it has `objects` and so is one of fleetconf's own documents. */
const SIGNS_OF_MANIFESTS = [/(?:^|[\s{,])["']?apiVersion["']?[ \t]*:/, /(?:^|[\s{,])["']?kind["']?[ \t]*:/];
const HAS_OBJECTS = /(?:^|[{,]\s{0,20})["']?objects["']?[ \t]*:/m;

/** Returns the items of a List, however deeply Lists are nested, or else the document itself. */
export function flattenLists(document: unknown): unknown[] {
  const items = isObject(document) ? document.items : document;
  return Array.isArray(items) ? items.flatMap(flattenLists) : [document];
}

function parse(text: string, budget: YamlBudget): Applied {
  const isManifest = headOf(text) ?? (SIGNS_OF_MANIFESTS.every((sign) => sign.test(text)) && !HAS_OBJECTS.test(text));
  if (isManifest) return parseApplied(text, budget);
  return { values: parseDocuments(text, budget).map(({ value }) => value), repeats: [] };
}

export function entriesIn({ name: file, text, listed, unreadable }: ImportFile, budget: YamlBudget): ImportEntry[] {
  const entry: ImportEntry = { object: {}, file, listed, folder: joinPath(file ?? 'input', '..') };
  const failure = unreadable ?? unstorable(text);
  if (failure && !listed) throw new TextError(failure);
  if (failure) return [broken(entry, new TextError(failure), text)];
  const isConf = isConfFile(file, text);
  const entries = sectionsOf(text).flatMap((section) => entriesInSection(entry, section, budget, isConf));
  const byKeys = entries.length === 1 ? platformOfKeys(entries[0]?.object) : undefined;
  if (isConf || byKeys) {
    if (listed && !isPlainlyCloudConf(file, text)) return [skip(entry, "it is in no cloud provider's dialect")];
    const [type, another] = dialectsOf(text);
    return [{ ...entry, conf: { text, platformStatus: byKeys ?? (type && !another ? { type } : undefined) } }];
  }
  // The limit grows with the budget, since one file given to the CLI may hold a whole fleet.
  const most = Math.max(MAX_LIST_ENTRIES, budget.limit / 100);
  if (entries.length > most) throw new TextError(`there are more than ${most} objects`);
  // A template spoils the whole file, since it may open an `if` in one document and close it in another.
  const template = entries.find(({ skipped }) => skipped === IS_TEMPLATE);
  if (template) return [{ ...template, object: {} }];
  return entries.length > 0 ? entries : [skipPart(entry, 'it holds no object')];
}

function entriesInSection(
  entry: ImportEntry,
  { text, linesBefore }: Section,
  budget: YamlBudget,
  isConf: boolean,
): ImportEntry[] {
  const parsed = tryReading(() => parse(text, budget), budget);
  if (parsed instanceof TextError) {
    const { reason, position } = parsed;
    const error = new TextError(reason, position && { ...position, line: position.line + linesBefore });
    return isConf ? [] : [broken(entry, error, text)];
  }
  const repeats = parsed.repeats.map(({ line }) =>
    skipPart(
      entry,
      `the earlier value of the key that line ${line + linesBefore} repeats, as \`oc apply\` drops it too`,
    ),
  );
  return [...parsed.values.flatMap(flattenLists).map((value) => entryOf(entry, value)), ...repeats];
}

function entryOf(file: ImportEntry, value: unknown): ImportEntry {
  if (!isObject(value)) return skip(file, 'it is not an object');
  const entry = { ...file, object: withKind(value) };
  const meant = correctType(entry.object);
  if (!meant) return entry;
  const error = new TextError(`a kind or apiVersion is misspelt; write it as in ${meant}`);
  return withFailure(entry, error, RELEVANCE.cluster);
}

/** Makes the entry for a text that does not parse. It throws if the file was named and may be a cluster's. */
function broken(file: ImportEntry, error: TextError, text: string): ImportEntry {
  const [entry, relevance] = [{ ...file, object: headOf(text) ?? {} }, relevanceOfText(text)];
  if (entry.listed && TEMPLATE.test(text)) return skip(entry, IS_TEMPLATE);
  if (!entry.listed && relevance > RELEVANCE.none) throw error;
  return withFailure(entry, error, relevance);
}

const CONF_NAME = /\.(?:conf|ini)$/i;
const USUAL_NAME = /(?:^|[\\/])cloud(?:-provider)?(?:-config)?\.(?:conf|ini)$/i;
const INI_SECTION = /^\[\s*[A-Za-z][\w-]*(?:\s+"[^"]*")?\s*\]\s*(?:[#;].*)?$/;

function opensAsIni(text: string): boolean {
  return INI_SECTION.test((/^[^\S\r\n]*[^\s#;].*/m.exec(text)?.[0] ?? '').trim());
}

/** Whether the file's name or its first INI section marks it as a .conf file. */
function isConfFile(name: string | undefined, text: string): boolean {
  return CONF_NAME.test(name ?? '') || opensAsIni(text);
}

/** Infers the platform's status from the keys of a cloud.conf in JSON or YAML. */
function platformOfKeys(conf: unknown): JsonObject | undefined {
  if (!isObject(conf) || 'kind' in conf) return undefined;
  // The platforms are tried in reverse, since Azure's keys are the least distinctive.
  for (const { type, cloudProvider } of PLATFORMS.toReversed()) {
    const status = cloudProvider?.recognise?.(conf);
    if (status) return { type, ...status };
  }
  return undefined;
}

/** Returns the platforms whose cloud.conf the text looks like. */
export function dialectsOf(text: string): string[] {
  return PLATFORMS.filter(({ cloudProvider }) => cloudProvider?.dialect.test(text)).map(({ type }) => type);
}

/** A folder also holds other programs' settings, often with passwords, so a file in it needs this stricter test. */
function isPlainlyCloudConf(name: string | undefined, text: string): boolean {
  return dialectsOf(text).length > 0 || (USUAL_NAME.test(name ?? '') && opensAsIni(text));
}
