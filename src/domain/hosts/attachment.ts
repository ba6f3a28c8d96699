export { type Attachment } from './model.ts'; // MOVED
