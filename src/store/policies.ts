export { deletePolicy } from './delivery.ts'; // MOVED
export { listEffectiveDocuments } from './revisions.ts'; // MOVED
export { listPolicies } from './delivery.ts'; // MOVED
export { savePolicy } from './delivery.ts'; // MOVED
