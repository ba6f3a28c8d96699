// TEMPORARY: only routes/agents.ts imports this. /tmp/r28/notes/api.md says how to delete it.
export { checked } from '../request.ts';

export const fieldsBody = (_schema: object): { read?: undefined } => ({});
export const optionalFieldsBody = fieldsBody;
