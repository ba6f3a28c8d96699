// What leaves a document. An entry of `objects` is always taken back. A part stays in the cluster as it is, unless a
// rollback takes it away.

import type { KubeObject } from '../cluster/document.ts';
import { identityOf, namespacedName } from '../cluster/object-list.ts';
import { fieldsOf, present } from '../json/value.ts';
import type { Handling } from '../model/objects.ts';
import type { Managed } from './bundle.ts';
import { handlingFor, isListed, isOwnAnnotation } from './handling.ts';

/** An object's name and kind, and fleetconf's own annotations, which say what may be done with it. */
function headerOf({ apiVersion, kind, metadata: { name, namespace, annotations } }: KubeObject): KubeObject {
  const own = Object.entries(fieldsOf(annotations)).filter(([key]) => isOwnAnnotation(key));
  return {
    apiVersion,
    kind,
    metadata: { name, ...present({ namespace, annotations: present(Object.fromEntries(own)) }) },
  };
}

/** Only these objects of `from`, each with the first handling that names it. */
function narrowed(from: Managed, parts: string[], objects: KubeObject[]): Managed {
  const names = new Map<Handling | undefined, string[]>();
  for (const object of objects) {
    const rule = handlingFor(from.handling, object);
    (names.get(rule) ?? names.set(rule, []).get(rule))?.push(namespacedName(object));
  }
  const handling = (from.handling ?? [])
    .filter((rule) => names.has(rule))
    .map((rule) => ({ ...rule, names: names.get(rule) ?? [] }));
  return handling.length > 0 ? { parts, objects, handling } : { parts, objects };
}

/** What `before` manages and `after` does not. Of each object it gives only the header. */
export function droppedBetween(before: Managed, after: Managed): Managed {
  const dropped = new Map(before.objects.map((object) => [identityOf(object), object]));
  for (const object of after.objects) dropped.delete(identityOf(object));
  const parts = [...new Set(before.parts)].filter((part) => !after.parts.includes(part));
  return narrowed(before, parts, [...dropped.values()].map(headerOf));
}

/** The entries of `objects` among what a revision manages or, with `listed` false, all the rest. */
export function splitListed(from: Managed | undefined, listed: boolean): Managed {
  if (!from) return { parts: [], objects: [] };
  const objects = from.objects.filter((object) => isListed(from.handling, object) === listed);
  return narrowed(from, listed ? [] : from.parts, objects);
}

/** Where several have one object, the last one's version of it counts. */
export function joinManaged(...all: Managed[]): Managed {
  return {
    parts: all.flatMap(({ parts }) => parts),
    objects: all.flatMap(({ objects }) => objects),
    handling: all.toReversed().flatMap(({ handling }) => handling ?? []),
  };
}
