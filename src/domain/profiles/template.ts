// Fills in the references of a profile: `${name}`, `${labels.KEY}`, `${vars.KEY}` and `${allocations.PURPOSE}`.

import { asRange } from '../addresses/cidr.ts';
import type { Labels } from '../cluster/document.ts';
import { isManifest } from '../cluster/object-list.ts';
import { shapeAt } from '../evaluation/document-schema.ts';
import type { Finding } from '../findings/finding.ts';
import { type FLEET_RULES, fleetFinding } from '../findings/fleet-rules.ts';
import { escapeForDataUrl } from '../formats/fill/escapes.ts';
import { fillText } from '../formats/fill/fill.ts';
import { memoised } from '../json/shared.ts';
import {
  formatPath,
  isObject,
  type JsonObject,
  MAX_BODY_BYTES,
  mapValues,
  ownValue,
  type Path,
  someText,
  valueAt,
} from '../json/value.ts';
import { liesInField } from '../kinds/objects/declaration.ts';
import { declarationOf, pathOf } from '../kinds/objects/known/index.ts';
import type { Allocation } from '../model/profiles.ts';
import { bytesOfDataUrl } from '../nodes/files.ts';

export interface TemplateValues {
  name: string;
  labels?: Labels;
  vars?: Record<string, string>;
  /** Undefined offline, where the cluster's blocks are not known. */
  allocations?: readonly Allocation[];
  /** The blocks that the document declares. If two blocks have one purpose, a reference means the declared one. */
  declared?: readonly Allocation[];
}

type Piece = string | { reference: string };
type Filled = { text: string } | { problem: string; rule?: 'allocation-unavailable' };

