import { build } from 'esbuild';
import { expect, test } from 'vitest';
import { ROOT } from '../support/compile.ts';

test('the client loads no package, nothing of Node and nothing of the hub', async () => {
  const { metafile } = await build({
    absWorkingDir: ROOT,
    entryPoints: ['src/client/index.ts'],
    bundle: true,
    platform: 'neutral',
    write: false,
    metafile: true,
  });
  expect(Object.keys(metafile.inputs).filter((file) => !/^src\/(client|contract|domain)\//.test(file))).toEqual([]);
});
