/** A code such as `changed_outside`, as words. */
export const words = (code: string): string => code.replaceAll('_', ' ');
