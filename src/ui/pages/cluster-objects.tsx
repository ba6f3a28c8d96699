import type { Child, FC, PropsWithChildren } from 'hono/jsx';
import { z } from 'zod';
import type { ClusterObject, ClusterObjects, EffectiveDocument } from '../../contract/index.ts';
import { isWithinPath } from '../../domain/json/value.ts';
import { toYaml } from '../../domain/text/display.ts';
import { getObjects } from '../../hub/clusters/objects.ts';
import { getEffective } from '../../hub/clusters/read.ts';
import { plural } from '../format.ts';
import { Card, EmptyCard, Entry, Some, Table, Time } from '../parts/blocks.tsx';
import { Code, FindingsCard, PathLabel } from '../parts/changes.tsx';
import { FilterForm, Input } from '../parts/forms.tsx';
import type { Tone } from '../parts/status.tsx';
import { readQuery, typedText } from '../request.ts';
import { FieldSource, FieldTable, fieldsIn } from './cluster-config.tsx';
import { clusterTab, useTabLink } from './cluster-frame.tsx';

const MOST_PATHS = 3;
const TONES = new Map<string, Tone>([
  ['Unchanged', 'good'],
  ['Applied', 'good'],
  ['Waiting', 'busy'],
  ['Differs', 'warn'],
  ['Failed', 'bad'],
]);
/** The words before and after the agent has applied a removal. The agent does not report what became of each object. */
const REMOVAL_WORDS = {
  deleted: ['To be deleted', 'Removal applied: planned as deleted'],
  restored: [
    'To be left behind, with its earlier values',
    'Removal applied: planned as left behind, with its earlier values',
  ],
  stays: ['To be left behind as it is', 'Removal applied: planned as left behind'],
  unknown: ['Has left the document', 'Has left the document'],
};

/** Links to one object's page or, without `id`, to the list of objects. */
export const ObjectLink: FC<PropsWithChildren<{ cluster: string; id?: string }>> = ({ cluster, id, children }) => (
  <a href={useTabLink(cluster)('objects', { object: id })}>{children}</a>
);

/** The agent says that the object is not as its revision has it. */
export const needsAttention = ({ state }: { state: string }): boolean => TONES.get(state) !== 'good';

export const ObjectName: FC<Pick<ClusterObject, 'kind' | 'namespace' | 'name'>> = ({ kind, namespace, name }) => (
  <>{`${kind} ${namespace ? `${namespace}/` : ''}${name}`}</>
);

/** A silent agent's state is grey, since it may no longer be true. */
export const ReportedState: FC<{ state: string; silent: boolean }> = ({ state, silent }) => (
  <span class={`badge ${(!silent && TONES.get(state)) || 'idle'}`}>
    {silent ? `${state}, as last reported` : state}
  </span>
);

export const ReportAge: FC<PropsWithChildren<Omit<ClusterObjects, 'items'>>> = ({ reportedAt, silent, children }) => (
  <p id="standing" class={`notice ${silent || !reportedAt ? 'warn' : 'idle'}`}>
    {children}{' '}
    {reportedAt
      ? ['The agent reports when something changes, and last did ', <Time at={reportedAt} />, '.']
      : 'No agent has reported yet.'}
    {reportedAt && silent && ' It is silent, so that may no longer be true.'}
  </p>
);

function pendingText({ pending, removal, report }: ClusterObject): string | undefined {
  if (!pending) return undefined;
  const subject = removal ? 'Its removal' : report ? 'A change' : 'It';
  return pending.held
    ? `${subject} waits in revision ${pending.revision}`
    : report || removal
      ? `${subject} in revision ${pending.revision} is not reported yet`
      : undefined;
}

const State: FC<{ object: ClusterObject; silent: boolean }> = ({ object, silent }) => {
  const { report, removal } = object;
  const pending = pendingText(object);
  return (
    <span class="chips">
      {report && <ReportedState state={report.state} silent={silent} />}
      {!report && !removal && <span class="badge idle">Not reported yet</span>}
      {removal && <span class="badge odd">{REMOVAL_WORDS[removal.fate ?? 'unknown'][Number(removal.applied)]}</span>}
      {pending && <span class="badge busy">{pending}</span>}
    </span>
  );
};

const Sources: FC<{ object: ClusterObject; effective: EffectiveDocument }> = ({ object, effective }) => (
  <span class="chips">
    {object.sources.map((source) => (
      <FieldSource source={source} profiles={effective.profiles} />
    ))}
  </span>
);

