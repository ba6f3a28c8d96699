// The manual's reference tables, made from the code's declarations. A page marks each one's place with
// `<!-- generated: NAME -->` and `<!-- end -->`.

import { readdirSync, readFileSync } from 'node:fs';
import { RULES } from '../src/domain/evaluation/evaluate.ts';
import { LAYERS } from '../src/domain/findings/finding.ts';
import { OBJECT_KINDS } from '../src/domain/kinds/objects/known/index.ts';
import { EVENT_TYPES } from '../src/domain/model/webhooks.ts';
import { GATES } from '../src/domain/releases/releases.ts';
import { HUB_VARIABLES } from '../src/hub/core/settings.ts';
import { PROXY_VARIABLES } from '../src/proxy/settings.ts';

const DOCS = new URL('../docs/', import.meta.url);
const GENERATED = /(?<=<!-- generated: ([\w ]+) -->\n).*?(?=<!-- end -->)/gs;

/** Node reads this one itself. */
const NODE_VARIABLES = {
  NODE_EXTRA_CA_CERTS: 'A file with the CA of a private issuer or receiver, or of a proxy that inspects TLS.',
};

const code = (text: unknown): string => `\`${text}\``;

function table(heads: string[], rows: (string | undefined)[][]): string {
  return [heads, heads.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |\n`).join('');
}

function rulesOf(wanted: string): string {
  const rules = Object.entries(RULES).filter(([, { layer }]) => layer === wanted);
  return table(['Rule', 'Reason'], rules.map(([id, { reason }]) => [code(id), reason]).sort());
}

const kinds = OBJECT_KINDS.map(({ kind, group, summary }) => [kind, group && code(group), summary]);
const gates = [...GATES].map(([gate, history]) => [
  code(gate),
  history.preview,
  history.withdrawn ? `Gone from ${history.withdrawn}` : (history.default ?? 'Not yet'),
]);
const eventTypes = Object.values(EVENT_TYPES).map((type) => type.split('.'));
const events = [...new Set(eventTypes.map(([kind]) => kind))].map((kind) => [
  code(kind),
  eventTypes.flatMap(([of, event]) => (of === kind ? code(event) : [])).join(', '),
]);
const settings = [
  ...Object.entries(HUB_VARIABLES).map(([name, schema]) => {
    const byDefault = schema.parse(undefined);
    return [code(name), byDefault === undefined ? 'None' : code(byDefault), schema.description];
  }),
  ...Object.entries({ ...PROXY_VARIABLES, ...NODE_VARIABLES }).map(([name, meaning]) => [code(name), 'None', meaning]),
];

export const TABLES: Record<string, string> = {
  ...Object.fromEntries(LAYERS.map((layer) => [`rules ${layer}`, rulesOf(layer)])),
  kinds: table(['Kind', 'Group', 'A change'], kinds),
  events: table(['Kind', 'Events'], events),
  gates: table(['Gate', 'Preview from', 'Default from'], gates.sort()),
  settings: table(['Setting', 'Default', 'Meaning'], settings),
};

/** By path, each page that has such a table, as it should read. */
export function manualFiles(): Record<string, string> {
  const pages = readdirSync(DOCS)
    .filter((name) => name.endsWith('.md'))
    .map((name) => ({ path: `docs/${name}`, text: readFileSync(new URL(name, DOCS), 'utf8') }))
    .filter(({ text }) => text.match(GENERATED));
  const tableNamed = (_: string, name: string): string => {
    if (!TABLES[name]) throw new Error(`There is no table "${name}"`);
    return TABLES[name];
  };
  return Object.fromEntries(pages.map(({ path, text }) => [path, text.replace(GENERATED, tableNamed)]));
}
