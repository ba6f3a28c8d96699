import { fillText } from '../cloud/fill.ts';
import type { Labels } from '../document.ts';
import type { Finding } from '../finding.ts';
import { formatPath, isObject, type JsonObject, ownValue, type Path } from '../json.ts';
import { MAX_BODY_BYTES } from '../limits.ts';
import type { Allocation } from '../resources.ts';
import { fleetFinding } from './rules.ts';

export interface TemplateValues {
  name: string;
  labels?: Labels;
  vars?: Record<string, string>;
  allocations: readonly Allocation[];
}

type Piece = string | { reference: string };
type Filled = { text: string } | { problem: string };

const REFERENCE = /\$\$\{|\$\{([^{}]{0,400})\}/g;
const KNOWN_REFERENCE = /^(?:name|(?:labels|vars|allocations)\.[\w./-]+)$/;

function piecesOf(text: string): Piece[] {
  // `split` puts each captured reference between the literal runs; an escape captures nothing.
  return text
    .split(REFERENCE)
    .map((part: string | undefined, i) =>
      i % 2 === 0 ? (part ?? '') : part === undefined ? '${' : { reference: part.trim() },
    );
}

function allocationFor(key: string, allocations: readonly Allocation[]): Filled {
  const [first, second] = allocations.filter(({ pool, purpose }) => key === purpose || key === `${pool}.${purpose}`);
  if (!first) return { problem: `the cluster has no allocation "${key}". Allocate one from a pool first` };
  if (!second) return { text: first.cidr };
  return {
    problem: `the pools ${first.pool} and ${second.pool} both gave one. Write \${allocations.${first.pool}.${key}}`,
  };
}

function lookUp(reference: string, values: TemplateValues): Filled {
  if (reference === 'name') return { text: values.name };
  const group = reference.slice(0, reference.indexOf('.'));
  const key = reference.slice(group.length + 1);
  if (group === 'allocations') return allocationFor(key, values.allocations);
  const text = ownValue(group === 'labels' ? values.labels : values.vars, key);
  return text === undefined ? { problem: `the cluster has no "${key}" under ${group}. Set it there` } : { text };
}

function mapTemplates(value: unknown, path: Path, visit: (pieces: Piece[], path: Path) => string): unknown {
  if (typeof value === 'string') return value.includes('${') ? visit(piecesOf(value), path) : value;
  if (Array.isArray(value)) return value.map((item, i) => mapTemplates(item, [...path, i], visit));
  if (!isObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [key, mapTemplates(item, [...path, key], visit)]),
  );
}

/** The paths of the strings that differ by cluster, and the references among them that no cluster could fill. */
export function inspectTemplates(config: JsonObject): { paths: Set<string>; errors: Finding[] } {
  const paths = new Set<string>();
  const errors: Finding[] = [];
  mapTemplates(config, [], (pieces, path) => {
    paths.add(formatPath(path));
    if (pieces.some((piece) => typeof piece !== 'string' && !KNOWN_REFERENCE.test(piece.reference))) {
      const message =
        'A reference here is none of ${name}, ${labels.KEY}, ${vars.KEY} and ${allocations.PURPOSE}. Write $${ for a literal ${';
      errors.push(fleetFinding('profile-reference', formatPath(path), message));
    }
    return '';
  });
  return { paths, errors };
}

/** Where text is itself JSON, YAML or INI, a value must not add to its structure. */
function holdsStructuredText(path: Path): boolean {
  return (path[0] === 'cloudConfig' && path[1] === 'data') || path.at(-1) === 'rawCNIConfig';
}

export function fillTemplates(
  profile: string,
  config: JsonObject,
  values: TemplateValues,
): { config: JsonObject; errors: Finding[] } {
  const errors = new Map<string, Finding>();
  const refuse = (rule: 'profile-reference' | 'profile-value', path: Path, message: string): string => {
    errors.set(message, fleetFinding(rule, formatPath(path), `Profile ${profile} ${message}`));
    return '';
  };

  let room = MAX_BODY_BYTES;
  const filled = mapTemplates(config, [], (pieces, path) => {
    const parts = pieces.map((piece) => {
      if (typeof piece === 'string') return piece;
      const found = lookUp(piece.reference, values);
      if ('problem' in found)
        return refuse('profile-reference', path, `uses \${${piece.reference}}, but ${found.problem}`);
      room -= found.text.length;
      return { value: found.text };
    });
    if (room < 0) return refuse('profile-value', path, `would take in over ${MAX_BODY_BYTES} characters of values`);
    if (!holdsStructuredText(path)) return parts.map((part) => (typeof part === 'string' ? part : part.value)).join('');
    const result = fillText(parts);
    return 'text' in result ? result.text : refuse('profile-value', path, `cannot take a value: ${result.problem}`);
  });
  return { config: filled as JsonObject, errors: [...errors.values()] };
}