/** What the agent says of an object, beyond its state. */
export const ReportDetail: FC<{ message?: string; paths?: string[] }> = ({ message, paths = [] }) => (
  <>
    {message && <p class="message">{message}</p>}
    {paths.length > 0 && (
      <p class="chips">
        <Some items={paths} most={MOST_PATHS} noun="more field" each={(path) => <PathLabel path={path} />} />
      </p>
    )}
  </>
);

interface ViewProps {
  cluster: string;
  objects: ClusterObjects;
  effective: EffectiveDocument;
}

const OneObject: FC<ViewProps & { id: string }> = ({ cluster, objects, effective, id }) => {
  const object = objects.items.find((each) => each.id === id);
  const back = <ObjectLink cluster={cluster}>All objects</ObjectLink>;
  if (!object)
    return (
      <Card title="No such object" aside={back}>
        <p class="pad fill">
          Neither revision {objects.revision} nor the agent's last report has <code>{id}</code>.
        </p>
      </Card>
    );
  const { path, manifest, findings, report } = object;
  const fields = fieldsIn(effective).filter((field) => path !== null && isWithinPath(field.path, path));
  return (
    <>
      <Card id="object" title={<ObjectName {...object} />} aside={back}>
        <Entry
          line={[<State object={object} silent={objects.silent} />, <Sources object={object} effective={effective} />]}
        >
          <ReportDetail {...report} />
        </Entry>
      </Card>
      <FindingsCard title="Findings" findings={findings} />
      {manifest && (
        <Card id="manifest" title="Manifest" aside={`Of revision ${objects.revision}, with credentials redacted`}>
          <Code text={toYaml(manifest)} />
        </Card>
      )}
      {fields.length > 0 && (
        <Card title="Where each field came from">
          <FieldTable fields={fields} effective={effective} within={path ?? ''} />
        </Card>
      )}
    </>
  );
};

function urgencyOf({ report, pending, removal, findings }: ClusterObject): number {
  if (report && needsAttention(report)) return report.state === 'Failed' ? 0 : 1;
  return (pending && (report || pending.held)) || removal ? 2 : findings.length > 0 ? 3 : 4;
}

const ObjectList: FC<ViewProps & { search?: string }> = ({ cluster, objects, effective, search }) => {
  const { items, silent } = objects;
  const words = search?.toLowerCase().split(/\s+/) ?? [];
  const textOf = ({ id, report, sources }: ClusterObject): string =>
    [id, report?.state, ...sources].join(' ').toLowerCase();
  const rows = items.filter((object) => words.every((word) => textOf(object).includes(word)));
  const columns: Record<string, (object: ClusterObject) => Child> = {
    Object: (object) => (
      <ObjectLink cluster={cluster} id={object.id}>
        <ObjectName {...object} />
      </ObjectLink>
    ),
    State: (object) => [<State object={object} silent={silent} />, <ReportDetail {...object.report} />],
    'Set by': (object) => <Sources object={object} effective={effective} />,
    Findings: ({ id, findings }) =>
      findings.length > 0 && (
        <span class="badge warn">
          <ObjectLink cluster={cluster} id={id}>
            {plural(findings.length, 'finding')}
          </ObjectLink>
        </span>
      ),
  };
  if (items.length === 0)
    return <EmptyCard title="No objects">The document has nothing for the agent to apply.</EmptyCard>;
  return (
    <Card
      id="objects"
      title={`${search ? `${rows.length} of ` : ''}${plural(items.length, 'object')}`}
      aside="Those that need attention come first"
    >
      <FilterForm>
        <Input label="Kind, name, state or profile" name="search" value={search} example="MachineConfig chrony" />
      </FilterForm>
      <Table
        rows={rows.toSorted((a, b) => urgencyOf(a) - urgencyOf(b))}
        columns={columns}
        classes={{ Object: 'fill', State: 'fill' }}
        rowHeader="Object"
        idOf={({ id }) => `object-${id}`}
        stacked
      />
    </Card>
  );
};

export const objectsPage = clusterTab('Objects', async (c, { name }) => {
  const [{ hub }, { caller }] = [c.env, c.var.visitor];
  const { object, search } = readQuery(c, { object: z.string(), search: typedText });
  const [objects, effective] = await Promise.all([getObjects(hub, caller, name), getEffective(hub, caller, name)]);
  const view = { cluster: name, objects, effective };
  return (
    <>
      <ReportAge {...objects}>The newest revision is {objects.revision}.</ReportAge>
      {object ? <OneObject {...view} id={object} /> : <ObjectList {...view} search={search} />}
    </>
  );
});
