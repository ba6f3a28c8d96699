export const WEEKDAYS = ['Mon', 'Tue', 'Wed', 'Thu', 'Fri', 'Sat', 'Sun'] as const;

/** Wall-clock times, `HH:MM`. A window whose `end` is not after its `start` runs into the next day. */
export interface MaintenanceWindow {
  /** The days on which it opens; absent means every day. */
  days?: (typeof WEEKDAYS)[number][];
  start: string;
  end: string;
  timeZone: string;
}

const clocks = new Map<string, Intl.DateTimeFormat>();

function clockIn(timeZone: string): Intl.DateTimeFormat {
  const key = timeZone.toLowerCase();
  const clock =
    clocks.get(key) ??
    new Intl.DateTimeFormat('en-US', {
      timeZone,
      weekday: 'short',
      hour: '2-digit',
      minute: '2-digit',
      hourCycle: 'h23',
    });
  clocks.set(key, clock);
  return clock;
}

export function isTimeZone(name: string): boolean {
  try {
    clockIn(name);
    return true;
  } catch {
    return false;
  }
}

export function isWindowOpen({ days, start, end, timeZone }: MaintenanceWindow, now: Date): boolean {
  const parts = Object.fromEntries(
    clockIn(timeZone)
      .formatToParts(now)
      .map(({ type, value }) => [type, value]),
  );
  const time = `${parts.hour}:${parts.minute}`;
  const today = (WEEKDAYS as readonly string[]).indexOf(parts.weekday ?? '');
  const opensOn = (day: number): boolean => !days || days.some((name) => name === WEEKDAYS.at(day));
  if (start < end) return opensOn(today) && time >= start && time < end;
  return (opensOn(today) && time >= start) || (opensOn(today - 1) && time < end);
}
