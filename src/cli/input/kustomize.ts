// Runs the Kustomize that kubectl and oc carry, on a copy of the files in a temporary folder.

import { spawnSync } from 'node:child_process';
import { copyFileSync, mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, relative, resolve } from 'node:path';
import { type Kustomization, type Kustomize, ORIGIN } from '../../domain/import/tree.ts';
import { fieldsOf, type JsonObject, mergePatch, textAt } from '../../domain/json/value.ts';
import { parseApplied } from '../../domain/text/applied.ts';
import { TextError } from '../../domain/text/error.ts';
import { localBudget } from './files.ts';
import {
  fileTypeOf,
  isInside,
  type ReadAccess,
  type Scan,
  scanKustomization,
  withoutUrlSecrets,
} from './kustomization.ts';

const PROGRAMS = ['kubectl', 'oc'];
const BUILD_SECONDS = 120;
const TOTAL_SECONDS = 900;
const MAX_OUTPUT_BYTES = 256 * 2 ** 20;
/** Kustomize loads a base once for each chain of includes to it, so a few files can cause millions of loads. */
const MAX_LOADS = 20_000;

/** Keeps the end of Kustomize's message, which has the cause, without quoted patches, which may hold secrets. */
function causeIn(message: string, tempFolder: string): string {
  const cause = withoutUrlSecrets(message.slice(Math.max(0, message.search(/^error: /im))))
    .replaceAll(tempFolder, '')
    .replace(/`[^`]*`|\[patch: .*\]|(?:map\[|\{").*[\]}]/gs, '...')
    .replace(/^error: |\s+/gi, ' ')
    .trim();
  return cause.length > 300 ? `...${cause.slice(-300)}` : cause;
}

class Builder {
  readonly #access: ReadAccess;
  readonly #scans = new Map<string, Scan>();
  readonly #copied = new Set<string>();
  readonly #programs = [...PROGRAMS];
  #tempFolder: string | undefined;
  #millisecondsLeft = TOTAL_SECONDS * 1000;

  constructor(access: ReadAccess) {
    this.#access = access;
  }

  kustomization(file: string): Kustomization {
    const folder = resolve(dirname(file));
    const { all } = this.#withBases(this.#scan(folder));
    const from = (path: string): string => relative(folder, path) || '.';
    const hasGenerators = all.some(({ generators }) => generators.length > 0);
    const hasPatches = all.some(({ copy }) => Object.keys(copy).some((key) => /^patches|^replacements/.test(key)));
    return {
      bases: all.flatMap(({ bases }) => bases.map(from)),
      files: [...new Set(all.flatMap(({ files }) => files.map(from)))],
      generators: all.flatMap((each) =>
        each.generators.map(({ path, object }) => ({ base: from(each.folder), path: path && from(path), object })),
      ),
      notes: [
        ...new Set(all.flatMap(({ notes }) => notes)),
        ...(hasGenerators && hasPatches ? ['any change that it makes to what its generators give'] : []),
      ],
      generates: all.some(({ generates, errors }) => generates || errors.length > 0),
      build: (overlay) => this.#build(overlay ? scanKustomization(folder, this.#access, overlay) : this.#scan(folder)),
    };
  }

  close(): void {
    if (this.#tempFolder) rmSync(this.#tempFolder, { recursive: true, force: true });
  }

  #scan(folder: string): Scan {
    const found = this.#scans.get(folder) ?? scanKustomization(folder, this.#access);
    this.#scans.set(folder, found);
    return found;
  }

  /** Returns `root` with all that it includes, and how many loads that takes. A cycle makes `loads` infinite. */
  #withBases(root: Scan): { all: Scan[]; loads: number } {
    const counts = new Map<Scan, number>();
    const count = (each: Scan): number => {
      if (!counts.has(each)) {
        counts.set(each, Number.POSITIVE_INFINITY);
        const loads = each.bases.reduce((sum, base) => sum + count(this.#scan(base)), 1);
        counts.set(each, loads);
      }
      return counts.get(each) ?? 0;
    };
    return { loads: count(root), all: [...counts.keys()] };
  }

  #build(root: Scan): JsonObject[] {
    const { all, loads } = this.#withBases(root);
    const invalid = all.find(({ errors }) => errors.length > 0);
    if (invalid)
      throw new TextError(`${invalid === root ? '' : `in ${relative('', invalid.folder)}, `}${invalid.errors[0]}`);
    if (loads === Number.POSITIVE_INFINITY) throw new TextError('this kustomization includes itself');
    if (loads > MAX_LOADS) throw new TextError('this kustomization includes too many others');
    if (all.every(({ files, generates }) => files.length === 0 && !generates)) return [];
    for (const each of all) this.#copy(each, each === root);
    // The restriction is safe to lift, since the scan refused every file outside the folders that are imported.
    const reachesOut = all.some(({ folder, files }) => files.some((file) => !isInside(file, folder)));
    const output = this.#run(
      [this.#tempPath(root.folder), ...(reachesOut ? ['--load-restrictor=LoadRestrictionsNone'] : [])],
      all.flatMap(({ notes, generators }) => [...notes, ...generators.map(() => 'its generators, which need plugins')]),
    );
    return parseApplied(output, localBudget()).values.map((object) => {
      const [origin] = parseApplied(textAt(object, 'metadata', 'annotations', ORIGIN) ?? '', localBudget()).values;
      const path = textAt(origin, 'path') ?? textAt(origin, 'configuredIn') ?? '';
      const isLocal = !textAt(origin, 'repo') && !path.includes(':/');
      return fieldsOf(mergePatch(object, { metadata: { annotations: { [ORIGIN]: isLocal ? path : '' } } }));
    });
  }

  #tempPath(path: string): string {
    this.#tempFolder ??= realpathSync(mkdtempSync(join(tmpdir(), 'fleetconf-import-')));
    // A Windows drive becomes a folder.
    return join(this.#tempFolder, path.replace(/^(\w):/, '$1'));
  }

  #copy({ folder, files, copy }: Scan, isRoot: boolean): void {
    try {
      for (const file of files.filter((each) => !this.#copied.has(each))) {
        mkdirSync(dirname(this.#tempPath(file)), { recursive: true });
        copyFileSync(file, this.#tempPath(file));
        this.#copied.add(file);
      }
      mkdirSync(this.#tempPath(folder), { recursive: true });
      const text = JSON.stringify(isRoot ? { ...copy, buildMetadata: ['originAnnotations'] } : copy);
      writeFileSync(join(this.#tempPath(folder), 'kustomization.yaml'), text);
    } catch (error) {
      throw new TextError(`its files cannot be copied to ${tmpdir()}: ${(error as NodeJS.ErrnoException).code}`);
    }
  }

  #run(words: string[], notes: string[]): string {
    const [program] = this.#programs;
    if (!program) throw new TextError('a kustomization is built by kubectl or oc, and neither is on the PATH');
    if (this.#millisecondsLeft <= 0)
      throw new TextError(`the builds have taken ${TOTAL_SECONDS} seconds; import fewer folders at a time`);
    const started = Date.now();
    const { error, status, stdout, stderr } = spawnSync(program, ['kustomize', ...words], {
      // A user's kuberc could switch plugins or Helm on, and git could wait for a password.
      env: {
        ...process.env,
        KUBERC: 'off',
        GIT_TERMINAL_PROMPT: '0',
        ...(!this.#access.remoteBases && { GIT_ALLOW_PROTOCOL: 'none' }),
      },
      stdio: ['ignore', 'pipe', 'pipe'],
      encoding: 'utf8',
      timeout: BUILD_SECONDS * 1000,
      killSignal: 'SIGKILL',
      maxBuffer: MAX_OUTPUT_BYTES,
    });
    this.#millisecondsLeft -= Date.now() - started;
    const code = (error as NodeJS.ErrnoException | undefined)?.code;
    if (code === 'ENOENT') {
      this.#programs.shift();
      return this.#run(words, notes);
    }
    if (status === 0 && !error) return stdout;
    const cause = code === 'ETIMEDOUT' ? `it took over ${BUILD_SECONDS} seconds` : code;
    const without = notes.length > 0 ? `. Left out before the build: ${notes[0]}` : '';
    throw new TextError(
      `\`${program} kustomize\` fails: ${cause ?? causeIn(stderr, this.#tempFolder ?? '')}${without}`,
    );
  }
}

/** Lets `use` build kustomizations, and then removes the temporary folder. `paths` are what is imported. */
export async function withKustomize<Result>(
  paths: string[],
  remoteBases: boolean | undefined,
  use: (kustomize: Kustomize) => Result | Promise<Result>,
): Promise<Result> {
  // A path may also be standard input or a pipe.
  const given = paths.filter((path) => fileTypeOf(path)).map((path) => realpathSync(path));
  const builder = new Builder({ remoteBases, given });
  try {
    return await use((file) => builder.kustomization(file));
  } finally {
    builder.close();
  }
}
