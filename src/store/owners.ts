export { disown } from './plans.ts'; // MOVED
export { listOwned } from './plans.ts'; // MOVED
export { listOwners } from './plans.ts'; // MOVED
export { saveOwner } from './plans.ts'; // MOVED
