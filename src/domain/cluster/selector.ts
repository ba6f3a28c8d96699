// Kubernetes' two forms of label selector. A `Selector` is parsed from text such as `env=prod,!canary`, and selects
// clusters. A `LabelSelector` is read from a manifest's `matchLabels` and `matchExpressions`, and selects objects.
import { fieldsOf, objectAt, objectsAt, ownValue, textAt, textsAt } from '../json/value.ts';
import type { Labels } from './document.ts';

/** Without `values`, any value will do. A negated requirement also holds where the label is missing, as in Kubernetes. */
export interface Requirement {
  key: string;
  values?: string[];
  negated: boolean;
}
export type Selector = readonly Requirement[];

export class SelectorError extends Error {}

const MAX_SELECTOR_LENGTH = 4096;

const NAME = '[A-Za-z0-9](?:[-\\w.]{0,61}[A-Za-z0-9])?';
const KEY = `(?:[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?/)?${NAME}`;
const VALUE = new RegExp(`^(?:${NAME})?$`);
const EXISTS = new RegExp(`^(!?) ?(${KEY})$`);
const EQUALS = new RegExp(`^(${KEY}) ?(==?|!=)(.*)$`);
const IN_SET = new RegExp(`^(${KEY}) (in|notin) ?\\((.*)\\)$`);
const COMMA_OUTSIDE_PARENTHESES = /,(?![^()]*\))/;

function parseRequirement(text: string): Requirement {
  const [, not, bareKey] = EXISTS.exec(text) ?? [];
  if (bareKey) return { key: bareKey, negated: not === '!' };

  const [, key, operator, list = ''] = EQUALS.exec(text) ?? IN_SET.exec(text) ?? [];
  const values = list.split(',').map((value) => value.trim());
  if (!key || !values.every((value) => VALUE.test(value))) {
    throw new SelectorError(
      `${JSON.stringify(text.slice(0, 100))} is not a label requirement. Write key=value, key!=value, key in (a,b), key notin (a,b), key or !key, joined by commas`,
    );
  }
  return { key, values, negated: operator === '!=' || operator === 'notin' };
}

/** An empty selector matches everything. */
export function parseSelector(text: string | null | undefined): Selector {
  if (!text?.trim()) return [];
  if (text.length > MAX_SELECTOR_LENGTH) {
    throw new SelectorError(`A selector holds at most ${MAX_SELECTOR_LENGTH} characters; this one has ${text.length}`);
  }
  return text
    .replace(/\s+/g, ' ')
    .split(COMMA_OUTSIDE_PARENTHESES)
    .map((part) => parseRequirement(part.trim()));
}

function admits({ values, negated }: Requirement, value: string | undefined): boolean {
  return (value !== undefined && (values?.includes(value) ?? true)) !== negated;
}

export function matches(selector: Selector, labels: Labels | undefined): boolean {
  return selector.every((requirement) => admits(requirement, ownValue(labels, requirement.key)));
}

const UNLISTED_VALUE = ' ';

/** Whether every label set that `narrow` matches, now or later, is matched by `wide` too. */
export function implies(narrow: Selector, wide: Selector): boolean {
  return wide.every((wanted) => {
    const given = narrow.filter(({ key }) => key === wanted.key);
    // Values that neither selector lists all behave alike, so a single value stands for them all.
    const candidates = [undefined, UNLISTED_VALUE, ...[wanted, ...given].flatMap(({ values }) => values ?? [])];
    return candidates.every((value) => admits(wanted, value) || !given.every((each) => admits(each, value)));
  });
}

/** What a selector asks of one label. */
interface Demand {
  mustExist: boolean;
  mustBeAbsent: boolean;
  /** Undefined where any value will do. */
  allowed?: Set<unknown>;
  refused: Set<unknown>;
}

/** The demands of a selector, by label. An empty selector selects everything. */
export type LabelSelector = ReadonlyMap<string, Demand>;

export function readSelector(selector: unknown): LabelSelector {
  const demands = new Map<string, Demand>();
  const add = (key: string, operator: unknown, values: unknown[]): void => {
    const demand: Demand = demands.get(key) ?? { mustExist: false, mustBeAbsent: false, refused: new Set() };
    demands.set(key, demand);
    demand.mustExist ||= operator === 'In' || operator === 'Exists';
    demand.mustBeAbsent ||= operator === 'DoesNotExist';
    if (operator === 'In') demand.allowed = new Set(values.filter((value) => demand.allowed?.has(value) ?? true));
    if (operator === 'NotIn') for (const value of values) demand.refused.add(value);
  };
  for (const [key, value] of Object.entries(objectAt(selector, 'matchLabels') ?? {})) add(key, 'In', [value]);
  for (const each of objectsAt(selector, 'matchExpressions'))
    add(textAt(each, 'key') ?? '', each.operator, textsAt(each, 'values'));
  return demands;
}

function meetsDemand({ mustExist, mustBeAbsent, allowed, refused }: Demand, value: unknown): boolean {
  return value === undefined ? !mustExist : !mustBeAbsent && !refused.has(value) && (allowed?.has(value) ?? true);
}

export function selectsLabels(selector: LabelSelector, labels: unknown): boolean {
  for (const [key, demand] of selector) if (!meetsDemand(demand, ownValue(fieldsOf(labels), key))) return false;
  return true;
}

/** An absent or empty selector selects nothing here, as the machine-config operator reads it. */
export function matchesLabels(selector: unknown, labels: unknown): boolean {
  const demands = readSelector(selector);
  return demands.size > 0 && selectsLabels(demands, labels);
}

/** Stands for a value that no selector lists. */
const ANY_OTHER = Symbol('any other value');

/**
 * Whether the selectors are certain to overlap: one names only labels that the other names too, and some value of each
 * label satisfies both. Selectors on different labels may overlap as well, but only the labelled objects can tell.
 */
export function selectorsMeet(a: LabelSelector, b: LabelSelector): boolean {
  const [fewer, more] = a.size < b.size ? [a, b] : [b, a];
  return [...fewer].every(([key, demand]) => {
    const other = more.get(key);
    const values = [undefined, ANY_OTHER, ...(demand.allowed ?? other?.allowed ?? [])];
    return other && values.some((value) => meetsDemand(demand, value) && meetsDemand(other, value));
  });
}
