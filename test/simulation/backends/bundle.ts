// Bundles a part of the simulation with the product, which is how a fault gets in without a switch in the product.
import { readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { ROOT } from '../../support/hub.ts';
import { scratchFolder } from '../../support/process.ts';

const WAY_OUT = 'No guarantee is broken. The simulation edits the source there: make it the same edit in the new code';

/** The hub gathers contacts for a fifth of a real second, which would be most of a history's time. */
const NO_GATHERING = { file: 'hub/core/hub.ts', from: 'delayMs: 200', to: 'delayMs: 0' };

/** Layout is the formatter's business, so white space in `from` matches any. */
function edited(text, { file, from, to }) {
  const pattern = new RegExp(from.replace(/[.*+?^${}()|[\]\\]/g, '\\$&').replace(/\s+/g, '\\s*'));
  if (!pattern.test(text)) throw new Error(`src/${file} no longer holds "${from}". ${WAY_OUT}`);
  return text.replace(pattern, () => to);
}

export async function bundleSimulation(entry, given) {
  const folder = scratchFolder('bundle');
  symlinkSync(`${ROOT}node_modules`, join(folder, 'node_modules'));
  const unused = new Set([NO_GATHERING, ...given]);
  const setup = (plugin) =>
    plugin.onLoad({ filter: /\/src\/.*\.tsx?$/ }, ({ path }) => {
      const edits = [...unused].filter(({ file }) => path === `${ROOT}src/${file}`);
      for (const edit of edits) unused.delete(edit);
      // The product finds its migrations and assets from where its source lies.
      const source = readFileSync(path, 'utf8').replaceAll('import.meta.url', JSON.stringify(`file://${path}`));
      return { contents: edits.reduce(edited, source), loader: path.endsWith('x') ? 'tsx' : 'ts' };
    });
  const outfile = join(folder, 'bundle.mjs');
  const options = { bundle: true, platform: 'node', format: 'esm', packages: 'external', logLevel: 'silent' };
  await build({
    ...options,
    entryPoints: [`${ROOT}test/simulation/backends/${entry}`],
    outfile,
    plugins: [{ name: 'fault', setup }],
  });
  if (unused.size > 0) throw new Error(`The simulation does not load src/${[...unused][0].file}. ${WAY_OUT}`);
  return outfile;
}
