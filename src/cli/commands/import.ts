import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import type { Command } from 'commander';
import { matches, parseSelector } from '../../domain/cluster/selector.ts';
import { evaluate } from '../../domain/evaluation/evaluate.ts';
import { someOf } from '../../domain/findings/wording.ts';
import type { ImportSettings } from '../../domain/import/document.ts';
import { ASSUMED, groupBy, type ImportCounts, INFORMS, type Omission } from '../../domain/import/entry.ts';
import { importFleet } from '../../domain/import/fleet.ts';
import { importCluster } from '../../domain/import/import.ts';
import { KUSTOMIZATION_NAMES, type Kustomize } from '../../domain/import/tree.ts';
import { CliError, EXIT, type PlacedFinding, printFindings } from '../errors.ts';
import { type CrdOptions, crdsOption, readCrds } from '../input/crds.ts';
import { DOCUMENT_EXTENSIONS, type InputFile, localBudget, readFiles } from '../input/files.ts';
import { withKustomize } from '../input/kustomize.ts';
import { readManifests } from '../input/manifests.ts';
import { checkAll } from '../offline.ts';
import { type FileOptions, type Format, filenameOption, type OutputOptions, outputOption } from '../options.ts';
import { counted, dataText, printData } from '../output/table.ts';
import { note, say } from '../terminal.ts';

interface Destination {
  folder: string;
  format: Format;
  overwrite?: boolean;
}

const INFORMS_COMMENT = '# Its ACM policy only informs. A cluster in mode enforce gets all of this.\n';

interface Options extends FileOptions, OutputOptions, CrdOptions {
  release?: string;
  outDir?: string;
  overwrite?: boolean;
  allKinds?: boolean;
  remoteBases?: boolean;
}

export function register(program: Command): void {
  program
    .command('import')
    .description('Make cluster documents from manifests, install-configs, or an ACM or ZTP repository (offline)')
    .argument('[files...]', 'The files or folders to read, or - for standard input')
    .addOption(filenameOption())
    .option('--name <name>', 'Give the cluster this name (default: the name in the files)')
    .option('--release <version>', 'Assume this OpenShift release, such as 4.20, where the files name none')
    .option('--all-kinds', 'Also import objects of kinds that fleetconf does not know')
    .option('--remote-bases', 'Let Kustomize fetch the bases and files that a kustomization names by URL')
    .option('--out-dir <folder>', 'Write a file for each cluster and profile into this folder')
    .option('--overwrite', 'With --out-dir, replace existing files that differ')
    .addOption(crdsOption())
    .addOption(outputOption().default('yaml'))
    .action(run);
}

async function run(paths: string[], options: Options): Promise<void> {
  const given = [...(options.filename ?? []), ...paths];
  const others: string[] = [];
  const files = await readFiles(given, {
    extensions: [...DOCUMENT_EXTENSIONS, '.conf', '.ini'],
    recursive: true,
    repository: { names: KUSTOMIZATION_NAMES, onOther: (path) => others.push(path) },
  });
  if (others.length > 0) note(`Not named as YAML, JSON or a cloud.conf, and so not read: ${someOf(others)}`);
  await withKustomize(given, options.remoteBases, (kustomize) => importFiles(files, kustomize, options));
}

async function importFiles(files: InputFile[], kustomize: Kustomize, options: Options): Promise<void> {
  const schemas = await readCrds(options);
  const { outDir: folder, overwrite, output: format = 'yaml', release, allKinds } = options;
  const settings = { release, name: options.name, allKinds, kustomize, schemas, budget: localBudget() };
  if (folder) return writeFleet(files, { folder, overwrite, format }, settings);
  const { cluster, name, omitted, counts } = importCluster(files, settings);
  printData(format, { name: options.name ?? name, ...cluster });
  printOmissions(omitted);
  // An invalid document is printed too, so that the user can correct it.
  const { errors, warnings } = evaluate({ cluster, schemas }).verdict;
  printChecked([{ warnings: [...errors, ...warnings] }]);
  if (errors.length > 0) note('As it stands, `validate` and `apply` refuse this document');
  printCounts(counts);
}

/** Prints what was left out. A note that a fleet repeats for every cluster is printed once, with a count. */
function printOmissions(omitted: Omission[]): void {
  const subjectOf = ({ source, path }: Omission): string => path || (source.split(': ').at(-1) ?? '');
  for (const [first, ...others] of groupBy(omitted, (each) => [`${subjectOf(each)}: ${each.reason}`]).values()) {
    if (!first) continue;
    const source = first.source + (others.length > 0 ? ` and ${others.length} more` : '');
    const path = first.path === ASSUMED ? '' : first.path;
    const label = first.reason === INFORMS.reason || first.path === ASSUMED ? 'taken: ' : 'left out: ';
    note({ text: label, style: 'yellow' }, [source, path, first.reason].filter(Boolean).join(': '));
  }
}

