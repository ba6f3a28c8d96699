import { z } from 'zod';
import type { KubeObject } from '../../cluster/document.ts';
import { identityOf } from '../../cluster/object-list.ts';
import { memoised, unlessSame } from '../../json/shared.ts';
import { optional } from '../../schema/define.ts';
import type { ManagedKind } from '../kind.ts';
import { checkObjects, earlierFaults } from './check.ts';
import { indexed } from './cluster-objects.ts';
import { STAGES } from './declaration.ts';
import { MAX_OBJECTS } from './entries.ts';
import { objectsImpact } from './impact.ts';
import { redactObject } from './redact.ts';
import { handlingOf, nodeContextOf, renderObjects, writeStageOf } from './render.ts';
import { OBJECT_RULES } from './rules.ts';

const NOTHING = { errors: [], warnings: [], prerequisites: [], objects: [], rendered: {} };

const prerequisitesAmong = memoised((objects: KubeObject[]) =>
  objects.filter((object) => writeStageOf(object) <= STAGES.indexOf('prerequisites')),
);
const redactObjects = memoised((objects: KubeObject[]) => unlessSame(objects, objects.map(redactObject)));

export const objectsKind: ManagedKind<'objects'> = {
  schemas: {
    objects: optional(
      z.array(z.unknown()),
      `Up to ${MAX_OBJECTS} manifests of any kind. Layers merge those with the same group, kind, namespace and name.`,
      { confidential: true },
    ),
  },
  ratchets: false,
  pasted: {},
  rules: OBJECT_RULES,
  ruleOfSchemaError: () => undefined,
  check(input) {
    const { document, previous, live } = input;
    if (!document.objects && !previous?.objects) return NOTHING;
    const objects = renderObjects(document);
    const early = prerequisitesAmong(objects);
    const { errors, warnings } = checkObjects(input);
    return {
      errors,
      warnings,
      hadHazard: earlierFaults(input),
      prerequisites: early,
      objects: objects.slice(early.length),
      handling: handlingOf(objects, nodeContextOf(document, live)),
      rendered: {},
    };
  },
  // Each object comes and goes by itself, so the list as a whole is no part of a bundle.
  managedParts: () => [],
  impact: objectsImpact,
  redact: ({ objects }) => (Array.isArray(objects) ? { objects: redactObjects(objects) } : {}),
  redactRendered(rendered, shown) {
    const own = indexed(shown.objects ?? []);
    return {
      ...rendered,
      objects: rendered.objects.map((each) => (own.has(identityOf(each)) ? redactObject(each) : each)),
    };
  },
  adopt: (_, current) => ({ objects: current.objects }),
  manifestReaders: () => ({}),
  fromInstallConfig: () => ({}),
  trimImport: () => ({}),
  referenced: () => [],
};
