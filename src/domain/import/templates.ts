// Translates ACM's Go templates into a profile's references, where they read only the cluster's name or labels.

import { formatPath, isObject, type JsonObject, mapTexts, type Path, valueAt } from '../json/value.ts';
import { withoutReferences } from '../profiles/template.ts';
import { knownKindOf } from './recognise.ts';

/** Matches the start of a Go or Jinja template. In a data URL, `{%22` is encoded JSON and not a template. */
const OPENS = /\{\{|\{%(?![0-9A-F]{2})/i;
/** Matches NMState's captures, which NMState fills in itself on each node. */
const CAPTURE = /\{\{\s*capture\.[^{}]*\}\}/g;
const TEXT = '"(?:[^"\\\\]|\\\\.)*"|`[^`]*`';
/** Matches one template action. A dash beside a delimiter trims the white space outside it. */
const ACTION = new RegExp(`^\\{\\{(hub)?(- )?((?:${TEXT}|[^"\`{}])+?)( -)?(hub)?\\}\\}`);
const LONGEST_ACTION = 400;
const TOKEN = new RegExp(`${TEXT}|[()|]|[^\\s()|]+`, 'g');
const CASTS = new Map([
  ['toInt', 'int'],
  ['toBool', 'bool'],
]);
const CAST = / \| (?:int|bool)\}/;
/** Stands for the map .ManagedClusterLabels while an action is evaluated. Only `index` accepts it. */
const LABELS = '\0labels';

interface Action {
  value: string;
  length: number;
  trimsBefore?: boolean;
  trimsAfter?: boolean;
}

/** Escapes a config for a profile, so that a script's own `${name}` reaches the cluster unchanged. */
export function withLiteralText(config: JsonObject): JsonObject {
  // In a replacement, `$$` is a dollar sign and `$&` is what was found.
  return withoutReferences(config, '$$$&');
}

/** ACM gives every cluster its name as the label `name`. */
function label(key: string): string | undefined {
  if (key === 'name') return '${name}';
  return /^[\w./-]+$/.test(key) ? `\${labels.${key}}` : undefined;
}

function operand(token: string, onHub: boolean): string | undefined {
  if (token.startsWith('`')) return token.slice(1, -1);
  if (/^"(?:[^"\\]|\\["\\])*"$/.test(token)) return token.slice(1, -1).replace(/\\(.)/g, '$1');
  if (!onHub) return undefined;
  if (token === '.ManagedClusterName') return label('name');
  if (token === '.ManagedClusterLabels') return LABELS;
  return /^\.ManagedClusterLabels\.\w+$/.test(token) ? label(token.slice(token.lastIndexOf('.') + 1)) : undefined;
}

function call(name: string, [first = '', ...rest]: string[], onHub: boolean): string | undefined {
  if (name === 'index') return first === LABELS && rest.length === 1 ? label(rest[0] ?? '') : undefined;
  if (name === 'fromClusterClaim') return !onHub && first === 'name' && rest.length === 0 ? label('name') : undefined;
  const cast = CASTS.get(name);
  if (cast) return rest.length === 0 && /^\$\{[^{}|]*\}$/.test(first) ? `${first.slice(0, -1)} | ${cast}}` : undefined;
  const runs = first.split(/%[sv]/);
  if (name !== 'printf' || runs.length !== rest.length + 1 || runs.some((run) => /%|\$$/.test(run))) return undefined;
  return runs.map((run, index) => run + (rest[index] ?? '')).join('');
}

/** Evaluates the pipeline at the front of `tokens`. Each command's result is the last argument of the next. */
function pipeline(tokens: string[], onHub: boolean, piped: string[] = []): string | undefined {
  const name = /^\w+$/.test(tokens[0] ?? '') ? tokens.shift() : undefined;
  const values: string[] = [];
  for (let token = tokens.shift(); ; token = tokens.shift()) {
    if (token === undefined || token === '|' || token === ')') {
      const [only, another] = [...values, ...piped];
      const result = name ? call(name, [...values, ...piped], onHub) : another === undefined ? only : undefined;
      return token === '|' && result !== undefined ? pipeline(tokens, onHub, [result]) : result;
    }
    const value = token === '(' ? pipeline(tokens, onHub) : operand(token, onHub);
    if (value === undefined) return undefined;
    values.push(value);
  }
}

/** Translates the action that `text` starts with. Undefined if the action does more than a reference can. */
function actionAt(text: string, isLiteral: (action: string) => boolean): Action | undefined {
  const [action, opensHub, before, body = '', after, closesHub] = ACTION.exec(text.slice(0, LONGEST_ACTION)) ?? [];
  if (!action || opensHub !== closesHub) return undefined;
  if (isLiteral(action)) return { value: action, length: action.length };
  const tokens = [...(body.match(TOKEN) ?? [])];
  const value = pipeline(tokens, Boolean(opensHub));
  if (value === undefined || value.includes(LABELS) || tokens.length > 0) return undefined;
  return { value, length: action.length, trimsBefore: Boolean(before), trimsAfter: Boolean(after) };
}

function translated(text: string, path: Path, isLiteral: (action: string) => boolean): string | undefined {
  const runs: string[] = [];
  let rest = text;
  for (let start = rest.search(OPENS); start >= 0; start = rest.search(OPENS)) {
    const action = actionAt(rest.slice(start), isLiteral);
    if (!action) return undefined;
    const { value, length, trimsBefore, trimsAfter } = action;
    if (CAST.test(value)) {
      // Only a whole field can have another type. Outside `objects`, a reference takes its field's type by itself.
      if (length < text.trim().length || !/^\$\{[^{}]*\}$/.test(value)) return undefined;
      return path[0] === 'objects' ? value : value.replace(CAST, '}');
    }
    const before = trimsBefore ? rest.slice(0, start).trimEnd() : rest.slice(0, start);
    // A dollar sign in front would escape the reference.
    if ((before || runs.at(-1))?.endsWith('$')) return undefined;
    runs.push(before, value);
    rest = trimsAfter ? rest.slice(start + length).trimStart() : rest.slice(start + length);
  }
  return runs.join('') + rest;
}

function hasTemplateAsKey(value: unknown): boolean {
  if (Array.isArray(value)) return value.some(hasTemplateAsKey);
  return isObject(value) && Object.entries(value).some(([key, child]) => OPENS.test(key) || hasTemplateAsKey(child));
}

/**
 * Translates the templates in a policy's parts, or returns the first `field` whose template cannot be translated.
 * Outside a policy, templates are Helm's or Ansible's, and none can be translated.
 */
export function withoutTemplates(parts: JsonObject, inPolicy: boolean): { parts: JsonObject } | { field: string } {
  if (hasTemplateAsKey(parts)) return { field: 'a key' };
  let field: string | undefined;
  const config = mapTexts(inPolicy ? withLiteralText(parts) : parts, (text, path) => {
    if (field !== undefined || !OPENS.test(text)) return text;
    const object = path[0] === 'objects' ? valueAt(parts, path.slice(0, 2)) : undefined;
    const withoutOwn = (some: string): string =>
      knownKindOf(object)?.enactedOnHosts ? some.replace(CAPTURE, '') : some;
    if (!OPENS.test(withoutOwn(text))) return text;
    const result = inPolicy ? translated(text, path, (action) => withoutOwn(action) === '') : undefined;
    if (result === undefined) field = formatPath(path.slice(object ? 2 : 0)).slice(0, 200);
    return result;
  });
  return field === undefined ? { parts: config } : { field };
}
