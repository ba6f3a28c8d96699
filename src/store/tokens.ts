export { claimFirstAdminToken } from './access.ts'; // MOVED
export { deleteOtherEnrolled } from './access.ts'; // MOVED
export { deleteToken } from './access.ts'; // MOVED
export { findDeletedAgents } from './access.ts'; // MOVED
export { insertToken } from './access.ts'; // MOVED
export { isHashTaken } from './access.ts'; // MOVED
export { listTokens } from './access.ts'; // MOVED
export { replaceCredential } from './access.ts'; // MOVED
export { type StoredToken } from './access.ts'; // MOVED
