export { type WebhookRow } from './audit.ts'; // MOVED
