export { areAmong } from './membership.ts'; // MOVED
export { differIn } from './membership.ts'; // MOVED
export { familiar } from './membership.ts'; // MOVED
export { holdsAll } from './membership.ts'; // MOVED
export { upToList } from './membership.ts'; // MOVED
export { valuesAgainst } from './membership.ts'; // MOVED
