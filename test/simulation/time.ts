// The virtual clock's start, and the maintenance windows.

/** Two of the windows are closed then. */
export const START = Date.parse('2030-01-07T02:00:00Z');
export const SILENT_AFTER_SECONDS = 3600;

/** The hours of the day, from and to, in which each window is closed. All are open from 14:00 to midnight. */
const CLOSED = { early: [0, 3], middle: [2, 8], late: [3, 14] };
export const WINDOWS = Object.keys(CLOSED);

export const hourOf = (time) => (time / 3_600_000) % 24;

export function isOpen(window, time) {
  return !window || hourOf(time) < CLOSED[window][0] || hourOf(time) >= CLOSED[window][1];
}

export function windowOf(window) {
  const [end, start] = CLOSED[window].map((hour) => `${String(hour).padStart(2, '0')}:00`);
  return { start, end, timeZone: 'UTC' };
}
