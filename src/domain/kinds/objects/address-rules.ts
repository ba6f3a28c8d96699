export { ADDRESS_RULES } from './rules.ts'; // MOVED
