export { lastSeenBetween } from './webhooks.ts'; // MOVED
export { lockSilenceMark } from './webhooks.ts'; // MOVED
export { saveSilenceMark } from './webhooks.ts'; // MOVED