const REFERENCE = /\$\$\{|\$\{([^{}]{0,400})\}/g;
const ALLOCATION_REFERENCE = /\$\$\{(?=\s*allocations\.)|\$\{(\s*allocations\.[^{}]{0,400})\}/g;
/** Objects hold scripts with a `${...}` of their own, so in them only fleetconf's exact forms are references. */
const OURS = String.raw`\s*(?:name|(?:labels|vars|allocations)\.[\w./-]+)\s*(?:\|\s*(?:int|bool)\s*)?`;
const OBJECT_REFERENCE = new RegExp(String.raw`\$\$\{(?=${OURS}\})|\$\{(${OURS})\}`, 'g');
const CAST = /\s*\|\s*(int|bool)$/;
const KNOWN_REFERENCE = /^(?:name|(?:labels|vars|allocations)\.[\w./-]+)$/;

const referencesAt = (path: Path): RegExp => (path[0] === 'objects' ? OBJECT_REFERENCE : REFERENCE);

function piecesOf(text: string, references: RegExp): Piece[] {
  // `split` puts each captured reference between the literal runs; an escape captures nothing.
  return text
    .split(references)
    .map((part: string | undefined, i) =>
      i % 2 === 0 ? (part ?? '') : part === undefined ? '${' : { reference: part.trim() },
    );
}

function allocationFor(key: string, { allocations, declared }: TemplateValues): Filled {
  if (!allocations) {
    return {
      problem: "only the hub knows the cluster's allocations. Use `fleetconf diff`",
      rule: 'allocation-unavailable',
    };
  }
  const block = declared?.find(({ purpose }) => key === purpose);
  if (block) return { text: block.cidr };
  const [first, second] = allocations.filter(({ pool, purpose }) => key === purpose || key === `${pool}.${purpose}`);
  if (!first)
    return {
      problem: `the cluster has no allocation "${key}". Declare one under allocations, or allocate one from a pool`,
    };
  if (!second) return { text: first.cidr };
  return {
    problem: `the pools ${first.pool} and ${second.pool} both gave one. Write \${allocations.${first.pool}.${key}}`,
  };
}

function lookUp(reference: string, values: TemplateValues): Filled {
  if (reference === 'name') return { text: values.name };
  const group = reference.slice(0, reference.indexOf('.'));
  const key = reference.slice(group.length + 1);
  if (group === 'allocations') return allocationFor(key, values);
  const text = ownValue(group === 'labels' ? values.labels : values.vars, key);
  return text === undefined
    ? { problem: `the cluster has no "${key}" under ${group}. Set it there, as text` }
    : { text };
}

const holdsTemplate = memoised((value: unknown): boolean => someText(value, (text) => text.includes('${')));

/** Replaces each string that holds a `${`. Other values are not copied, and so stay shared between clusters. */
function mapTemplates<Value>(value: Value, visit: (text: string, path: Path) => unknown, path: Path = []): Value {
  if (!holdsTemplate(value)) return value;
  if (Array.isArray(value)) return value.map((item, i) => mapTemplates(item, visit, [...path, i])) as Value;
  if (!isObject(value)) return visit(value as string, path) as Value;
  return mapValues(value, Object.keys(value), (item, key) => mapTemplates(item, visit, [...path, key])) as Value;
}

/** Puts `standIn` in place of every reference. */
export function withoutReferences(config: JsonObject, standIn: string): JsonObject {
  return mapTemplates(config, (text, path) => text.replace(referencesAt(path), standIn));
}

const READ_AS: Record<string, { form: RegExp; noun: string }> = {
  integer: { form: /^-?(?:0|[1-9]\d*)$/, noun: 'a whole number' },
  boolean: { form: /^(?:true|false)$/, noun: 'true or false' },
};

/** The type of a reference in an object. No schema is at hand, so a cast or the kind's declaration has to give it. */
function typeInObject(config: JsonObject, reference: string, [, index, ...path]: Path): string {
  const [cast, object] = [CAST.exec(reference)?.[1], valueAt(config, ['objects', index ?? 0])];
  if (cast) return cast === 'int' ? 'integer' : 'boolean';
  const numbers = (isManifest(object) && declarationOf(object)?.numbers) || [];
  return numbers.some((field) => liesInField(path, field)) ? 'integer' : '';
}

/** A pool gives a single address as a /32 or /128. This drops that suffix for the fields that cannot take it. */
function blockAt(config: JsonObject, [part, index, ...path]: Path, block: string): string {
  const object = part === 'objects' && valueAt(config, ['objects', index ?? 0]);
  const fields = (isManifest(object) && declarationOf(object)?.bareAddresses) || [];
  const [address = ''] = block.split('/');
  return fields.some((field) => liesInField(path, field)) && asRange(address) === block ? address : block;
}

/** A string that is one whole reference takes its field's type. Undefined where it stays text. */
function typeTaken(config: JsonObject, pieces: Piece[], path: Path): (typeof READ_AS)[string] | undefined {
  const [before, piece, after] = pieces;
  if (pieces.length !== 3 || before !== '' || after !== '' || typeof piece !== 'object') return undefined;
  return READ_AS[path[0] === 'objects' ? typeInObject(config, piece.reference, path) : (shapeAt(path)?.type ?? '')];
}

/**
 * Finds the strings that hold references (`paths`), those of them that become a number or a boolean (`typed`), and the
 * references that no cluster could fill (`errors`).
 */
export function inspectTemplates(config: JsonObject): { paths: Set<string>; typed: Set<string>; errors: Finding[] } {
  const [paths, typed] = [new Set<string>(), new Set<string>()];
  const errors: Finding[] = [];
  mapTemplates(config, (text, path) => {
    if (path[0] === 'objects') return '';
    const pieces = piecesOf(text, REFERENCE);
    paths.add(formatPath(path));
    if (typeTaken(config, pieces, path)) typed.add(formatPath(path));
    if (pieces.some((piece) => typeof piece !== 'string' && !KNOWN_REFERENCE.test(piece.reference))) {
      const message =
        'A reference here is none of ${name}, ${labels.KEY}, ${vars.KEY} and ${allocations.PURPOSE}. Write $${ for a literal ${';
      errors.push(fleetFinding('profile-reference', formatPath(path), message));
    }
    return '';
  });
  return { paths, typed, errors };
}

/** Whether the field's text is itself JSON, YAML or INI, so that a value must be escaped in it. */
function holdsStructuredText(path: Path, template: string): boolean {
  if (path[0] === 'objects') return /^\s*[{[]|\n/.test(template) && !/^\$\{[^{}]*\}\n?$/.test(template);
  return (path[0] === 'cloudConfig' && path[1] === 'data') || path.at(-1) === 'rawCNIConfig';
}

function pathIn(config: JsonObject, path: Path): string {
  const object = path[0] === 'objects' && valueAt(config, path.slice(0, 2));
  return formatPath(isManifest(object) ? [pathOf(object), ...path.slice(2)] : path);
}

/**
 * Fills a node's file, which is a data URL, as the text that it encodes. It keeps the template's own encoding if it
 * can.
 */
function fillDataUrl(parts: (string | { value: string })[]): ReturnType<typeof fillText> {
  const asWritten = {
    text: parts.map((part) => (typeof part === 'string' ? part : escapeForDataUrl(part.value))).join(''),
  };
  const header = String(parts[0]).replace(/,.*/s, ',');
  const decoded = parts.map((part, i) =>
    typeof part === 'string' ? (bytesOfDataUrl(i === 0 ? part : `data:,${part}`)?.toString() ?? '') : part,
  );
  if (decoded.filter((part) => typeof part !== 'string' || part.trim()).length < 2) return asWritten;
  const filled = fillText(decoded);
  if ('problem' in filled) return filled;
  const plain = decoded.map((part) => (typeof part === 'string' ? part : part.value)).join('');
  return filled.text === plain || !bytesOfDataUrl(asWritten.text)
    ? asWritten
    : { text: header + escapeForDataUrl(filled.text) };
}

/** Fills in every reference. Without `profile`, it fills a cluster's own document, which refers only to blocks. */
export function fillTemplates(
  profile: string | undefined,
  config: JsonObject,
  values: TemplateValues,
): { config: JsonObject; errors: Finding[] } {
  const errors = new Map<string, Finding>();
  const subject = profile ? `Profile ${profile}` : 'The document';
  const refuse = (rule: keyof typeof FLEET_RULES, path: Path, message: string): string => {
    errors.set(message, fleetFinding(rule, pathIn(config, path), `${subject} ${message}`));
    return '';
  };

  let room = MAX_BODY_BYTES;
  const filled = mapTemplates(config, (template, path) => {
    const pieces = piecesOf(template, profile ? referencesAt(path) : ALLOCATION_REFERENCE);
    const parts = pieces.map((piece) => {
      if (typeof piece === 'string') return piece;
      const found = lookUp(path[0] === 'objects' ? piece.reference.replace(CAST, '') : piece.reference, values);
      if ('problem' in found)
        return refuse(found.rule ?? 'profile-reference', path, `uses \${${piece.reference}}, but ${found.problem}`);
      room -= found.text.length;
      return { value: piece.reference.startsWith('allocations.') ? blockAt(config, path, found.text) : found.text };
    });
    if (room < 0) return refuse('profile-value', path, `would take in over ${MAX_BODY_BYTES} characters of values`);
    const text = parts.map((part) => (typeof part === 'string' ? part : part.value)).join('');
    const type = typeof parts[1] === 'object' && typeTaken(config, pieces, path);
    if (type)
      return type.form.test(text)
        ? JSON.parse(text)
        : refuse('profile-value', path, `needs ${template} to be ${type.noun}`);
    const isFile = path[0] === 'objects' && /^data:[^,]*(?<!;base64),/.test(template);
    if (parts.length === 1 || !(isFile || holdsStructuredText(path, template))) return text;
    const result = isFile ? fillDataUrl(parts) : fillText(parts);
    return 'text' in result ? result.text : refuse('profile-value', path, `cannot take a value: ${result.problem}`);
  });
  return { config: filled, errors: [...errors.values()] };
}
