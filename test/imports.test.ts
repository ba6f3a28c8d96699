import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative, sep } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from './support/hub.ts';

const SOURCE = join(ROOT, 'src');

const MAY_IMPORT = {
  domain: [],
  store: ['domain'],
  hub: ['store', 'domain'],
  api: ['hub', 'domain'],
  ui: ['hub', 'domain'],
  runtime: ['api', 'ui', 'hub', 'store', 'domain'],
  client: ['domain'],
  agent: ['client', 'domain'],
  demo: ['runtime', 'client', 'domain'],
  cli: ['client', 'domain'],
};
/** These commands may reach further, if they do so lazily. */
const REACHING = /^cli\/commands\/(serve|agent|demo|migrate|backup|restore)\.ts$/;

const imports = readdirSync(SOURCE, { recursive: true })
  .filter((file) => /\.tsx?$/.test(file))
  .flatMap((file) =>
    [
      ...readFileSync(join(SOURCE, file), 'utf8').matchAll(
        /(?:^(?:import|export) (type )?[^;]*?from |(import\())'([^']+)'/gm,
      ),
    ].map(([, typeOnly, lazy, specifier]) => ({
      file: file.replaceAll(sep, '/'),
      from: file.split(sep)[0],
      to: specifier.startsWith('.')
        ? relative(SOURCE, join(SOURCE, dirname(file), specifier)).split(sep)[0]
        : undefined,
      specifier,
      atStart: !typeOnly && !lazy,
    })),
  );

test('imports run one way', () => {
  expect(new Set(imports.map(({ from }) => from))).toEqual(new Set(Object.keys(MAY_IMPORT)));
  const forbidden = imports.filter(
    ({ file, from, to, atStart }) =>
      to && to !== from && !MAY_IMPORT[from].includes(to) && (atStart || !REACHING.test(file)),
  );
  expect(forbidden).toEqual([]);
});

test('the domain does no I/O', () => {
  const outside = imports.filter(({ from, to }) => from === 'domain' && !to).map(({ specifier }) => specifier);
  expect(outside.filter((name) => !['zod', 'yaml', 'ip-address', 'fastest-levenshtein'].includes(name))).toEqual([]);
});
