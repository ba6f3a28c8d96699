// What can happen in a history: single steps, and the short runs of them that people and agents tend to make.
import { WINDOWS } from './time.ts';

export function episodesOf({ pick, chance }, theme, size) {
  let marks = 100;
  const names = Array.from({ length: size }, (_, i) => `c${i}`);
  const cluster = () => pick(...names);
  const profile = () => pick('a', 'a', 'b');
  const ring = () => pick('0', '1', '1', '2', '2');
  const maybe = (odds, value) => (chance(odds) ? value : []);
  const flags = (odds) =>
    Object.fromEntries(Object.entries(odds).flatMap(([flag, each]) => maybe(each, [[flag, true]])));
  const migrates = theme === 'procedures';

  // A value is mostly new, so that it is known which write it came from. IPsec would add steps to a migration.
  const VALUES = {
    location: () => pick('x', `l${marks++}`, `l${marks++}`),
    ipsec: () => (migrates ? 'Disabled' : pick('Full', 'Full', 'Disabled')),
    rate: () => marks++,
    size: () => marks++,
    window: () => pick(...WINDOWS),
    proxy: () => true,
    mtu: () => pick(1200, 1250, 1300, 1350),
    hosts: () => pick(1500, 4000, 9000),
  };
  const drawn = (...fields) => Object.fromEntries(fields.flat().map((field) => [field, VALUES[field]()]));
  const field = () => pick('location', 'location', 'ipsec', 'rate', 'size');
  const setOrDrop = (name) => (chance(0.6) ? drawn(name) : { [name]: null });

  const kill = () => chance(0.08) && { kill: { hub: pick(0, 1), afterMs: pick(0, 2, 5, 10, 20) } };
  const glass = theme === 'policies' ? 0.15 : 0.02;
  const write = (...edits) => ({
    do: 'write',
    edits: edits.flat(),
    ...flags({ direct: 0.6, twice: 0.15, glass }),
    ...kill(),
  });
  const own = (fields, name = cluster()) => ({ edit: 'cluster', cluster: name, fields });
  const everyOwn = (fields) => ({ edit: 'clusters', fields });
  const shared = (fields, name = profile()) => ({ edit: 'profile', profile: name, fields });
  const change = (name = profile()) =>
    shared(
      drawn(name === 'a' ? 'rate' : 'size', maybe(0.75, name === 'a' ? 'location' : pick('ipsec', 'location'))),
      name,
    );
  const move = (edit, name, to = profile()) => ({
    edit,
    profile: to,
    field: name,
    ...(chance(0.5) && { value: VALUES[name]() }),
  });
  const pacing = (fields, name = profile()) => ({ edit: 'pacing', profile: name, fields });
  const policy = (spec, name = pick('p', 'q')) => ({
    edit: 'policy',
    policy: name,
    spec: spec && { selector: pick('', '', 'ring=1', 'a=in'), ...spec },
  });
  const freeze = () => policy({ frozenSeconds: pick(600, 7200) });
  const steer = (verb, name = profile(), more = {}) => ({
    do: 'steer',
    profile: name,
    verb,
    ...flags({ twice: 0.3, glass }),
    ...more,
    ...kill(),
  });
  const undo = (name) => steer('back', name, flags({ byProfile: 0.4 }));
  const hold = (on, name?) => ({ do: 'hold', on, cluster: name, ...flags({ twice: 0.2 }) });

  function create(name = cluster(), range = names.indexOf(name)) {
    const labels = { ring: ring(), a: pick('in', 'in', 'in', 'in', 'out'), b: pick('in', 'in', 'out') };
    if (name === 'c0') Object.assign(labels, { ring: '0', a: 'in' });
    // One wave of a large fleet is larger than a step.
    if (size > 100 && range >= 12) Object.assign(labels, { ring: '1', a: 'in' });
    const fields = {
      ...labels,
      range: String(range),
      network: String(range),
      ...(chance(0.04) && { mode: 'observe' }),
    };
    return { edit: 'create', cluster: name, fields };
  }

  const [sync, finish] = [{ do: 'sync' }, { do: 'finish' }];
  const wait = (...seconds) => ({ do: 'wait', seconds: pick(...seconds) });
  const degrade = () => ({ do: 'degrade', cluster: pick('last', 'last', 'last', cluster()) });
  const round = () => [sync, finish, wait(15, 130, 130, 130), ...maybe(migrates ? 0.6 : 0, [{ do: 'confirm' }])];
  const rounds = (most) => Array.from({ length: pick(1, most, most) }, round).flat();
  /** Gives the episode one profile for all its steps. */
  const about = (draw) => () => draw(profile());
  const stop = (name) => steer(pick('pause', 'abort', 'back'), name);
  const migration = (name) =>
    write(
      pick(
        [shared(drawn('mtu', 'hosts'), name)],
        [shared(drawn('mtu'), name), everyOwn(drawn('hosts'))],
        [shared(drawn('mtu'), name)],
        [own(drawn('mtu', 'hosts'))],
      ),
    );

  const weighted = [
    [60, null, round],
    [20, null, () => sync],
    [14, null, () => ({ do: 'sync', cluster: cluster(), ...flags({ isQuiet: 0.3 }) })],
    [8, null, () => ({ do: 'finish', cluster: cluster(), mends: true })],
    [10, null, () => ({ do: 'finish', mends: true })],
    [8, null, () => ({ do: 'poll', cluster: pick(cluster(), undefined) })],
    [10, null, () => wait(5, 15, 60, 100, 700, 1900)],
    [14, null, () => steer('resume')],
    [3, null, () => ({ do: 'replan' })],
    [14, null, () => write(change())],

    [4, 'rollouts', () => steer(pick('accept', 'pause', 'abort', 'back', 'back', 'backAtOnce'))],
    [
      2,
      'rollouts',
      about((name) => [write(change(name)), rounds(4), steer(pick('back', 'back', 'backAtOnce'), name), sync]),
    ],
    [2, 'rollouts', () => write(change('a'), change('b'))],
    [
      1,
      'rollouts',
      about((name) => [
        write(change(name), everyOwn(drawn(field()))),
        steer(pick('abort', 'abort', 'pause', 'back'), name),
        write(change(name === 'a' ? 'b' : 'a')),
      ]),
    ],
    [
      1,
      'rollouts',
      about((name) => [
        write(change(name)),
        sync,
        write(pick(change(name), pacing({ deadlineSeconds: 600 + marks++ }, name))),
        maybe(0.6, [steer('back', name)]),
      ]),
    ],

    [2, 'layers', () => write({ edit: 'rename', profile: profile() }, maybe(0.6, change()))],
    [1, 'layers', () => write({ edit: 'drop', profile: profile() }, maybe(0.3, change()))],
    [2, 'layers', () => write(move(pick('lift', 'lower', 'shift', 'shift'), field()), maybe(0.5, change()))],
    [
      2,
      'layers',
      (name = field()) => [
        write(everyOwn(drawn(name))),
        rounds(2),
        write(move('lift', name, 'a')),
        sync,
        maybe(0.5, [steer('back', 'a')]),
      ],
    ],
    [1, 'layers', () => write(change(), pick(own, everyOwn)(setOrDrop(field())))],

    [3, 'failures', degrade],
    [
      2,
      'failures',
      about((name) => [write(change(name)), sync, degrade(), maybe(0.5, [steer(pick('back', 'accept'), name)])]),
    ],
    [
      2,
      'failures',
      about((name) => [
        write(change(name)),
        sync,
        degrade(),
        write(own(drawn(name === 'a' ? 'rate' : 'size', maybe(0.8, ['location', 'ipsec'])), 'last')),
        sync,
        { do: 'finish', mends: true },
        steer('resume', name),
        rounds(2),
      ]),
    ],
    [1, 'failures', about((name) => [write(change(name)), round(), sync, { do: 'degrade', cluster: 'c0' }, rounds(3)])],
    [1, 'failures', about((name) => [write(change(name)), rounds(3), sync, wait(700, 1900, 7300), { do: 'poll' }])],
    [2, 'failures', () => ({ do: 'cut', cluster: pick(cluster(), 'last'), on: true })],
    [2, 'failures', () => ({ do: 'cut', on: false })],

    [2, 'windows', () => write(pick(own, everyOwn, shared)(setOrDrop('window')))],
    [
      2,
      'windows',
      () => write(move(pick('lift', 'lower', 'shift'), 'window'), pick([], change(), everyOwn(drawn('location')))),
    ],
    [
      1,
      'windows',
      about((name) => [
        write(shared(drawn('window', 'location'), name)),
        rounds(3),
        write(own(drawn('location'), 'c0')),
        write(own({ [name]: 'out' }, 'c0')),
      ]),
    ],
    [
      1,
      'windows',
      () => [
        write(shared(drawn('window'), 'a')),
        rounds(5),
        write(everyOwn(drawn('location'))),
        write(everyOwn({ a: 'out' })),
        write(everyOwn({ a: 'in' })),
      ],
    ],
    [1, 'windows', () => wait(1900, 3500, 14_000)],

    [migrates ? 4 : 0, 'procedures', about((name) => [migration(name), rounds(3), maybe(0.5, [stop(name)])])],
    [
      migrates ? 2 : 0,
      'procedures',
      about((name) => [
        write(freeze()),
        { ...migration(name), glass: true },
        rounds(2),
        write(policy(null, 'p'), policy(null, 'q')),
      ]),
    ],

    [
      migrates ? 2 : 0,
      'procedures',
      () => [
        write(shared(drawn('rate'), 'a')),
        rounds(2),
        write(shared(drawn('mtu'), 'a')),
        rounds(4),
        steer('back', 'a'),
        rounds(2),
      ],
    ],

    [2, 'policies', () => write(policy({ max: pick(1, 1, 2, 3) }))],
    [1, 'policies', () => write(freeze())],
    [2, 'policies', () => write(policy(null))],
    [
      2,
      'policies',
      () => [
        write(pick(freeze(), policy({ max: 1 }))),
        write(everyOwn(drawn('location'))),
        write(policy(null, 'p'), policy(null, 'q')),
      ],
    ],

    [1, 'approvals', () => write(pick(policy({ approvals: 1 }), policy(null)))],
    [4, 'approvals', () => steer('approve')],
    [
      2,
      'approvals',
      about((name) => [
        write(change(name)),
        rounds(3),
        write(pacing({ approvedRing: pick(null, null, '1', '2') }, name)),
      ]),
    ],

    [
      2,
      'permissions',
      about((name) => [
        write(change(name), shared({ proxy: true }, name)),
        maybe(0.7, [stop(name)]),
        { do: 'manifest' },
      ]),
    ],
    [1, 'permissions', () => write(pick(own, shared)(setOrDrop('proxy')))],
    [2, 'permissions', () => ({ do: 'manifest', cluster: pick(cluster(), undefined) })],

    [1, 'restores', () => ({ do: pick('backUp', 'restore') })],
    [
      1,
      'restores',
      about((name) => [
        maybe(0.7, [write(change(name))]),
        { do: 'backUp' },
        rounds(2),
        maybe(0.6, [hold(true, 'last'), sync]),
        maybe(0.6, [stop(name)]),
        { do: 'restore' },
        sync,
      ]),
    ],
    [
      1,
      'restores',
      () => [
        { do: 'backUp' },
        write(own(drawn(field()), 'c0')),
        sync,
        { do: 'restore' },
        maybe(0.7, [sync]),
        write(own(drawn(pick(field(), 'window')), 'c0')),
      ],
    ],

    [
      3,
      'undos',
      about((name) => [
        write(pick(change(name), change(name), { edit: 'drop', profile: name })),
        rounds(6),
        sync,
        undo(name),
        maybe(0.6, [undo(name)]),
      ]),
    ],
    [2, 'undos', () => steer('back', profile(), { older: pick(0, 1), ...flags({ byProfile: 0.4 }) })],

    [3, 'holds', () => write(own({ paused: pick(true, null) }))],
    [1, 'holds', () => write(everyOwn({ paused: null }))],
    [2, 'holds', () => write(own({ mode: pick('observe', null) }))],
    [2, 'holds', () => hold(true, cluster())],
    [2, 'holds', () => hold(false)],
    [
      2,
      'holds',
      (name = cluster()) => [
        hold(true, name),
        write(own(drawn('location'), name)),
        write(own(drawn('rate'), name)),
        hold(false, name),
      ],
    ],

    [3, 'addresses', () => write(create(cluster(), pick(undefined, pick(0, 1, 2, 3, 4, 5))))],
    [
      2,
      'addresses',
      (name = cluster()) => [
        { do: 'delete', cluster: name, ...flags({ twice: 0.2 }) },
        write(create(name, pick(undefined, pick(0, 1, 2, 3, 4, 5)))),
      ],
    ],
    [2, 'addresses', () => write(own({ network: null }))],

    [3, 'outages', () => ({ do: 'outage', seconds: pick(60, 2000, 8000) })],
    [2, 'outages', () => [write(change()), { do: 'outage', seconds: pick(2000, 8000) }]],

    [4, 'edits', () => write(own(pick({ ring: ring() }, { [profile()]: pick('in', 'out') }, { note: `n${marks++}` })))],
    [5, 'edits', () => write(own(setOrDrop(field()), pick(cluster(), 'last')))],
    [1, 'edits', () => write(everyOwn(setOrDrop(field())))],
    [2, 'edits', () => [write(own(drawn('location'))), write(everyOwn(drawn('size'))), write(change('a')), rounds(2)]],
    [
      2,
      'edits',
      () => write(change(), own(pick({ ring: ring() }, { [profile()]: pick('in', 'out') }, { paused: true }))),
    ],
    [1, 'edits', () => ({ do: 'upgrade', cluster: cluster() })],
    [1, 'edits', () => ({ do: 'rollBack', cluster: cluster(), by: pick(1, 2, 3) })],
  ];

  /** The profiles come first, so that the clusters start with them. Some clusters have not reported yet. */
  const opening = () => [
    { do: 'write', edits: [change('a'), ...maybe(0.6, [change('b')])] },
    { do: 'write', edits: names.map((name) => create(name)) },
    ...maybe(0.2, [{ do: 'cut', cluster: cluster(), on: true }]),
    sync,
  ];
  return { opening, weighted };
}
