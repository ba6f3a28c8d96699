import { readdirSync, readFileSync } from 'node:fs';
import { join, posix, sep } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from './support/hub.ts';

const SOURCE = join(ROOT, 'src');

const MAY_IMPORT = {
  domain: [],
  contract: ['domain'],
  store: ['contract', 'domain'],
  hub: ['store', 'contract', 'domain'],
  api: ['hub', 'contract', 'domain'],
  ui: ['hub', 'contract', 'domain'],
  runtime: ['api', 'ui', 'hub', 'store', 'contract', 'domain'],
  client: ['contract', 'domain'],
  proxy: ['contract'],
  agent: ['proxy', 'client', 'contract', 'domain'],
  demo: ['runtime', 'client', 'contract', 'domain'],
  cli: ['proxy', 'client', 'contract', 'domain'],
};
/** These commands may import any folder, if they do so lazily. */
const REACHING = /^cli\/commands\/server\.ts$/;

/** `target` is a path under src/, and undefined for a package. */
const imports = readdirSync(SOURCE, { recursive: true })
  .filter((file) => /\.tsx?$/.test(file))
  .map((file) => file.replaceAll(sep, '/'))
  .flatMap((file) =>
    [
      ...readFileSync(join(SOURCE, file), 'utf8').matchAll(
        /(?:^(?:import|export) (type )?[^;]*?from |^import |(import\())'([^']+)'/gm,
      ),
    ].map(([, typeOnly, lazy, specifier]) => ({
      file,
      target: specifier.startsWith('.') ? posix.join(file, '..', specifier) : undefined,
      specifier,
      atStart: !typeOnly && !lazy,
    })),
  );
const internal = imports.filter(({ target }) => target);
const topFolder = (path) => path.split('/')[0];

/** The circles that a depth-first search meets, each as the imports that form it. `nodeOf` groups the files. */
function circles(edges, nodeOf = (path) => path) {
  const graph = new Map();
  for (const { file, target } of edges) {
    const [from, to] = [nodeOf(file), nodeOf(target)];
    if (from && to && from !== to) graph.set(from, (graph.get(from) ?? new Map()).set(to, `${file} -> ${target}`));
  }
  const [found, done] = [[], new Set()];
  function visit(node, trail) {
    const start = trail.findIndex(({ from }) => from === node);
    if (start >= 0) found.push(trail.slice(start).map(({ example }) => example));
    if (start >= 0 || done.has(node)) return;
    for (const [next, example] of graph.get(node) ?? []) visit(next, [...trail, { from: node, example }]);
    done.add(node);
  }
  for (const node of graph.keys()) visit(node, []);
  return found;
}

/** Maps a file to its folder directly under `parent`. A file that lies in `parent` itself stands for itself. */
const childOf = (parent) => (path) => (path.startsWith(parent) ? topFolder(path.slice(parent.length)) : undefined);

test('imports run one way', () => {
  expect(new Set(imports.map(({ file }) => topFolder(file)))).toEqual(new Set(Object.keys(MAY_IMPORT)));
  const forbidden = internal.filter(({ file, target, atStart }) => {
    const [from, to] = [topFolder(file), topFolder(target)];
    return to !== from && !MAY_IMPORT[from].includes(to) && (atStart || !REACHING.test(file));
  });
  expect(forbidden).toEqual([]);
});

test('no files import each other in a circle, even for types', () => {
  expect(circles(internal)).toEqual([]);
});

test.each(['', 'domain/', 'domain/kinds/', 'hub/'])('no folders of src/%s import each other in a circle', (parent) => {
  expect(circles(internal, childOf(parent))).toEqual([]);
});

test('the search finds a circle of folders whose files form none', () => {
  const edges = [
    { file: 'hub/a/one.ts', target: 'hub/b/one.ts' },
    { file: 'hub/b/two.ts', target: 'hub/a/two.ts' },
  ];
  expect(circles(edges)).toEqual([]);
  expect(circles(edges, childOf('hub/'))).toEqual([['hub/a/one.ts -> hub/b/one.ts', 'hub/b/two.ts -> hub/a/two.ts']]);
});

test('the domain and the contract do no I/O', () => {
  const packages = imports.filter(({ file, target }) => /^(domain|contract)\//.test(file) && !target);
  const pure = [
    'zod',
    'yaml',
    'diff',
    'ip-address',
    'fastest-levenshtein',
    'node:crypto',
    'node:zlib',
    '@marcbachmann/cel-js',
    're2js',
  ];
  expect(packages.filter(({ specifier }) => !pure.includes(specifier))).toEqual([]);
});
