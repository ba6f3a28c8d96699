import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

/**
 * An ES module with CommonJS inside: importing a built-in module runs all its lazy getters, which loads parts of Node
 * that the agent never uses, and `require` does not.
 */
const BANNER = `#!/usr/bin/env node
import { createRequire } from 'node:module';
const require = createRequire(import.meta.url);`;

/** Writes the agent as one file that needs nothing but Node. Gives the paths of the sources in it. */
export async function bundleAgent(outfile: string): Promise<string[]> {
  const { metafile } = await build({
    entryPoints: [fileURLToPath(new URL('../src/agent/main.ts', import.meta.url))],
    outfile,
    bundle: true,
    platform: 'node',
    target: 'node20.19',
    format: 'cjs',
    banner: { js: BANNER },
    // V8 keeps the source in memory. Names stay, for the sake of stack traces.
    minifyWhitespace: true,
    minifySyntax: true,
    lineLimit: 200,
    metafile: true,
  });
  return Object.values(metafile.outputs).flatMap(({ inputs }) => Object.keys(inputs));
}