/** Prints findings. The warnings about missing schemas become one, since they would otherwise bury the errors. */
function printChecked(results: { errors?: PlacedFinding[]; warnings: PlacedFinding[] }[]): void {
  const kindOf = ({ message }: PlacedFinding): string | undefined => /^There is no schema for (\S+)/.exec(message)?.[1];
  const kinds = [...new Set(results.flatMap(({ warnings }) => warnings.flatMap((each) => kindOf(each) ?? [])))];
  const message = `There is no schema for ${someOf(kinds)} here, so only the agent's dry run checks those objects' fields. --crds gives schemas.`;
  if (kinds.length > 0)
    printFindings({ warnings: [{ rule: 'schema-unavailable', layer: 'schema', path: '', message }] }, note);
  for (const { errors, warnings } of results)
    printFindings({ errors, warnings: warnings.filter((each) => !kindOf(each)) }, note);
}

function printCounts({ taken, leftOut, fieldsLeftOut }: ImportCounts): void {
  const fields = fieldsLeftOut > 0 ? `, without ${counted(fieldsLeftOut, 'field')} of theirs,` : '';
  note(`Of ${counted(taken + leftOut, 'object')}, took ${taken}${fields} and left out ${leftOut}`);
}

/** Writes a file for each cluster and profile, and checks them together as `validate` does. */
async function writeFleet(
  files: InputFile[],
  { folder, format, overwrite }: Destination,
  settings: ImportSettings,
): Promise<void> {
  // The output folder may lie within the input, and hold the files of an earlier run.
  const sources = files.filter(({ name, listed }) => !listed || resolve(dirname(name)) !== resolve(folder));
  const { clusters, profiles, informing, conflicts, omitted, counts } = importFleet(sources, settings);
  const written = [
    ...clusters.map((cluster) => ({ stem: cluster.name, value: cluster, comment: '' })),
    ...profiles.map((profile) => ({
      stem: `${profile.name}.profile`,
      value: { kind: 'Profile', ...profile },
      comment: informing.includes(profile.name) ? INFORMS_COMMENT : '',
    })),
  ].map(({ stem, value, comment }) => ({
    path: join(folder, `${stem}.${format}`),
    text: (format === 'yaml' ? comment : '') + dataText(format, value),
  }));
  const differing = written.filter(({ path, text }) => existsSync(path) && readFileSync(path, 'utf8') !== text);
  if (differing.length > 0 && !overwrite) {
    const changed = someOf(differing.map(({ path }) => path));
    throw new CliError(`Nothing was written, since ${changed} would change. Add --overwrite, or choose another folder`);
  }
  mkdirSync(folder, { recursive: true });
  for (const { path, text } of written) writeFileSync(path, text);

  printOmissions(omitted.filter(({ reason }) => reason !== INFORMS.reason));
  for (const name of informing)
    note(`profile/${name} is from a policy that only informs; a cluster in mode enforce gets all of it`);
  for (const conflict of conflicts) note({ text: 'conflict: ', style: 'yellow' }, conflict);
  for (const { name, selector } of profiles) {
    const parsed = parseSelector(selector);
    if (!clusters.some(({ labels }) => matches(parsed, labels)))
      note(`profile/${name} selects none of these clusters: ${selector}`);
  }
  // An earlier import may have put the same objects into a profile of another name.
  const paths = new Set(written.map(({ path }) => path));
  const stale = readdirSync(folder).filter((name) => /\.profile\.\w+$/.test(name) && !paths.has(join(folder, name)));
  if (stale.length > 0)
    note(`${folder} also holds ${someOf(stale)}, which this import did not make; \`apply\` sends those too`);
  const results = checkAll(await readManifests([...paths], {}), [], settings.schemas);
  printChecked(results);
  const invalid = results.filter(({ errors }) => errors.length > 0).map(({ manifest }) => manifest.id);
  say(`Wrote ${counted(clusters.length, 'cluster')} and ${counted(profiles.length, 'profile')} to ${folder}`);
  if (invalid.length > 0) {
    note(`As they stand, \`validate\` and \`apply\` refuse ${someOf(invalid)}`);
    process.exitCode = EXIT.no;
  }
  printCounts(counts);
}
