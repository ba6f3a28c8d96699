export { entriesOf } from '../addresses.ts'; // MOVED
export { addressesToAvoid } from '../addresses.ts'; // MOVED
