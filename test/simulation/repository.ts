// How people edit their files. An edit is relative to what the files hold, so any history can be played.
import { isDeepStrictEqual } from 'node:util';
import { labelOf, patched } from './documents.ts';
import { ownIn, profilesIn } from './ledger.ts';

export function filesOf({ changes, holdings, policies }) {
  const owns = Object.fromEntries(Object.keys(holdings).map((name) => [name, ownIn(changes, name)]));
  return structuredClone({ profiles: profilesIn(changes), owns, policies });
}

/** The name that profile `a` or `b` has, or had last. */
export function nameOf({ changes }, label) {
  const profiles = profilesIn(changes);
  const named = changes.flatMap((change) => Object.keys(change.profiles)).filter((name) => labelOf(name) === label);
  return named.findLast((name) => profiles[name]) ?? named.at(-1) ?? label;
}

const selectedBy = ({ owns }, label) => Object.values(owns).filter((own) => own[label] === 'in');

/** Each takes the files, the edit, and `open`, which gives a profile's file and makes it if there is none. */
const EDITS = {
  create({ owns }, { cluster, fields }) {
    owns[cluster] ??= { ...fields };
  },
  cluster({ owns }, { cluster, fields }) {
    if (owns[cluster]) owns[cluster] = patched(owns[cluster], fields);
  },
  clusters({ owns }, { fields }) {
    for (const name of Object.keys(owns)) owns[name] = patched(owns[name], fields);
  },
  profile(_, { profile, fields }, open) {
    open(profile).config = patched(open(profile).config, fields);
  },
  pacing(_, { profile, fields }, open) {
    open(profile).pacing &&= { ...open(profile).pacing, ...fields };
  },
  drop({ profiles }, { name }) {
    if (profiles[name]) profiles[name] = null;
  },
  rename({ profiles }, { profile, name }) {
    if (profiles[name])
      Object.assign(profiles, { [name]: null, [name === profile ? `${name}2` : profile]: profiles[name] });
  },
  /** From the clusters' own files into a profile, as it is or with a new `value`. */
  lift(files, { profile, field, value }, open) {
    const owns = selectedBy(files, profile).filter((own) => field in own);
    if (owns.length > 0) open(profile).config[field] = value ?? owns[0][field];
    for (const own of owns) delete own[field];
  },
  /** From a profile into its clusters' own files. */
  lower(files, { profile, name, field, value }) {
    const config = files.profiles[name]?.config ?? {};
    if (field in config) for (const own of selectedBy(files, profile)) own[field] ??= value ?? config[field];
    delete config[field];
  },
  /** From one profile into the other. */
  shift({ profiles }, { profile, name, field, value }, open) {
    const config = profiles[name]?.config ?? {};
    if (field in config) open(profile === 'a' ? 'b' : 'a').config[field] = value ?? config[field];
    delete config[field];
  },
  policy({ policies }, { policy, spec, time }) {
    const { frozenSeconds, ...rest } = spec ?? {};
    if (spec) policies[policy] = { ...rest, freeze: frozenSeconds && [time, time + frozenSeconds * 1000] };
    else if (policies[policy]) policies[policy] = null;
  },
};

export function filesAfter({ ledger, history, time }, edits) {
  const files = filesOf(ledger);
  function open(label) {
    const living = Object.keys(files.profiles).find((name) => labelOf(name) === label && files.profiles[name]);
    const name = living ?? nameOf(ledger, label);
    files.profiles[name] ??= { config: {}, pacing: history.pacing[label] };
    return files.profiles[name];
  }
  for (const edit of edits) EDITS[edit.edit](files, { ...edit, name: nameOf(ledger, edit.profile), time }, open);
  return files;
}

/** The files that differ from what the hub has. */
export function changedFiles(ledger, files) {
  const stored = filesOf(ledger);
  const changed = (kind) =>
    Object.fromEntries(
      Object.entries(files[kind] ?? {}).filter(([name, file]) => !isDeepStrictEqual(file, stored[kind][name] ?? null)),
    );
  return { profiles: changed('profiles'), owns: changed('owns'), policies: changed('policies') };
}
