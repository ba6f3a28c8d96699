export { deleteIssuer } from './access.ts'; // MOVED
export { deleteSession } from './access.ts'; // MOVED
export { findSession } from './access.ts'; // MOVED
export { insertSession } from './access.ts'; // MOVED
export { listIssuers } from './access.ts'; // MOVED
export { lockIssuers } from './access.ts'; // MOVED
export { saveIssuer } from './access.ts'; // MOVED
export { type Session } from './access.ts'; // MOVED
