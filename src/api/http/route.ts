// TEMPORARY: only routes/agents.ts imports this. /tmp/r28/notes/api.md says how to delete it.
import type { OperationId } from '../../contract/operations/index.ts';
import { route as bind, type Handler, type Route } from '../route.ts';

export { Reply } from '../reply.ts';

export function route<Id extends OperationId>(
  operationId: Id,
  _path: string,
  declared: {
    handle: NoInfer<Handler<Id>>;
    body?: { schema?: object; read?(text: string): unknown };
    [key: string]: unknown;
  },
): Route {
  return bind(operationId, declared.handle, declared.body?.read as undefined);
}
