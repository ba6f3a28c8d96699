import { CliError } from './exit.ts';

/** kubectl's two forms: `cluster a b` and `cluster/a cluster/b`. A kind may be plural, and in any case. */
export function parseTargets<Kind extends string>(
  args: string[],
  kinds: readonly Kind[],
): { kind: Kind; names: string[] } {
  const [first = '', ...rest] = args;
  const [word = ''] = first.split('/', 1);
  const kind = kinds.find((each) => [each, `${each}s`, `${each}es`].includes(word.toLowerCase()));
  if (!kind) throw new CliError(`"${word}" is not a kind; start with one of ${kinds.join(', ')}`);
  const names = (first === word ? rest : args).map((name) => {
    const bare = name.startsWith(`${word}/`) ? name.slice(word.length + 1) : name;
    if (/^\.*$|\//.test(bare)) throw new CliError(`"${name}" does not name a ${kind}`);
    return bare;
  });
  return { kind, names: [...new Set(names)] };
}

/** For a command that takes one kind only: `NAME`, `cluster/NAME` or `cluster NAME`. */
export function parseName(args: string[], kind: string): string {
  const { names } = parseTargets(args.length === 1 && !args[0]?.includes('/') ? [kind, ...args] : args, [kind]);
  if (!names[0] || names.length > 1) throw new CliError(`Name one ${kind}`);
  return names[0];
}
