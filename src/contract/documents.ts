import { z } from 'zod';
import type { ClusterDocument } from '../domain/cluster/document.ts';
import { clusterDocumentSchema } from '../domain/evaluation/document-schema.ts';
import { anyObject } from '../domain/model/objects.ts';
import { fields } from '../domain/requests/fields.ts';
import { flag } from './parameters.ts';

/** The large parts get a name, so that the OpenAPI document holds each once. */
const NAMED_PARTS = ['network', 'operatorNetwork', 'infrastructure', 'cloudConfig'];

const documentFields = Object.fromEntries(
  Object.entries<z.ZodOptional<z.ZodType>>(clusterDocumentSchema.shape).map(([key, field]) => {
    const id = key.charAt(0).toUpperCase() + key.slice(1);
    return [key, NAMED_PARTS.includes(key) ? field.unwrap().meta({ id }).optional() : field];
  }),
);

/** A cluster document with further fields. Its OpenShift objects are typed as plain JSON, since releases differ. */
export function documentWith<Shape extends z.ZodRawShape>(
  shape: Shape,
): z.ZodType<ClusterDocument & z.infer<z.ZodObject<Shape>>> {
  return z.object({ ...documentFields, ...shape }) as never;
}

const NULLS = 'Any field may be null, which means absent. A null that masks what a profile sets is kept in replies.';

export const clusterDocument: z.ZodType<ClusterDocument> = z
  .strictObject(documentFields)
  .meta({ id: 'ClusterDocument', description: `${clusterDocumentSchema.description} ${NULLS}` });

export const clusterPatch = anyObject;

export const ValidationRequest = z.strictObject({
  cluster: clusterDocument,
  previous: anyObject.optional().describe('Taken as it is.'),
});

export type ImportRequest = z.infer<typeof ImportRequest>;
export const ImportRequest = fields({
  files: z.array(fields({ name: z.string().max(255).optional(), text: z.string() })).min(1),
});

/** One file as it is, or several. */
export const importBody = z.union([z.string(), ImportRequest]);

export const importQuery = {
  release: z
    .string()
    .regex(/^\d{1,3}\.\d{1,3}(?:\.[\w.-]{1,40})?$/, 'a version such as 4.20')
    .optional()
    .describe('The OpenShift release, where the files do not say.'),
  allKinds: flag('Take the objects of kinds that fleetconf does not know, too.'),
};

export type ImportedDocument = z.infer<typeof ImportedDocument>;
export const ImportedDocument = documentWith({
  status: z.object({
    name: z.string().optional().describe("The cluster's name, where the files have one."),
    omitted: z.array(z.object({ source: z.string(), path: z.string(), reason: z.string() })),
    counts: z.object({ taken: z.int(), leftOut: z.int(), fieldsLeftOut: z.int() }),
  }),
}).meta({ id: 'ImportedDocument', description: 'A cluster document that can be put as it is.' });
