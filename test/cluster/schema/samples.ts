import { crdSchema, crdTargets, PARTS } from './crds.ts';
import { ADDRESSES, HOSTS, OTHERS, RANGES, URLS } from './texts.ts';

const WRONG_TYPES = ['text', 7, 1.5, true, [], ['text'], {}];

export function seededDice(seed) {
  let state = seed;
  const fraction = () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 32;
  };
  const below = (bound) => Math.floor(fraction() * bound);
  return { below, chance: (share) => fraction() < share, pick: (list) => list[below(list.length)] };
}

const rulesOf = (node) => node['x-kubernetes-validations'] ?? [];

function textsFor(node, name) {
  const hints = `${name} ${node.format} ${rulesOf(node).map(({ rule }) => rule)}`;
  if (node.anyOf) return HOSTS;
  if (/cidr/i.test(hints)) return RANGES;
  if (/IPs|isIP/.test(hints)) return ADDRESSES;
  return /url/i.test(hints) ? URLS : OTHERS;
}

/** Every way down a schema. Those that end at a CEL rule are listed several times. */
function routesOf(node, route = []) {
  const children = Object.entries(node.properties ?? (node.items ? { '[]': node.items } : {}));
  const here = Array(1 + 3 * rulesOf(node).length).fill(route);
  return [...here, ...children.flatMap(([step, child]) => routesOf(child, [...route, step]))];
}

/** Draws documents from the CRDs alone: nearly valid, and small, so that one fault seldom hides another. */
export function sampler(seed) {
  const { below, chance, pick } = seededDice(seed);
  const targets = crdTargets();

  function likelyText(node, name) {
    const fitting = (node.enum ?? textsFor(node, name)).filter((text) => new RegExp(node.pattern ?? '').test(text));
    return pick(node.enum || node.pattern ? fitting : fitting.slice(0, node.anyOf ? 3 : 6)) ?? 'https://example.com';
  }

  function likelyList(node, name, route, length) {
    const key = node['x-kubernetes-list-map-keys']?.[0];
    return Array.from({ length }, (_, index) => {
      const item = likely(node.items, name, route);
      const keyNode = node.items.properties?.[key];
      if (keyNode && chance(0.97)) item[key] = keyNode.enum?.[index] ?? `entry-${index}`;
      return item;
    });
  }

  /** Follows `route`, and fills in more the nearer it is to the route's end. */
  function likely(node, name, route = []) {
    if (node.type === 'string') return likelyText(node, name);
    if (node.type === 'boolean') return chance(0.5);
    if (node.type === 'integer') return (node.minimum ?? 0) + below(2);
    if (node.items) return likelyList(node, name, route.slice(1), node.maxItems === 1 ? 1 : 1 + below(2));
    if (node.additionalProperties) return { some: likely(node.additionalProperties, name) };
    if (!node.properties) return node.nullable && chance(0.7) ? { any: { thing: 1 } } : {};
    const fields = Object.entries(node.properties);
    const share = route.length > 1 ? 0.03 : Math.min(0.5, 3 / fields.length);
    const ruled = (field) => route.length < 2 && rulesOf(node).some(({ rule }) => rule.includes(field));
    const object = Object.fromEntries(
      fields
        .filter(([field]) => field === route[0] || node.required?.includes(field) || chance(ruled(field) ? 0.6 : share))
        .map(([field, child]) => [field, likely(child, field, field === route[0] ? route.slice(1) : [])]),
    );
    // A union holds only the member that its type names.
    const members = rulesOf(node).flatMap(
      ({ rule }) => /'(\w+)' \?\s+has\(self\.(\w+)\) : !has/.exec(rule)?.slice(1) ?? [],
    );
    for (let i = 0; i < members.length && node.properties.type && chance(0.95); i += 2) {
      const [choice, field] = members.slice(i);
      if (object.type === choice) object[field] ??= likely(node.properties[field], field);
      else delete object[field];
    }
    return object;
  }

  const around = (bound, otherwise) => Math.max(0, (bound ?? otherwise) + below(3) - 1);

  function edgy(node, name, value) {
    if (chance(0.06)) return pick(WRONG_TYPES);
    if (node.type === 'string') {
      if (!node.maxLength || chance(0.8)) return pick([...(node.enum ?? textsFor(node, name)), '', 'Other']);
      const start = likelyText(node, name);
      return start + pick(['a', '😀']).repeat(Math.max(0, around(node.maxLength) - start.length));
    }
    if (node.type === 'integer') return pick([node.minimum ?? 0, node.maximum ?? 2 ** 31, 2 ** 60]) + below(3) - 1;
    if (Array.isArray(value) && node.items) {
      return pick([
        () => value.toReversed(),
        () => value.slice(1),
        () => [...value, ...structuredClone(value.slice(0, 1))],
        () => [...value, likely(node.items, name)],
        () => likelyList(node, name, [], around(node.maxItems, 2)),
      ])();
    }
    if (!node.properties || value?.constructor !== Object || chance(0.2)) return likely(node, name);
    if (chance(0.05)) return { ...value, misspelt: 1 };
    const [field, child] = pick(Object.entries(node.properties));
    return { ...value, [field]: field in value && chance(0.5) ? undefined : likely(child, field) };
  }

  /** Changes, adds or removes one thing: mostly at or below the route's end, sometimes on the way. */
  function mutated(node, name, value, route) {
    const isContainer = node.items ? Array.isArray(value) : node.properties && value?.constructor === Object;
    const steps = isContainer ? Object.keys(value).filter((step) => node.items || node.properties[step]) : [];
    const descend = steps.length > 0 && chance(route.length > 0 ? 1 - 0.3 / route.length ** 2 : 0.4);
    if (!descend) return !name || chance(0.85) ? edgy(node, name, value) : undefined;
    const step = steps.includes(route[0]) ? route[0] : pick(steps);
    if (!node.items) return { ...value, [step]: mutated(node.properties[step], step, value[step], route.slice(1)) };
    return value.toSpliced(
      +step,
      1,
      ...[mutated(node.items, name, value[step], route.slice(1))].filter((x) => x !== undefined),
    );
  }

  const routes = new Map();
  return function sample() {
    const part = pick([...PARTS, 'operatorNetwork', ...Array(6).fill('infrastructure')]);
    const target = pick(targets);
    const schema = crdSchema(chance(0.8) ? target : pick(targets), part);
    if (!routes.has(schema)) routes.set(schema, routesOf(schema).slice(1));
    const route = pick(routes.get(schema));
    // An object's spec and status are always objects in fleetconf, so the mutation starts inside them.
    const mutate = (document) => {
      const [section] = route;
      const changed = mutated(schema.properties[section], '', document[section], route.slice(1));
      return JSON.parse(JSON.stringify({ ...document, [section]: changed?.constructor === Object ? changed : {} }));
    };
    const start = likely(schema, part, route);
    if (chance(0.3)) return { target, part, input: chance(0.8) ? mutate(start) : start };
    const previous = chance(0.6) ? mutate(start) : start;
    const input = pick([() => previous, () => start, () => mutate(previous), () => mutate(previous)])();
    return { target, part, input, previous };
  };
}
